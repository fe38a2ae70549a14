"""Which of a table's columns are its index, and what each is called and holds."""

import ast
import functools
import json
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from glovebox.frames import labels


@dataclass
class Layout:
    """What a table's metadata says. A table with none has only data columns."""

    index: list[int]  # positions in the table
    index_names: list[Any]
    data: list[int]
    dtypes: dict[str, str]  # pandas' names, by field
    pandas: dict[str, Any]
    own: dict[str, Any]

    @classmethod
    def of(cls, schema: pa.Schema) -> "Layout":
        """Read the metadata. It is only ever parsed as JSON."""
        metadata = schema.metadata or {}
        pandas, own = (json.loads(metadata.get(key, b"{}")) for key in (b"pandas", b"glovebox"))
        columns = {column.get("field_name", column["name"]): column for column in pandas.get("columns", ())}
        fields = schema.names
        stored = [
            name for name in pandas.get("index_columns", ()) if isinstance(name, str) and name in fields
        ]
        index = [fields.index(name) for name in stored]
        return cls(
            index=index,
            index_names=[columns.get(name, {}).get("name") for name in stored],
            data=[position for position in range(len(fields)) if position not in index],
            dtypes={name: str(column.get("numpy_type")) for name, column in columns.items()},
            pandas=pandas,
            own=own,
        )

    def row_numbers(self, rows: int) -> tuple[range, Any]:
        """Return the range, and its name, that stands for an index which isn't stored."""
        for entry in self.pandas.get("index_columns", ()):
            if isinstance(entry, dict):
                numbers = range(entry["start"], entry["stop"], entry["step"])[:rows]
                if len(numbers) == rows:
                    return numbers, entry["name"]
        return range(rows), None

    def label(self, field: str) -> Any:
        """Return a data column's label. pyarrow writes one of several levels as a tuple's repr."""
        if len(self.pandas.get("column_indexes", ())) > 1:
            try:
                return ast.literal_eval(field)
            except (ValueError, SyntaxError):
                pass
        return field


def visible(table: pa.Table) -> pa.Table:
    """Return the table as JSON, CSV, SQL and reports see it.

    The index comes first, as columns, unless it only numbers the rows. Names are flat and
    unique, and there is no metadata.
    """
    layout, fields = Layout.of(table.schema), table.column_names
    levels, names = [table.column(position) for position in layout.index], layout.index_names
    numbers, name = layout.row_numbers(table.num_rows)
    # Frames that were stored before labels were told from row numbers have no such key.
    is_labelled = layout.own.get("labelled", False)
    if not levels and (name is not None or (is_labelled and numbers != range(table.num_rows))):
        levels, names = [pa.array(numbers, pa.int64())], [name]
    are_integers = all(pa.types.is_integer(level.type) or pa.types.is_null(level.type) for level in levels)
    named = zip(labels.index_names(names, numbers_rows=are_integers and not is_labelled), levels, strict=True)
    index = [(name, level) for name, level in named if name is not None]
    data = [(labels.text(layout.label(fields[position])), table.column(position)) for position in layout.data]
    unique = labels.unique(name for name, _ in data + index)
    return pa.table([column for _, column in index + data], unique[len(data) :] + unique[: len(data)])


def describe(table: pa.Table) -> dict[str, Any]:
    """Return the number of rows, and the name and type of each visible column."""
    columns = [{"name": field.name, "type": type_name(field.type)} for field in visible(table).schema]
    return {"rows": table.num_rows, "columns": columns}


_TYPE_NAMES = (
    ("null", pa.types.is_null),
    ("boolean", pa.types.is_boolean),
    ("integer", pa.types.is_integer),
    ("float", pa.types.is_floating),
    ("decimal", pa.types.is_decimal),
    ("date", pa.types.is_date),
    ("datetime", pa.types.is_timestamp),
    ("time", pa.types.is_time),
    ("duration", pa.types.is_duration),
    ("duration", pa.types.is_interval),
    ("category", pa.types.is_dictionary),
    ("struct", pa.types.is_struct),
    ("list", pa.types.is_nested),
    ("binary", lambda kind: "binary" in str(kind)),
)
_EXTENSION_NAMES = {"pandas.period": "period", "pandas.interval": "interval", "arrow.uuid": "string"}


@functools.lru_cache(maxsize=64)
def _plain_type_name(kind: pa.DataType) -> str:
    return next((name for name, matches in _TYPE_NAMES if matches(kind)), "string")


def type_name(kind: pa.DataType) -> str:
    """Return the plain word for an Arrow type."""
    if isinstance(kind, pa.BaseExtensionType):
        return _EXTENSION_NAMES.get(kind.extension_name) or type_name(kind.storage_type)
    return _plain_type_name(kind)
