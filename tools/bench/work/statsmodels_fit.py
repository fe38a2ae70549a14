import numpy as np
import statsmodels.api as sm

rng = np.random.default_rng(1)
prices = rng.random((200, 2))
sales = prices @ [3, -2] + rng.normal(size=200)
print(round(sm.OLS(sales, sm.add_constant(prices)).fit().rsquared, 3))
