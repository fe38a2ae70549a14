"""Least squares with statsmodels."""

import numpy as np
import pandas as pd
import statsmodels.api as sm

fields = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["rain", "crop"])
sm.OLS(fields["crop"], sm.add_constant(fields[["rain"]])).fit().pvalues.to_dict()
str(sm.formula.ols("crop ~ rain", fields).fit().summary())
