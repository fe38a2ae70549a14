"""A whole DataFrame, with its index and labels, to an Arrow table and back."""

import base64
import json
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from glovebox import rownumbers
from glovebox.frames import columns, files, labels
from glovebox.frames.layout import Layout


def to_table(data: Any) -> pa.Table:
    """Convert a DataFrame, a Series, records or a dict of columns. TypeError names an unfit column."""
    if isinstance(data, pa.Table):
        return data
    frame = _as_frame(data)
    index = frame.index
    is_labelled = labels.has_labels(index)
    counts_rows = (
        isinstance(index, pd.RangeIndex) and not is_labelled and index.name is None and frame.shape[1] > 0
    )
    levels = [] if counts_rows else [index.get_level_values(level) for level in range(index.nlevels)]
    names = [None if level.name is None else labels.text(level.name) for level in levels]
    data_fields, label_levels = _name_columns(frame.columns)
    fields = labels.unique([*data_fields, *(name or f"__index_level_{i}__" for i, name in enumerate(names))])
    index_fields = fields[len(data_fields) :]

    series = [column for _, column in frame.items()] + [pd.Series(level, copy=False) for level in levels]
    arrays, entries, notes = {}, [], {}
    for field, name, column in zip(fields, [*data_fields, *names], series, strict=True):
        arrays[field], notes[field] = _convert(field, column)
        entries.append(_pandas_entry(field, name, column, arrays[field].type))

    numbers = [{"kind": "range", "name": None, **_bounds(index)}] if counts_rows else []
    pandas = {"index_columns": index_fields or numbers, "column_indexes": label_levels, "columns": entries}
    own: dict[str, Any] = {
        "notes": {field: note for field, note in notes.items() if note},
        **_axis_notes(frame, data_fields),
    }
    own["labelled"] = is_labelled
    metadata = {
        "pandas": json.dumps(pandas | {"pandas_version": pd.__version__}),
        "glovebox": json.dumps(own),
    }
    return pa.table({field: arrays[field] for field in index_fields + data_fields}, metadata=metadata)


def to_pandas(table: pa.Table, exact: bool = False) -> pd.DataFrame:
    """Convert any table to a DataFrame that can be modified. See load_dataframe for exact."""
    layout, fields = Layout.of(table.schema), table.column_names

    def column(position: int) -> Any:
        field, array = fields[position], table.column(position)
        note = layout.own.get("notes", {}).get(field, {})
        if "categories" in note:
            return columns.categorical(array, _unpack(note["categories"]))
        return columns.from_arrow(array, note, layout.dtypes.get(field, ""), exact=exact)

    data = {position: column(position) for position in layout.data}
    frame = pd.DataFrame(data, index=pd.RangeIndex(table.num_rows), copy=True)
    frame.index = _index(layout, [column(position) for position in layout.index], table.num_rows)
    if frame.index.nlevels == 1 and frame.index.dtype.kind == "i":
        has_index = layout.index or not frame.index.equals(pd.RangeIndex(table.num_rows))
        rownumbers.mark(frame.index, not (has_index and layout.own.get("labelled")))
    frame.columns = _column_labels(layout, [fields[position] for position in layout.data])
    return frame


def _as_frame(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame("value" if data.name is None else data.name)
    if isinstance(data, list | dict):
        return pd.DataFrame(data)
    if hasattr(data, "__arrow_c_stream__"):  # polars, DuckDB
        return to_pandas(pa.table(data), exact=True)
    raise TypeError(f"a frame is made from a DataFrame, a Series or records, not from {type(data).__name__}")


def _convert(field: str, column: pd.Series) -> tuple[Any, columns.Note]:
    try:
        if not isinstance(column.dtype, pd.CategoricalDtype):
            return columns.to_arrow(column)
        categories = column.cat.categories
        if categories.dtype == "str" or (categories.dtype.kind in "iuf" and categories.dtype.name.islower()):
            return pa.array(column, from_pandas=True), {}
        return columns.labelled_codes(column), {"categories": pack(categories)}
    except (TypeError, UnicodeError, pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise TypeError(
            f"column {field!r} can't be stored: {error}. Convert it, as with astype(str)"
        ) from None


def _pandas_entry(field: str, name: str | None, column: pd.Series, kind: pa.DataType) -> dict[str, Any]:
    entry = {"name": name, "field_name": field, "numpy_type": str(column.dtype), "metadata": None}
    if pa.types.is_dictionary(kind):
        details = {"num_categories": len(column.cat.categories), "ordered": kind.ordered}
        return entry | {"pandas_type": "categorical", "numpy_type": str(kind.index_type), "metadata": details}
    if pa.types.is_timestamp(kind) and kind.tz:
        naive = f"datetime64[{kind.unit}]"
        return entry | {"pandas_type": "datetimetz", "numpy_type": naive, "metadata": {"timezone": kind.tz}}
    return entry | {"pandas_type": pa.pandas_compat.get_logical_type(kind)}


def _name_columns(header: pd.Index) -> tuple[list[str], list[dict[str, Any]]]:
    """Return field names, and pandas' metadata for the levels that other readers can rebuild."""
    levels = [header.get_level_values(level) for level in range(header.nlevels)]
    parts = [[labels.text(label) for label in level] for level in levels]
    fields = parts[0] if len(parts) == 1 else [repr(label) for label in zip(*parts, strict=True)]
    if len(set(fields)) < len(fields):
        return labels.unique(map(labels.text, header)), []
    entries = []
    for level in levels:
        name = level.name if isinstance(level.name, str) else None
        types = ("int64", "int64") if level.dtype.name in ("int64", "int32") else ("unicode", "object")
        entries.append({"name": name, "field_name": name, "pandas_type": types[0], "numpy_type": types[1]})
    return fields, entries


def _bounds(index: Any) -> dict[str, int]:
    return {"start": index.start, "stop": index.stop, "step": index.step}


def _axis_notes(frame: pd.DataFrame, fields: list[str]) -> dict[str, Any]:
    notes: dict[str, Any] = {}
    header = frame.columns
    if header.dtype != "str" or header.name is not None or header.tolist() != fields:
        notes["labels"] = pack(header)
    if not all(name is None or isinstance(name, str) for name in frame.index.names):
        notes["index_names"] = pack(pd.Index(frame.index.names, dtype=object, tupleize_cols=False))
    if isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex) and frame.index.freq is not None:
        notes["freq"] = frame.index.freqstr
    return notes


def pack(index: pd.Index) -> str:
    """Keep labels of any type exactly, as the index of a small table of their own."""
    return base64.b64encode(
        files.serialize(to_table(pd.DataFrame(index=index, columns=_NO_COLUMNS)))
    ).decode()


_NO_COLUMNS = pd.Index([], dtype="str")


def _unpack(text: str) -> pd.Index:
    table = files.read(pa.py_buffer(base64.b64decode(text)))
    table.validate(full=True)
    return to_pandas(table, exact=True).index


def _index(layout: Layout, levels: list[Any], rows: int) -> pd.Index:
    if not levels:
        numbers, name = layout.row_numbers(rows)
        return pd.RangeIndex.from_range(numbers, name=name)
    indexes = [pd.Index(level, dtype=level.dtype, tupleize_cols=False) for level in levels]
    index = indexes[0] if len(indexes) == 1 else pd.MultiIndex.from_arrays(indexes)
    index.names = (
        list(_unpack(layout.own["index_names"])) if "index_names" in layout.own else layout.index_names
    )
    if "freq" in layout.own:
        with suppress(ValueError):  # such as business days with a calendar of holidays
            index.freq = layout.own["freq"]
    return index


def _column_labels(layout: Layout, fields: list[str]) -> pd.Index:
    if "labels" in layout.own:
        return _unpack(layout.own["labels"])
    levels = layout.pandas.get("column_indexes") or [{}]
    found = [layout.label(field) for field in fields]
    if len(levels) > 1 and all(isinstance(label, tuple) and len(label) == len(levels) for label in found):
        parts = [[label[level] for label in found] for level in range(len(levels))]
        return pd.MultiIndex.from_arrays(
            [_typed(part, level) for part, level in zip(parts, levels, strict=True)]
        )
    return _typed(fields, levels[0])


def _typed(texts: list[str], level: dict[str, Any]) -> pd.Index:
    """Give labels that pyarrow wrote as text their type again."""
    index = pd.Index(texts, dtype="str", name=level.get("name"))
    dtype = str(level.get("numpy_type"))
    if dtype.startswith(("int", "uint", "float", "datetime64", "period")):
        with suppress(ValueError, TypeError):
            return index.astype(dtype)
    return index
