"""A pickle that every pandas from 2.0 on can load, and that can do nothing else.

pandas' own pickles name its internals, which change between versions. This one only calls
pd.DataFrame and pd.Series, on lists of numbers and strings, with the dtype as a string.
"""

import pickle
import re
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from glovebox.frames import cells, labels
from glovebox.frames.tables import to_pandas

# The units of period that every version spells alike. Others travel as their labels.
_PORTABLE_PERIODS = r"[MDYhs]|min|[QW]-\w+"


class _Call:
    """Pickles as a call of a function."""

    def __init__(self, function: type, *arguments: object) -> None:
        self._call = (function, arguments)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return self._call


def dump(table: pa.Table, description: str, file: BinaryIO) -> None:
    """Write the pickle of {"df": ..., "description": ...}."""
    frame = to_pandas(table)
    numbered = frame.index.name is None and frame.index.equals(pd.RangeIndex(len(frame))) and frame.shape[1]
    index = None if numbered else _axis(frame.index)
    keys, header = _keys(frame.columns)
    data = {key: _series(column, index) for key, (_, column) in zip(keys, frame.items(), strict=True)}
    pickle.dump(
        {"df": _Call(pd.DataFrame, data, index, header), "description": description}, file, protocol=4
    )


def _keys(header: pd.Index) -> tuple[list[Any], object]:
    """Return the dict keys of the columns, and the argument that gives their levels names."""
    parts = [[_label(label) for label in header.get_level_values(level)] for level in range(header.nlevels)]
    keys = parts[0] if len(parts) == 1 else list(zip(*parts, strict=True))
    if len(set(keys)) < len(keys):
        return labels.unique(map(labels.text, header)), None
    if not keys or not any(header.names):
        return keys, None
    levels = [
        _Call(pd.Series, part, None, None, _name(name))
        for part, name in zip(parts, header.names, strict=True)
    ]
    return keys, levels if len(levels) > 1 else levels[0]


def _label(label: Any) -> object:
    return label if type(label) in (str, int, bool, float) and not pd.isna(label) else labels.text(label)


def _name(name: object) -> object:
    return None if name is None else _label(name)


def _axis(index: pd.Index) -> object:
    levels = []
    for position, name in enumerate(index.names):
        level = pd.Series(index.get_level_values(position))
        if level.dtype == object and any(isinstance(label, tuple) for label in level):
            level = level.map(_label)  # as a list, it couldn't be a label
        levels.append(_series(level, None, name))
    return levels if len(levels) > 1 else levels[0]


def _series(column: pd.Series, index: object, name: object = None) -> _Call:
    items, dtype = _items(column)
    return _Call(pd.Series, items, index, dtype, _name(name))


def _items(column: pd.Series) -> tuple[list[Any], str | None]:
    if column.dtype == object and pd.api.types.infer_dtype(column) in ("date", "datetime"):
        column = pd.to_datetime(column, utc=any(getattr(value, "tzinfo", None) for value in column))
    dtype, missing = column.dtype, column.isna().tolist()

    def each(convert: Any) -> list[Any]:
        return [None if gap else convert(value) for value, gap in zip(column.tolist(), missing, strict=True)]

    if isinstance(dtype, pd.CategoricalDtype):
        return each(_label), "category"
    if isinstance(dtype, pd.PeriodDtype):
        unit = str(dtype).removeprefix("period[").removesuffix("]").replace("Y-DEC", "Y")
        return each(str), f"period[{unit}]" if re.fullmatch(_PORTABLE_PERIODS, unit) else None
    if isinstance(dtype, pd.DatetimeTZDtype):
        return each(pd.Timestamp.isoformat), f"datetime64[{dtype.unit}, {pa.lib.tzinfo_to_string(dtype.tz)}]"
    name = str(dtype)
    if name.startswith(("datetime64", "timedelta64")):
        return each(str), name
    if dtype.kind in "biuf" and not isinstance(dtype, pd.ArrowDtype):
        return each(_scalar), name
    # With no dtype, text is whatever the client's pandas makes of text.
    textual = pd.api.types.infer_dtype(column) == "string"
    return each(_scalar), "string" if name == "string" else None if textual or name != "object" else "object"


def _scalar(value: Any) -> Any:
    return value if type(value) in (str, int, float, bool, bytes) else cells.simplify(value)
