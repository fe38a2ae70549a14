"""Runs a model's SQL in DuckDB.

This sandbox holds nothing but what the caller may see, and is thrown away. The
checks here are for clear errors; nothing depends on their being complete.
"""

import contextlib
from collections.abc import Callable
from typing import Any

import duckdb
import pyarrow as pa

from glovebox.frames import files
from glovebox.task import Refusal, Task
from sqltasks import duck, output, results
from sqltasks.fields import Table, literal
from sqltasks.rewrite import Query
from sqltasks.views import Views

_AS_TEXT = {"bit", "bignum", "enum", "time with time zone", "union", "uuid", "variant", "geometry"}


def run(params: dict[str, Any], task: Task) -> object:
    tables: list[Table] = params["tables"]
    copies = [task.input(table["input"]) for table in tables if table.get("parquet")]
    database = duck.connect(params, copies)
    try:
        duck.check_statement(database, params["sql"])
        zone = params["zone"] or _zone_of_frames(database, [task.input(table["input"]) for table in tables])
        query = Query(database, params)
        duck.add_tables(database, params, Views(database, task, query, tables, params["locale"]).add)
        database.execute("SET lock_configuration = true")
        table = _query(database, query.sql, params)
        table = results.plain(table, zone, lambda: _has_distant_dates(database, copies))
        return output.write_frame(table, task)
    except output.LimitError as error:
        return error.outcome()
    except (duckdb.Error, pa.ArrowException, OSError) as error:  # Arrow passes on DuckDB's as its own
        if "Out of Memory Error" in str(error):
            return {"exceeded": "memory"}
        raise Refusal(_explain(str(error))) from error


def _explain(message: str) -> str:
    if "Permission Error" in message or "\nINSTALL " in message:
        return "SQL can read only the tables and frames, not files or URLs, and can't load extensions"
    if "different collation" in message:
        return f"{message}\nThe columns compare text differently: put COLLATE nocase or COLLATE c after each."
    if message.startswith("Parser Error") or "function" in message.lower():
        return f"{message}\nThis query runs in DuckDB, so use its dialect."
    return message


def _zone_of_frames(database: duck.Database, paths: list[str]) -> str:
    """Work in the frames' zone, if they have just one, so that their days begin where they did."""
    zones = {getattr(kind, "tz", None) for path in paths for kind in files.read(path).schema.types} - {None}
    if len(zones) == 1:
        zone = str(zones.pop())
        with contextlib.suppress(duckdb.Error):
            duck.set_zone(database, zone)
            return zone
    return "UTC"


def _has_distant_dates(database: duck.Database, copies: list[str]) -> bool:
    """Whether the source itself has a date outside the years 1 to 9999."""
    for path in copies:
        copy = database.sql(f"FROM read_parquet({literal(path)})")
        dates = [i for i, kind in enumerate(copy.types, 1) if kind.id.startswith(("date", "timestamp"))]
        if any(copy.filter(f"year(#{i}) NOT BETWEEN 2 AND 9998").limit(1).fetchall() for i in dates):
            return True
    return False


def _query(database: duck.Database, sql: str, params: dict[str, Any]) -> pa.Table:
    relation = database.sql(sql)
    if relation is None:
        raise Refusal(duck.READ_ONLY)
    names = (relation if sql == params["sql"] else database.sql(params["sql"])).columns
    types = [column_type.id for column_type in relation.types]
    if _AS_TEXT.intersection(types):
        casts = (f"#{i}::VARCHAR" if name in _AS_TEXT else f"#{i}" for i, name in enumerate(types, 1))
        relation = relation.project(", ".join(casts))
    batches = relation.to_arrow_reader(duck.BATCH_ROWS)
    table = output.collect(batches.schema, batches, params)
    spell = results.postgres_interval if params["source"] == "postgres" else results.iso_interval
    return pa.table(
        [_narrow(column, kind, spell) for column, kind in zip(table.columns, types, strict=True)], names
    )


def _narrow(
    column: pa.ChunkedArray, sql_type: str, spell: Callable[[pa.MonthDayNano], str]
) -> pa.ChunkedArray:
    """Use the Arrow types that pandas has a use for."""
    if sql_type in ("hugeint", "ubigint"):  # every sum of integers is the first
        with contextlib.suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    if sql_type == "interval":
        spans = column.to_pylist()
        if any(span is not None and span.months for span in spans):  # months have no fixed length
            return pa.chunked_array([[span and spell(span) for span in spans]], pa.string())
        micros = [span and span.days * results.DAY_MICROS + span.nanoseconds // 1000 for span in spans]
        return pa.chunked_array([micros], pa.duration("us"))
    return column
