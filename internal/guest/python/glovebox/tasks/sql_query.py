"""Runs a model's SQL in DuckDB.

This sandbox holds nothing but what the caller may see, and is thrown away. The
checks here are for clear errors; nothing depends on their being complete.
"""

import contextlib
import itertools
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from glovebox.sql import duck, output
from glovebox.task import Refusal, Task

_SQL_TYPES = {
    "integer": "BIGINT",
    "float": "DOUBLE",
    "decimal": "DECIMAL",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "datetime with time zone": "TIMESTAMPTZ",
    "time": "TIME",
    "duration": "INTERVAL",
    "binary": "BLOB",
}
_AS_TEXT = {"bit", "bignum", "enum", "time with time zone", "union", "uuid", "variant", "geometry"}
_DAY_MICROS = 86_400_000_000
_DAYS = (-719_162, 2_932_896)  # 0001-01-01 and 9999-12-31, from 1970
_CALENDARS = {
    "date": (pa.int32(), 1),
    "timestamp": (pa.int64(), _DAY_MICROS),
    "timestamp with time zone": (pa.int64(), _DAY_MICROS),
}
_READ_ONLY = "datasources are read-only: send one SELECT statement"


def run(params: dict[str, Any], task: Task) -> object:
    database = duck.connect(params["memory_mb"])
    try:
        _check(database, params["sql"])
        _add_tables(database, params, task)
        database.execute("SET lock_configuration = true")
        return output.write(_query(database, params), task)
    except output.LimitError as error:
        return error.outcome()
    except (duckdb.Error, pa.ArrowException, OSError) as error:  # Arrow passes on DuckDB's as its own
        if "Out of Memory Error" in str(error):
            return {"exceeded": "memory"}
        raise Refusal(_explain(str(error))) from error


def _explain(message: str) -> str:
    if "Permission Error" in message or "\nINSTALL " in message:
        return "SQL can read only the tables and frames, not files or URLs, and can't load extensions"
    if message.startswith("Parser Error") or "function" in message.lower():
        return f"{message}\nThis query runs in DuckDB, so use its dialect."
    return message


def _check(database: duckdb.DuckDBPyConnection, sql: str) -> None:
    statements = database.extract_statements(sql)
    if len(statements) != 1:
        raise Refusal(f"send one SELECT statement, not {len(statements)} statements")
    is_pivot = statements[0].type == duckdb.StatementType.MULTI and "pivot" in sql.lower()
    if statements[0].type != duckdb.StatementType.SELECT and not is_pivot:
        raise Refusal(_READ_ONLY)


def _add_tables(database: duckdb.DuckDBPyConnection, params: dict[str, Any], task: Task) -> None:
    tables = params["tables"]
    catalog, schemas = "memory", {table["schema"].lower() for table in tables}
    # So that shop.Customer works, unless that would be ambiguous or is one of DuckDB's own names.
    if params["database"] and params["database"].lower() not in {
        *schemas,
        "main",
        "memory",
        "system",
        "temp",
    }:
        catalog = duck.quote(params["database"])
        database.execute(f"ATTACH ':memory:' AS {catalog}")
    for schema, members in itertools.groupby(
        tables, lambda table: f"{catalog}.{duck.quote(table['schema'])}"
    ):
        database.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}; USE {schema}")
        for table in members:
            if "input" in table:
                duck.add_table(database, table["name"], task.input(table["input"]))
            else:
                _add_outline(database, table)
    path = ["main", *(table["schema"] for table in sorted(tables, key=lambda table: table["qualified"]))]
    database.execute(
        "SET search_path = ?", [",".join(f"{catalog}.{duck.quote(s)}" for s in dict.fromkeys(path))]
    )


def _add_outline(database: duckdb.DuckDBPyConnection, table: dict[str, Any]) -> None:
    """Add a table that can be listed but not read. An empty one would give false totals."""
    columns = (
        f"NULL::{_SQL_TYPES.get(f['kind'], 'VARCHAR')} AS {duck.quote(f['name'])}" for f in table["fields"]
    )
    failure = table["failure"].replace("'", "''")
    database.execute(
        f"CREATE VIEW {duck.quote(table['name'])} AS SELECT {', '.join(columns)} WHERE error('{failure}')"
    )


def _query(database: duckdb.DuckDBPyConnection, params: dict[str, Any]) -> pa.Table:
    relation = database.sql(params["sql"])
    if relation is None:
        raise Refusal(_READ_ONLY)
    names, types = relation.columns, [column_type.id for column_type in relation.types]
    if _AS_TEXT.intersection(types):
        casts = (f"#{i}::VARCHAR" if name in _AS_TEXT else f"#{i}" for i, name in enumerate(types, 1))
        relation = relation.project(", ".join(casts))
    batches = relation.to_arrow_reader(duck.BATCH_ROWS)
    table = output.collect(batches.schema, batches, params)
    return pa.table(list(map(_plain, table.columns, types)), names)


def _plain(column: pa.ChunkedArray, sql_type: str) -> pa.ChunkedArray:
    """Use the Arrow types that pandas has a use for."""
    if sql_type == "hugeint":  # as every sum of integers is
        with contextlib.suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    if sql_type in _CALENDARS:
        return _finite(column, *_CALENDARS[sql_type])
    if sql_type == "interval":
        spans = column.to_pylist()
        if any(span is not None and span.months for span in spans):  # months have no fixed length
            return pa.chunked_array([[span and _iso_duration(span) for span in spans]], pa.string())
        micros = [span and span.days * _DAY_MICROS + span.nanoseconds // 1000 for span in spans]
        return pa.chunked_array([micros], pa.duration("us"))
    return column


def _finite(column: pa.ChunkedArray, storage: pa.DataType, units_a_day: int) -> pa.ChunkedArray:
    """Put the last or the first day in the place of an infinity, which Python has no date for."""
    infinity = 2 ** (storage.bit_width - 1) - 1
    first, last = (pa.scalar(day * units_a_day, storage) for day in _DAYS)
    numbers = column.cast(storage)
    numbers = pc.if_else(pc.equal(numbers, infinity), last, numbers)
    numbers = pc.if_else(pc.equal(numbers, -infinity), first, numbers)
    if pc.any(pc.or_(pc.less(numbers, first), pc.greater_equal(numbers, last.as_py() + units_a_day))).as_py():
        raise Refusal("a date in the result is outside the years 1 to 9999; is its unit right?")
    return numbers.cast(column.type)


def _iso_duration(span: pa.MonthDayNano) -> str:
    return f"P{span.months}M{span.days}DT{span.nanoseconds / 1e9:.6f}".rstrip("0").rstrip(".") + "S"
