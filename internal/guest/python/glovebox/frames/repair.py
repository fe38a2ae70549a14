"""Reads the files that pyarrow writes for a pd.cut column, and then can't read itself.

The IPC format has no place for a dictionary *of* an extension type. It comes back as the
extension type over a dictionary, which pandas' interval type rejects and its period type misreads.
"""

import json
from contextlib import suppress

import pandas as pd
import pyarrow as pa
from pandas.core.arrays.arrow.extension_types import ArrowIntervalType, ArrowPeriodType

from glovebox.frames import columns, files, tables

_TYPES = {"pandas.period": ArrowPeriodType("D"), "pandas.interval": ArrowIntervalType(pa.int64(), "left")}


def read(source: str | pa.Buffer) -> pa.Table:
    """Return the table in a file, which is mapped and not copied, or in a buffer."""
    with suppress(TypeError):
        table = files.read(source)
        has_periods = any(isinstance(kind, ArrowPeriodType) for kind in table.schema.types)
        if not (has_periods and b'"categorical"' in (table.schema.metadata or {}).get(b"pandas", b"")):
            return table
    table = _read_storage(source)
    table.validate(full=True)
    metadata = table.schema.metadata or {}
    own = json.loads(metadata.get(b"glovebox", b"{}"))
    for position, field in enumerate(table.schema):
        tags = field.metadata or {}
        example = _TYPES.get(tags.get(b"ARROW:extension:name", b"").decode())
        if example is None:
            continue
        array = table.column(position).combine_chunks()
        values = array.dictionary if pa.types.is_dictionary(array.type) else array
        kind = example.__arrow_ext_deserialize__(values.type, tags[b"ARROW:extension:metadata"])
        repaired = kind.wrap_array(values)
        if values is not array:
            categories = pd.Index(repaired.to_pandas())
            repaired = columns.labelled_codes(
                pd.Series(columns.categorical(pa.chunked_array([array]), categories))
            )
            own.setdefault("notes", {})[field.name] = {"categories": tables.pack(categories)}
        table = table.set_column(position, field.name, repaired)
    return table.replace_schema_metadata({**metadata, b"glovebox": json.dumps(own)})


def _read_storage(source: str | pa.Buffer) -> pa.Table:
    for name in _TYPES:
        pa.unregister_extension_type(name)
    try:
        return files.read(source)
    finally:
        for example in _TYPES.values():
            pa.register_extension_type(example)
