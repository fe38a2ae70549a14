"""Lists, samples or copies from a SQLite file. It runs the server's SQL, never a model's."""

import os
import sqlite3
import time
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from glovebox.sql import fromtext, output, samples
from glovebox.sql.sqlite_schema import list_tables
from glovebox.task import Refusal, Task

_BATCH_ROWS = 4096
_SAMPLING_SECONDS = 30
_WRITE_VERSION = 18  # the offset in the header; 2 is write-ahead logging


def run(params: dict[str, Any], task: Task) -> object:
    try:
        database = _open(task.input("database"))
        if params["action"] == "tables":
            return list_tables(database)
        if params["action"] == "sample":
            return _sample(database, params)
        return output.write(_copy(database, params), task)
    except output.LimitError as error:
        return error.outcome()
    except sqlite3.Error as error:
        raise Refusal(str(error)) from error


def _open(path: str) -> sqlite3.Connection:
    with open(path, "rb") as file:
        logs_ahead = file.read(_WRITE_VERSION + 1)[_WRITE_VERSION:] == b"\x02"
    # With no log, nobody has such a database open, and SQLite would insist on creating one.
    mode = "immutable=1" if logs_ahead and not os.path.exists(path + "-wal") else "mode=ro"
    database = sqlite3.connect(f"file:{path}?{mode}", uri=True, timeout=10)
    database.text_factory = lambda data: data.decode(errors="replace")
    return database


def _sample(database: sqlite3.Connection, params: dict[str, Any]) -> list[samples.Sample]:
    deadline = time.monotonic() + _SAMPLING_SECONDS
    database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    found = []
    for selection in params["selections"]:
        try:
            sql = samples.limited(selection["sql"], params["size"])
            found.append(
                samples.summarise(database.execute(sql, selection["arguments"]).fetchall(), params["size"])
            )
        except sqlite3.OperationalError:  # a slow view costs its samples, not the search
            found.append({"rows": None, "values": []})
    return found


def _copy(database: sqlite3.Connection, params: dict[str, Any]) -> pa.Table:
    """Read every value as text, since a column may hold anything, whatever its declared type."""
    fields = params["selection"]["fields"]
    cursor = database.execute(params["selection"]["sql"], params["selection"]["arguments"])
    schema = pa.schema([(field["name"], pa.string()) for field in fields])
    stored_as: list[set[type]] = [set() for _ in fields]

    def batches() -> Iterator[pa.RecordBatch]:
        while rows := cursor.fetchmany(_BATCH_ROWS):
            columns = list(zip(*rows, strict=True))
            for types, values in zip(stored_as, columns, strict=True):
                types.update(map(type, values))
            yield pa.record_batch([[_text(value) for value in values] for values in columns], schema)

    texts = output.collect(schema, batches(), params)
    return pa.table(list(map(_convert, texts.columns, fields, stored_as)), schema.names)


def _text(value: object) -> str | None:
    if value is None:
        return None
    return value.hex() if isinstance(value, bytes) else str(value)


def _convert(texts: pa.ChunkedArray, field: dict[str, Any], stored_as: set[type]) -> pa.ChunkedArray:
    kind = field["kind"]
    types = stored_as - {type(None)}
    if kind in ("any", "binary") and types:
        kind = "binary" if types == {bytes} else "integer" if types <= {int, float} else "string"
    if kind == "decimal":
        try:
            return texts.cast(pa.decimal128(38, field["scale"]))
        except pa.ArrowInvalid:  # SQLite doesn't round to the declared scale
            kind = "float"
    return fromtext.convert(texts, kind)
