"""Building, filtering, grouping and printing a table."""

import numpy as np
import pandas as pd

random = np.random.default_rng(0)
rows = 2000
trips = pd.DataFrame(
    {
        "line": random.choice(["red", "green", "blue"], rows),
        "stop": np.arange(rows) % 12,
        "riders": random.integers(0, 80, rows),
        "minutes": random.random(rows) * 30,
    }
)
trips["load"] = trips["riders"] * trips["minutes"] / 60
busy = trips[trips["riders"] > 10].sort_values("load", ascending=False)
trips.groupby("line")["riders"].sum().to_dict()
trips.groupby("stop")["minutes"].mean().round(2).tolist()
summary = busy.groupby(["line", "stop"]).agg(riders=("riders", "sum"), minutes=("minutes", "mean"))
str(summary.reset_index().head())
pd.DataFrame([{"line": "red", "fare": 2.5}, {"line": "blue", "fare": 3.0}]).to_dict("records")
