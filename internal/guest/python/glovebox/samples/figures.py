"""Charts through pandas, with the parts of matplotlib that load late."""

import io

import matplotlib.pyplot as plt
import pandas as pd

tides = pd.DataFrame(
    {"high": [4.1, 4.4, 3.9], "low": [0.6, 0.3, 0.8]}, pd.date_range("2020-01-01", periods=3)
)
figure, (left, right) = plt.subplots(1, 2, figsize=(4, 2), dpi=50)
tides.plot(ax=left, legend=False, xticks=[], yticks=[])
right.pie(tides["high"])
figure.savefig(io.BytesIO(), format="png")
