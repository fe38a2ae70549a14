"""The tables of a SQLite database."""

import re
import sqlite3
from typing import Any

# A declared type is free text. The first of these that it contains decides.
_KINDS = {
    "INT": "integer",
    "CHAR|CLOB|TEXT": "string",
    "BLOB": "binary",
    "REAL|FLOA|DOUB": "float",
    r"(DEC|NUM).*,": "decimal",
    "BOOL": "boolean",
    "DATETIME|TIMESTAMP": "datetime",
    "DATE": "date",
    "TIME": "time",
}
# A virtual table, such as a full-text index, keeps its data in tables with its name as their prefix.
_TABLES = r"""
    SELECT name, type = 'view' OR EXISTS (
        SELECT 1 FROM sqlite_master v
        WHERE v.type = 'table' AND v.rootpage = 0 AND instr(t.name || '_', v.name || '_') = 1
    )
    FROM sqlite_master t
    WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\' ORDER BY name
"""
_COLUMNS = "SELECT name, upper(type), pk FROM pragma_table_xinfo(?) WHERE hidden <> 1"
# A foreign key may leave out the column, and need not spell names as they were declared.
_TARGETS = """
    SELECT lower(k."from"), t.name, c.name
    FROM pragma_foreign_key_list(?) k, sqlite_master t, pragma_table_info(t.name) c
    WHERE t.name = k."table" COLLATE NOCASE AND t.type = 'table'
      AND (c.name = k."to" COLLATE NOCASE OR k."to" IS NULL AND c.pk = k.seq + 1)
"""


def list_tables(database: sqlite3.Connection) -> list[dict[str, Any]]:
    tables = []
    for name, derived in database.execute(_TABLES).fetchall():
        try:
            columns = database.execute(_COLUMNS, [name]).fetchall()
            targets = {column: target for column, *target in database.execute(_TARGETS, [name])}
        except sqlite3.OperationalError:  # a view of a dropped table, or a table of an extension
            if derived:
                continue
            raise
        listed = [_column(column, declared, key, targets) for column, declared, key in columns]
        tables.append({"name": name, "derived": bool(derived), "columns": listed})
    return tables


def _column(name: str, declared: str, key: int, targets: dict[str, list[str]]) -> dict[str, Any]:
    scale = re.search(r",\s*(\d{1,2})\b", declared)
    return {
        "name": name,
        "kind": next((kind for pattern, kind in _KINDS.items() if re.search(pattern, declared)), "any"),
        "scale": int(scale[1]) if scale else 0,
        "primary_key": key > 0,
        "target": targets.get(name.lower()),
    }
