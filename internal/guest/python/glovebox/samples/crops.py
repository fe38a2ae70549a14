"""A test with SciPy, and a chart with seaborn."""

import pandas as pd
import seaborn as sns
from scipy import stats

plots = pd.DataFrame({"soil": ["clay", "loam"] * 3, "crop": [3.1, 4.0, 2.8, 4.4, 3.3, 3.9]})
stats.ttest_ind(plots["crop"][::2], plots["crop"][1::2])
sns.barplot(plots, x="soil", y="crop", errorbar=None)
