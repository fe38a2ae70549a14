"""Random frames survive the round trip, can be modified, and can be exported. Runs in a sandbox."""

import csv
import datetime as dt
import io
import json
import pickle
import random
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

from glovebox import frames
from glovebox.frames import portable
from glovebox.tasks import frame_export

WORDS = ["", "007", "north", "成都", "a,b", 'say "hi"', "two\nlines", "NaN", "🙂"]


def stamps(r, n, unit="us"):
    return pd.to_datetime([r.randrange(2 * 10**9) for _ in range(n)], unit="s").as_unit(unit)


def objects(make):
    return lambda r, n: pd.Series([make(r) for _ in range(n)], dtype=object)


def of(dtype, make):
    return lambda r, n: pd.Series([make(r) for _ in range(n)], dtype=dtype)


MIXED = [1, 2.5, "All", True, 2**70, Decimal("1.10"), dt.date(2024, 2, 29), pd.Timestamp("2024-01-02 03:04")]
MIXED += [pd.Period("2024-01"), pd.Interval(0, 2.5), (1, "a"), pd.Timedelta("1h")]
WHOLE = {  # these can't hold a missing value
    "int64": of("int64", lambda r: r.randrange(-(2**63), 2**63)),
    "uint8": of("uint8", lambda r: r.randrange(256)),
    "bool": of("bool", lambda r: r.random() < 0.5),
    "interval": lambda r, n: pd.Series(pd.interval_range(0, periods=n, closed=r.choice(["left", "both"]))),
}
LABELS = WHOLE | {
    "float64": of("float64", lambda r: r.choice([r.random() * 1e9, 1e-300, 2.0])),
    "str": of("str", lambda r: r.choice(WORDS)),
    "Int64": of("Int64", lambda r: r.randrange(2**53, 2**63)),
    "datetime": lambda r, n: pd.Series(stamps(r, n, r.choice(["s", "ms", "us", "ns"]))),
    "zoned": lambda r, n: pd.Series(
        stamps(r, n).tz_localize("UTC").tz_convert(r.choice(["UTC", "Europe/Berlin", "+05:30"]))
    ),
    "timedelta": lambda r, n: pd.Series(stamps(r, n) - stamps(r, n)),
    "period": lambda r, n: pd.Series(stamps(r, n).to_period(r.choice(["M", "Q", "Y", "W", "D", "h"]))),
    "category": lambda r, n: pd.Series(pd.Categorical(r.choices(WORDS, k=n), WORDS, r.random() < 0.5)),
    "int category": lambda r, n: pd.Series(pd.Categorical(r.choices([3, 1], k=n), [3, 2, 1])),
    "cut": lambda r, n: pd.cut(of("float", lambda r: r.random() * 9)(r, n), [0, 2.5, 5, np.inf]),
    "period category": lambda r, n: pd.Series(stamps(r, n).to_period("M")).astype("category"),
    "decimal": objects(lambda r: Decimal(r.randrange(10**20)) / 100),
    "date": objects(lambda r: dt.date.fromordinal(r.randrange(700_000, 740_000))),
    "mixed": objects(lambda r: r.choice(MIXED)),
}
COLUMNS = LABELS | {
    "float32": of("float32", lambda r: r.choice([0.1, np.inf])),
    "Float64": of("Float64", lambda r: r.random()),
    "UInt8": of("UInt8", lambda r: r.randrange(256)),
    "boolean": of("boolean", lambda r: r.random() < 0.5),
    "string": of("string", lambda r: r.choice(WORDS)),
    "arrow": of("int32[pyarrow]", lambda r: r.randrange(99)),
    "object text": objects(lambda r: r.choice(WORDS)),
    "huge": objects(lambda r: r.randrange(10**30)),
    "time": objects(lambda r: dt.time(r.randrange(24), 5)),
    "bytes": objects(lambda r: r.randbytes(3)),
    "list": objects(lambda r: list(range(r.randrange(3)))),
    "tuple": objects(lambda r: (r.randrange(9), r.randrange(9))),
    "dict": objects(lambda r: {r.choice("ab"): r.randrange(9)}),
}


def column(r, rows):
    kind = r.choice(list(COLUMNS))
    values = COLUMNS[kind](r, rows)
    if rows and kind not in WHOLE and r.random() < 0.5:
        values.iloc[r.randrange(rows)] = None
    return values


def axis(r, length):
    if r.random() < 0.3:
        return pd.RangeIndex(0, 2 * length, 2, name=r.choice([None, "n"]))
    if r.random() < 0.1:
        return pd.date_range("2024-01-31", periods=length, freq="ME")
    levels = []
    for _ in range(r.choice([1, 1, 2])):
        values = LABELS[r.choice(list(LABELS))](r, length)
        name = r.choice([None, "north", "key", 2024])
        levels.append(pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False))
    return levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)


def frame(r):
    rows, width = r.choice([0, 1, 2, 7]), r.randrange(1, 5)
    df = pd.DataFrame({i: column(r, rows) for i in range(width)})
    df.index = axis(r, rows)
    df.columns = axis(r, width) if r.random() < 0.5 else pd.Index(r.choices(WORDS, k=width))
    return df


def export(table, write):
    out = io.BytesIO()
    out.close = lambda: None
    write(table, out)
    return out.getvalue()


class OnlyConstructors(pickle.Unpickler):
    def find_class(self, module, name):
        assert (module, name) in {("pandas", "DataFrame"), ("pandas", "Series")}, (module, name)
        return super().find_class(module, name)


def check(df):
    table = frames.read(pa.py_buffer(frames.serialize(frames.to_table(df))))
    loaded = frames.to_pandas(table, exact=True)
    pd.testing.assert_frame_equal(loaded, df, check_exact=True)
    if len(df):
        for position in range(df.shape[1]):
            loaded.iloc[[0], position] = loaded.iloc[[-1], position].array
        pd.testing.assert_frame_equal(frames.to_pandas(table, exact=True), df, check_exact=True)
    assert table.to_pandas().shape == df.shape  # what a client with plain pyarrow does

    names = [column["name"] for column in frames.describe(table)["columns"]]
    records = json.loads(export(table, frame_export._records))
    assert [list(record) for record in records] == [names] * len(df)
    columns = json.loads(export(table, frame_export._columns))["data"]
    assert columns == [[record[name] for record in records] for name in names]
    lines = list(csv.reader(io.StringIO(export(table, frame_export._csv).decode(), newline="")))
    assert lines[0] == names and len(lines) == len(df) + 1
    assert export(table, frame_export._parquet).startswith(b"PAR1")
    pickled = export(table, lambda table, out: portable.dump(table, "", out))
    assert OnlyConstructors(io.BytesIO(pickled)).load()["df"].shape == df.shape


def main(seeds):
    for seed in range(seeds):
        df = frame(random.Random(seed))
        try:
            check(df)
        except Exception as error:
            error.add_note(f"seed {seed}\n{df.dtypes}\n{df.index!r}\n{df.columns!r}")
            raise
    return seeds
