"""Lists, samples or copies from a SQLite file. It runs the server's SQL, never a model's."""

import functools
import os
import sqlite3
import time
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from typing import Any, TypedDict

import pyarrow as pa

from glovebox.task import Refusal, Task
from sqltasks import fromtext, output, samples, sqlite_values
from sqltasks.fields import Field
from sqltasks.sqlite_schema import list_tables, quote

_BATCH_ROWS = 4096
_SAMPLING_SECONDS = 30
_WRITE_VERSION = 18  # the offset in the header; 2 is write-ahead logging


class Survey(TypedDict):
    """What a column holds. The server hands it back with later copies, while the file stays the same."""

    as_declared: bool
    stored_as: list[str]
    conversion: int  # its place among the column's


def run(params: dict[str, Any], task: Task) -> object:
    try:
        database = _open(task.input("database"))
        zone: tzinfo = pa.scalar(datetime.now(UTC), pa.timestamp("us", params["zone"])).as_py().tzinfo
        # The server's rules call this.
        database.create_function(
            "instant", 1, lambda value: sqlite_values.instant(value, zone), deterministic=True
        )
        if params["action"] == "tables":
            return list_tables(database)
        if params["action"] == "sample":
            return _sample(database, params)
        return _copy(database, params, task, zone)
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


def _execute(database: sqlite3.Connection, selection: dict[str, Any], sql: str) -> sqlite3.Cursor:
    # SQLite holds a larger integer as a float.
    arguments = [float(a) if isinstance(a, int) and abs(a) >= 2**63 else a for a in selection["arguments"]]
    return database.execute(sql, arguments)


def _sample(database: sqlite3.Connection, params: dict[str, Any]) -> list[samples.Sample]:
    deadline = time.monotonic() + _SAMPLING_SECONDS
    database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    found = []
    for selection in params["selections"]:
        try:
            rows = _execute(database, selection, samples.limited(selection["sql"], params["size"])).fetchall()
            found.append(samples.summarise(rows, params["size"]))
        except sqlite3.OperationalError:  # a slow view costs its samples, not the search
            found.append({"rows": None, "values": []})
    return found


def _copy(database: sqlite3.Connection, params: dict[str, Any], task: Task, zone: tzinfo) -> object:
    """Copy "selection". Types are chosen for all the rows of "typing", so that a filter changes none."""
    selection, typing = params["selection"], params["typing"]
    if not typing:  # a few first rows, which must not wait for a pass over the table
        database.execute("PRAGMA temp_store = MEMORY")
        _execute(database, selection, f"CREATE TEMP TABLE first_rows AS {selection['sql']}")
        selection = typing = {**selection, "sql": "SELECT * FROM temp.first_rows", "arguments": []}
    database.execute("BEGIN")  # so that every pass sees the same rows
    surveys: dict[str, Survey] = params["surveys"]
    conversions = []
    for field in selection["fields"]:
        if field["name"] not in surveys:
            surveys[field["name"]] = _survey(database, typing, field, zone)
        survey = surveys[field["name"]]
        conversions.append(sqlite_values.conversions(field, survey["stored_as"], zone)[survey["conversion"]])
    # Otherwise SQLite would test other values than DuckDB will.
    narrows = all(surveys[name]["as_declared"] for name in params["tested"])
    selection = selection if narrows else typing
    schema, batches = fromtext.convert(_texts(_execute(database, selection, selection["sql"])), conversions)
    if params.get("named"):  # it is to be a frame, where a copy's columns go by their places
        names = [field["name"] for field in selection["fields"]]
        schema = schema.empty_table().rename_columns(names).schema
        batches = (batch.rename_columns(names) for batch in batches)
    outcome = output.write_copy(schema, batches, params, task, parquet=True)
    return {**outcome, "all_rows": not narrows, "surveys": surveys}


def _texts(cursor: sqlite3.Cursor) -> Iterator[list[pa.Array]]:
    while rows := cursor.fetchmany(_BATCH_ROWS):
        yield [
            pa.array(list(map(sqlite_values.text, values)), pa.string()) for values in zip(*rows, strict=True)
        ]


def _survey(database: sqlite3.Connection, selection: dict[str, Any], field: Field, zone: tzinfo) -> Survey:
    """Look at every value of a column. SQLite itself passes over those that are as declared."""
    name, execute = quote(field["name"]), functools.partial(_execute, database, selection)
    values = f"FROM ({selection['sql']}) WHERE {name} IS NOT NULL"
    fits = sqlite_values.fits(field, name)
    misfits = f"SELECT {name} {values} AND ({fits}) IS NOT TRUE"
    stored_as = []
    if field["kind"] in ("any", "binary"):
        stored_as = [storage for (storage,) in execute(f"SELECT DISTINCT typeof({name}) {values}")]
    if not execute(misfits + " LIMIT 1").fetchall():
        return Survey(as_declared=True, stored_as=stored_as, conversion=0)

    def deciding_values() -> Iterator[pa.Array]:
        for sql in (misfits, f"SELECT {name} {values} AND {fits} LIMIT 1"):
            yield from (texts for (texts,) in _texts(execute(sql)))

    candidates = sqlite_values.conversions(field, stored_as, zone)
    chosen = candidates.index(fromtext.choose(candidates, deciding_values))
    return Survey(as_declared=False, stored_as=stored_as, conversion=chosen)
