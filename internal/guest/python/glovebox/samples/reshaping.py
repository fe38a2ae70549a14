"""Reading, joining, pivoting and storing a table."""

import io

import pandas as pd
import pyarrow as pa

from glovebox import frames

text = "day,station,rain\n" + "".join(f"2020-0{n % 9 + 1}-1{n % 7},s{n % 4},{n / 8}\n" for n in range(200))
readings = pd.read_csv(io.StringIO(text), parse_dates=["day"]).dropna()
stations = pd.DataFrame({"station": ["s0", "s1", "s2", "s3"], "coast": ["west", "west", "east", None]})
joined = readings.merge(stations, on="station", how="left").fillna({"coast": "inland"})
joined["month"] = joined["day"].dt.to_period("M")
table = joined.pivot_table(index="month", columns="coast", values="rain", aggfunc="sum", fill_value=0)
str(table.describe())
str(joined["station"].str.upper().value_counts())
frames.to_pandas(frames.read(pa.py_buffer(frames.serialize(frames.to_table(joined)))))
