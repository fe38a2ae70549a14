"""DuckDB over mapped Arrow files."""

import duckdb
import pyarrow as pa

from glovebox.frames import cells, files, layout

BATCH_ROWS = 16_384


def connect(memory_mb: int) -> duckdb.DuckDBPyConnection:
    """Open an empty database. The jail is the boundary; these settings give clearer errors."""
    database = duckdb.connect(
        config={
            "threads": 1,
            "memory_limit": f"{memory_mb // 2}MiB",
            "temp_directory": "",
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
        }
    )
    database.execute("SET TimeZone = 'UTC'; SET enable_external_access = false")
    return database


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def add_table(database: duckdb.DuckDBPyConnection, name: str, path: str) -> None:
    """Make an Arrow file a table of the current schema, with the columns that a frame shows."""
    table = layout.visible(files.read(path))
    for i, field in enumerate(table.schema):
        if pa.types.is_decimal256(field.type) or pa.types.is_float16(field.type):  # DuckDB has neither
            table = table.set_column(i, field.name, table.column(i).cast(pa.float64()))
        elif layout.type_name(field.type) in ("period", "interval"):
            table = table.set_column(i, field.name, pa.array(cells.plain(table.column(i)), pa.string()))
    database.from_arrow(table).create_view(name, replace=False)
