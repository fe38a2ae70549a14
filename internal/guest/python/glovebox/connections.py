"""DuckDB's connections, opened while a sandbox waits: one takes longer than most queries do.

A connection has threads and a random generator, so a template never keeps one.
"""

import functools
from typing import Any

import duckdb

# For Glovebox's own SQL.
TASK_CONFIG: dict[str, Any] = {
    "threads": 1,
    "temp_directory": "",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}

_QUERY = "SELECT i % 3 AS k, sum(i), avg(i), count(*) FROM range(9) t(i) WHERE i > 1 GROUP BY k ORDER BY k"


def open_ahead(which: str) -> None:
    """Open the default connection, or one for the first call of connect() that asks for the same."""
    if which == "default-connection":
        duckdb.sql(_QUERY).fetchall()  # type: ignore[union-attr]
        return
    options = {"config": TASK_CONFIG} if which == "task-connection" else {}
    original = duckdb.connect
    unused = [original(**options)]  # type: ignore[arg-type]
    unused[0].sql(_QUERY).fetchall()

    @functools.wraps(original)
    def connect(*args: Any, **given: Any) -> Any:
        duckdb.connect = original
        if unused and args in ((), (":memory:",)) and given == options:
            return unused.pop()
        return original(*args, **given)

    duckdb.connect = connect
