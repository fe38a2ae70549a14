"""Writes Arrow files as other programs might, sound and unsound. Runs in a sandbox."""

import datetime as dt
import struct
from pathlib import Path

import pandas as pd
import pyarrow as pa


def encode(table):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


words = pa.table({"word": ["abc", "defg"]})
pickled = pa.field("x", pa.int8(), metadata={"ARROW:extension:name": "arrow.py_extension_type"})
kinds = pa.DictionaryArray.from_arrays([0, 1], ["a", None])
header = pd.MultiIndex.from_tuples([("n", 2024)], names=[None, "year"])
files = {
    "plain": encode(pa.table({"id": [2**53 + 1, None], "day": [dt.date(2024, 1, 2), None], "kind": kinds})),
    "pandas": encode(pa.Table.from_pandas(pd.DataFrame([[1]], pd.cut([1], [0, 5]), header))),
    "periods": encode(pa.Table.from_pandas(pd.DataFrame({"month": pd.Categorical([pd.Period("2024-01")])}))),
    "truncated": encode(words)[:-20],
    "offsets": encode(words).replace(struct.pack("<3i", 0, 3, 7), struct.pack("<3i", 0, 1 << 30, 7)),
    "metadata": encode(words.replace_schema_metadata({"pandas": '{"columns": 5}'})),
    "r": encode(words.replace_schema_metadata({"r": "A"})),
    "extension": encode(pa.table([[1]], schema=pa.schema([pickled]))),
    "nested-extension": encode(pa.table({"list": pa.array([[1]], pa.list_(pickled))})),
}
for name, content in files.items():
    Path(name).write_bytes(content)
