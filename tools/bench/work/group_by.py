import numpy as np
import pandas as pd

rng = np.random.default_rng(1)
df = pd.DataFrame({"shop": rng.integers(0, 50, 10_000), "amount": rng.random(10_000)})
print(round(df.groupby("shop")["amount"].sum().max(), 3))
