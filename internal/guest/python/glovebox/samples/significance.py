"""Tests with SciPy."""

from scipy import stats

clay, loam = [3.1, 2.8, 3.3, 3.0], [4.0, 4.4, 3.9, 4.1]
stats.ttest_ind(clay, loam)
stats.pearsonr(clay, loam)
