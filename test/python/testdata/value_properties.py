"""Returns random nested values, each beside the JSON that it should become. Runs in a sandbox."""

import collections
import datetime as dt
import json
import random
from decimal import Decimal

import numpy as np
import pandas as pd


def scalar(r):
    whole, small, real = r.randrange(-(10**40), 10**40), r.randrange(-128, 128), r.uniform(-1e9, 1e9)
    text = "".join(r.choices('a"\\\n\0é好🙂\u2028', k=r.randrange(5)))
    year, day = r.randrange(1900, 2200), r.randrange(10, 29)
    return r.choice(
        [
            (whole, whole),
            (real, real),
            (text, text),
            (True, True),
            (np.False_, False),
            (np.int8(small), small),
            (np.uint64(2**64 - 1), 2**64 - 1),
            (np.float32(small / 4), small / 4),
            (np.array([[small, 1]]), [[small, 1]]),
            (np.array([real, np.nan]), [real, None]),
            (Decimal(f"{whole}.50"), f"{whole}.50"),
            (dt.date(year, 2, day), f"{year}-02-{day}"),
            (np.datetime64(f"{year}-02-{day}"), f"{year}-02-{day}"),
            (pd.Timestamp(year, 2, day, 7), f"{year}-02-{day}T07:00:00"),
            (pd.Period(year=year, month=2, freq="M"), f"{year}-02"),
            (pd.DataFrame({text: [small, None]}, dtype="Int64"), [{text: small}, {text: None}]),
            (r.choice([None, float("nan"), float("-inf"), pd.NA, pd.NaT]), None),
        ]
    )


def nested(r, depth):
    if not depth or r.random() < 0.3:
        return scalar(r)
    pairs = [nested(r, depth - 1) for _ in range(r.randrange(4))]
    values, wanted = [value for value, _ in pairs], [want for _, want in pairs]
    if r.random() < 0.5:
        return r.choice([list, tuple, collections.deque])(values), wanted
    return r.choice([dict, collections.OrderedDict])(enumerate(values)), dict(enumerate(wanted))


def main(seeds):
    pairs = (nested(random.Random(seed), 4) for seed in range(seeds))
    return [(value, json.dumps(want)) for value, want in pairs]
