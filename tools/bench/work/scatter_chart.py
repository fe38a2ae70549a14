import matplotlib.pyplot as plt
import numpy as np

rng = np.random.default_rng(2)
x = rng.normal(size=500)
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 4))
dots = left.scatter(x, x + rng.normal(size=500), c=x, alpha=0.6)
figure.colorbar(dots)
right.hist(x, bins=30, label="residuals")
right.legend()
figure.tight_layout()
