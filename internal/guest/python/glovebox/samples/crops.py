"""A chart with seaborn."""

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns

plots = pd.DataFrame({"soil": ["clay", "loam"] * 3, "crop": [3.1, 4.0, 2.8, 4.4, 3.3, 3.9]})
sns.barplot(plots, x="soil", y="crop", errorbar=None, ax=plt.subplots()[1])
