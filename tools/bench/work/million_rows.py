import numpy as np
import pandas as pd

rng = np.random.default_rng(3)
df = pd.DataFrame(
    {
        "id": np.arange(1_000_000),
        "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, 1_000_000), "D"),
        "region": rng.choice(["north", "south", "east", "west"], 1_000_000),
        "units": rng.integers(1, 100, 1_000_000),
        "price": rng.random(1_000_000),
        "discount": rng.random(1_000_000),
    }
)
