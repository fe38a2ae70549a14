"""Finds the tables in JSON, in the layouts that APIs and pandas write."""

import itertools
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from glovebox.task import Refusal
from ingest.choices import Options
from ingest.jsonstream import Stream
from ingest.notes import Notes, quote
from ingest.sheet import NATIVE, Batch, Header, Row, Sheet, check_width, find_sheet, in_batches

Items = Callable[[], Iterable[Any]]

_WRAPPERS = ("data", "rows", "values", "results", "items", "records")
_ASIDES = ("errors", "error", "warnings", "messages", "links", "_links", "metadata", "extensions")
_NAME_LISTS = ("columns", "column_names", "headers", "fields", "meta")


def read(path: Path, codec: str, options: Options, notes: Notes, *, lines: bool) -> Iterator[Sheet]:
    """Yield the file's tables. If its name says JSON Lines, even a lone object is a row."""

    def items(*, in_array: bool) -> Iterator[object]:
        with path.open(encoding=codec) as file:
            stream = Stream(file)
            if in_array:
                yield from stream.elements()
            while in_array and stream.peek() == "[":
                yield from stream.elements()  # pages of an API, one after another
            yield from stream.values()

    with path.open(encoding=codec) as file:
        in_array = Stream(file).peek() == "[" and not _is_row_per_line(path, codec)
    first = list(itertools.islice(items(in_array=in_array), 2))
    if in_array and _is_page(first):
        notes.add("The rows were taken from the second element. The first, an object, was left out")
        yield _sheet("", lambda: _rows_of_page(items(in_array=True)))
        return
    if lines or in_array or len(first) > 1 or not isinstance(first[0], dict):
        yield _sheet("", lambda: items(in_array=in_array))
        return
    tables = _unwrap(first[0], notes)
    for name in [find_sheet(list(tables), options.sheet)] if options.sheet else tables:
        yield _sheet(name if len(tables) > 1 else "", tables[name].__iter__)


def _is_page(first: list[Any]) -> bool:
    """Report whether an array is like [{"page": 1}, [records]]."""
    return [type(item) for item in first] == [dict, list] and _all(first[1], dict)


def _rows_of_page(items: Iterator[object]) -> Iterator[object]:
    for item in itertools.islice(items, 1, None):
        yield from item if isinstance(item, list) else [item]


def _is_row_per_line(path: Path, codec: str) -> bool:
    """Report whether the file is JSON Lines whose lines are arrays of plain values."""
    with path.open(encoding=codec) as file:
        first, second = file.readline(1 << 20).strip(), file.readline(1 << 20).strip()
    flat = not first[1:].lstrip().startswith(("{", "["))
    return flat and first.endswith("]") and second.startswith("[")


def _all(values: Iterable[object], kind: type) -> bool:
    values = [value for value in values if value is not None]
    return bool(values) and all(isinstance(value, kind) for value in values)


def _unwrap(document: dict[str, Any], notes: Notes) -> dict[str, list[Any]]:
    """Return the rows of each table in a file that is one object."""
    if any(document[key] in ([], {}, None) for key in _WRAPPERS if key in document):
        tables = dict(_lists_of_rows(document, ""))
        if tables and all(name.partition(".")[0].lower() in _ASIDES + _NAME_LISTS for name in tables):
            raise Refusal(f"it has no rows, only {', '.join(map(quote, tables))}")
    if (rows := _split_rows(document)) is not None or (rows := _column_rows(document)) is not None:
        return {"data": rows}
    values, tables = list(document.values()), dict(_lists_of_rows(document, ""))
    if tables:
        if rest := [key for key in document if not any(f"{name}.".startswith(f"{key}.") for name in tables)]:
            detail = f"rows from {', '.join(map(quote, tables))}, without {quote(', '.join(rest))}"
            notes.add("What is beside the rows was left out", detail)
        return tables
    if _all(values, dict) and all(values):
        return {"data": _from_nested(document, notes)}
    if any(document.get(key) == [] for key in _WRAPPERS):
        raise Refusal("it has no rows")
    return {"data": [document]}


def _split_rows(document: dict[str, Any]) -> list[Any] | None:
    """Return the rows of an object that has the names in one list and arrays of values in another."""
    columns, data = _first_list(document, _NAME_LISTS), _first_list(document, _WRAPPERS)
    names = [column.get("name") if isinstance(column, dict) else column for column in columns]
    if not (names and all(isinstance(name, str | int) for name in names) and _all(data, list) and all(data)):
        return None
    return _indexed([_labelled(list(map(str, names)), row) for row in data], document.get("index"))


def _first_list(document: dict[str, Any], keys: Iterable[str]) -> list[Any]:
    return next((document[key] for key in keys if isinstance(document.get(key), list)), [])


def _column_rows(document: dict[str, Any]) -> list[Any] | None:
    """Return the rows of an object that has a list for each column."""
    values = list(document.values())
    if not values or not all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return None
    if all(map(_is_rows, values)):
        return None
    return [_labelled(list(document), row) for row in zip(*values, strict=True)]


def _is_rows(value: object) -> bool:
    return isinstance(value, list) and (_all(value, dict) or _all(value, list))


def _is_keyed(document: dict[str, Any]) -> bool:
    """Report whether an object holds like records under dates or ids."""
    records = list(document.values())
    if len(records) <= 1 or not all(isinstance(r, dict) and r.keys() == records[0].keys() for r in records):
        return False
    return all(any(map(str.isdigit, key)) for key in document)


def _labelled(names: list[str], row: Any) -> dict[str, Any]:
    if len(row) != len(names) or len(set(names)) < len(names):
        raise Refusal('"columns" must give one distinct name for each value in a row')
    return dict(zip(names, row, strict=True))


def _lists_of_rows(document: dict[str, Any], prefix: str) -> Iterator[tuple[str, list[Any]]]:
    for key, value in document.items():
        if _is_rows(value):
            yield prefix + key, value
        elif not isinstance(value, dict) or key == "schema":
            continue
        elif (rows := _split_rows(value)) or (len(value) > 1 and (rows := _column_rows(value))):
            yield prefix + key, rows
        elif _is_keyed(value):
            yield prefix + key, _indexed(list(value.values()), list(value))
        else:
            yield from _lists_of_rows(value, f"{prefix}{key}.")


def _from_nested(document: dict[str, dict[str, Any]], notes: Notes) -> list[Any]:
    """Return the rows of an object of objects, either level of which may be the columns."""
    inner = list(dict.fromkeys(key for value in document.values() for key in value))
    if all(map(str.isdigit, inner)):  # as pandas writes by default
        rows = [{name: column.get(key) for name, column in document.items()} for key in inner]
        return _indexed(rows, inner)
    notes.add('Each key of the outer object was read as a row, and is in the column "index"')
    return _indexed(list(document.values()), list(document))


def _indexed(rows: list[dict[str, Any]], index: object) -> list[Any]:
    """Give each row its label as a column, unless the labels only count the rows."""
    if not isinstance(index, list) or len(index) != len(rows):
        return rows
    if all(str(label) == str(position) for position, label in enumerate(index)):
        return rows
    name = "level_0" if any("index" in row for row in rows) else "index"
    return [{name: label} | row for label, row in zip(index, rows, strict=True)]


def _sheet(name: str, items: Items) -> Sheet:
    sample = list(itertools.islice(items(), 100))
    if not sample:
        raise Refusal("it has no rows")
    positions: dict[object, int] = {}

    def rows() -> Iterator[Row]:
        return ([_text(cell) or "" for cell in item] if isinstance(item, list) else [] for item in items())

    def numbered(header: Header) -> Iterator[tuple[int, list[str | None]]]:
        names = header.names
        if not positions:
            positions.update((c, c) for c in range(len(names)))
        for number, item in itertools.islice(enumerate(items(), 1), header.skip, None):
            row: list[str | None] = [None] * len(names)
            for key, value in _fields(item):
                if key not in positions:
                    positions[key] = check_width(len(names) + 1) - 1
                    names.append(".".join(key) if isinstance(key, tuple) else "")
                    row.append(None)
                row[positions[key]] = _text(value)
            yield number, row

    def batches(header: Header) -> Iterator[Batch]:
        return in_batches(numbered(header), len(header.names))

    return Sheet(name, rows, batches, None if _all(sample, list) else Header([]), literal=True)


def _fields(item: object) -> Iterable[tuple[object, object]]:
    """Return a row's values, each under its position or its path of keys."""
    if isinstance(item, dict):
        return _flatten(item, ())
    if isinstance(item, list):
        return enumerate(item)
    return () if item is None else [(("value",), item)]


def _flatten(record: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[object, object]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, (*path, key))
        else:
            yield (*path, key), value


def _text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int | float):
        text = str(value).lower()
        return None if text == "nan" else NATIVE + text
    return json.dumps(value, ensure_ascii=False)
