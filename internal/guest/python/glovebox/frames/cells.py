"""A column's values as JSON and CSV show them."""

import base64
import json
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import pyarrow as pa

from glovebox import values
from glovebox.frames import columns
from glovebox.frames.layout import type_name

_BATCH_CELLS = 200_000
_INFINITIES = (float("inf"), float("-inf"))
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_quote = json.encoder.encode_basestring


def batches(table: pa.Table) -> Iterator[pa.Table]:
    """Cut a table into pieces that are small enough to hold as Python objects."""
    rows = max(1, _BATCH_CELLS // max(1, table.num_columns))
    for start in range(0, table.num_rows, rows):
        yield table.slice(start, rows)


def plain(array: pa.ChunkedArray) -> list[Any]:
    """Return JSON's kinds of value, and Decimals. Periods and intervals are their labels."""
    kind = type_name(array.type)
    if kind == "category":
        whole = array.combine_chunks()
        return plain(pa.chunked_array([whole.dictionary.take(whole.indices)]))
    if kind in ("period", "interval"):
        return [values.plain(value) for value in columns.from_arrow(array, {}, "", exact=True)]
    if array.type == pa.float32():
        array = array.cast(pa.string()).cast(pa.float64())  # 0.1, not 0.10000000149011612
    found: list[Any] = array.to_pylist()
    if kind in ("string", "integer", "boolean", "decimal") and not isinstance(
        array.type, pa.BaseExtensionType
    ):
        return found
    convert = values.plain if kind in ("float", "date", "datetime", "time") else simplify
    return list(map(convert, found))


def as_json(array: pa.ChunkedArray) -> list[str]:
    """Return each value as JSON. A decimal is a number with all of its digits."""
    return [_json_text(value) for value in plain(array)]


def as_csv(array: pa.ChunkedArray) -> list[object]:
    """Return each value as the csv module should get it."""
    found = plain(array)
    if pa.types.is_floating(array.type):  # JSON has no infinity, but CSV does
        return [
            raw if raw in _INFINITIES else value for value, raw in zip(found, array.to_pylist(), strict=True)
        ]
    return [_json_text(value) if type(value) in (list, dict, Decimal) else value for value in found]


def _json_text(value: Any) -> str:
    kind = type(value)
    if kind is str:
        return _quote(value)
    if kind is int or kind is float:
        return repr(value)
    return format(value, "f") if kind is Decimal else _to_json(value)


def simplify(value: Any) -> Any:
    """Return any value from a column as JSON's kinds of value. Bytes become base64."""
    if isinstance(value, list | tuple):
        return list(map(simplify, value))
    if isinstance(value, dict):
        return {key: simplify(item) for key, item in value.items()}
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, Decimal):
        return float(value)
    return str(value) if type(value).__name__ == "UUID" else values.plain(value)
