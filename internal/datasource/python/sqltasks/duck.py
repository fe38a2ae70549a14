"""DuckDB over mapped Arrow files."""

import itertools
from collections.abc import Callable
from typing import Any

import duckdb
import pyarrow as pa

from glovebox.connections import TASK_CONFIG
from glovebox.frames import cells, files, layout
from glovebox.task import Refusal
from sqltasks.fields import Table, literal, quote

BATCH_ROWS = 16_384
READ_ONLY = "datasources are read-only: send one SELECT statement"

Database = duckdb.DuckDBPyConnection


def connect(params: dict[str, Any], readable: list[str] | None = None) -> Database:
    """Open an empty database. The jail is the boundary; these settings give clearer errors."""
    database = duckdb.connect(config=TASK_CONFIG)
    database.execute(f"SET memory_limit = '{params['memory_mb'] // 2}MiB'")
    set_zone(database, params.get("zone") or "UTC")
    paths = ", ".join(map(literal, readable or []))
    database.execute(f"SET allowed_paths = [{paths}]; SET enable_external_access = false")
    return database


def set_zone(database: Database, zone: str) -> None:
    """Take a zone as Arrow names it: Asia/Kolkata, or +05:30."""
    database.execute(f"SET TimeZone = {literal('GMT' + zone if zone[0] in '+-' else zone)}")


def check_statement(database: Database, sql: str) -> None:
    statements = database.extract_statements(sql)
    if len(statements) != 1:
        raise Refusal(f"send one SELECT statement, not {len(statements)} statements")
    is_pivot = statements[0].type == duckdb.StatementType.MULTI and "pivot" in sql.lower()
    if statements[0].type != duckdb.StatementType.SELECT and not is_pivot:
        raise Refusal(READ_ONLY)


def read_arrow(path: str) -> pa.Table:
    """Return an Arrow file with the columns that a frame shows, in types that DuckDB has."""
    table = layout.visible(files.read(path))
    for i, field in enumerate(table.schema):
        if pa.types.is_decimal256(field.type) or pa.types.is_float16(field.type):
            table = table.set_column(i, field.name, table.column(i).cast(pa.float64()))
        elif layout.type_name(field.type) in ("period", "interval"):
            table = table.set_column(i, field.name, pa.array(cells.plain(table.column(i)), pa.string()))
    return table


def add_tables(database: Database, params: dict[str, Any], add: Callable[[Table], None]) -> None:
    """Call add for each table, with its schema as the current one, and then make bare names find them."""
    tables: list[Table] = params["tables"]
    catalog, schemas = "memory", {table["schema"].lower() for table in tables}
    # So that shop.Customer works, unless that would be ambiguous or is one of DuckDB's own names.
    taken = {*schemas, "", "main", "memory", "system", "temp"}
    if params["database"].lower() not in taken:
        catalog = quote(params["database"])
        database.execute(f"ATTACH ':memory:' AS {catalog}")
    for schema, members in itertools.groupby(tables, lambda table: f"{catalog}.{quote(table['schema'])}"):
        database.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}; USE {schema}")
        for table in members:
            add(table)
    path = ["main", *(table["schema"] for table in sorted(tables, key=lambda table: table["qualified"]))]
    database.execute("SET search_path = ?", [",".join(f"{catalog}.{quote(s)}" for s in dict.fromkeys(path))])
