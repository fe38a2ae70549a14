import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from scipy import stats

rng = np.random.default_rng(3)
waits = rng.gamma(3, size=500)
print(round(stats.skew(waits), 3))
sns.histplot(waits, kde=True)
plt.title("Waiting times")
