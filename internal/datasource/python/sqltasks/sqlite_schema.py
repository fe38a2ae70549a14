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
# An INTEGER PRIMARY KEY is the row's id, which can't be NULL.
_COLUMNS = """
    SELECT name, upper(type), pk, "notnull" OR pk AND upper(type) = 'INTEGER' AND max(pk) OVER () = 1
    FROM pragma_table_xinfo(?) WHERE hidden <> 1 ORDER BY cid
"""
# A foreign key may leave out its columns, and need not spell names as they were declared.
_KEYS = """
    SELECT k.id, k."from", t.name, c.name
    FROM pragma_foreign_key_list(?) k
    JOIN sqlite_master t ON t.name = k."table" COLLATE NOCASE AND t.type = 'table'
    LEFT JOIN pragma_table_xinfo(t.name) c
      ON c.name = k."to" COLLATE NOCASE OR k."to" IS NULL AND c.pk = k.seq + 1
    ORDER BY k.id, k.seq
"""
_HAS_COLLATIONS = "SELECT 1 FROM sqlite_master WHERE sql LIKE '%COLLATE%' LIMIT 1"


def quote(name: str) -> str:
    """In double quotes, the name of a column that has been dropped would be taken for a string."""
    return "`" + name.replace("`", "``") + "`"


def list_tables(database: sqlite3.Connection) -> list[dict[str, Any]]:
    tables = []
    has_collations = database.execute(_HAS_COLLATIONS).fetchall()
    for name, derived in database.execute(_TABLES).fetchall():
        try:
            columns = [_column(*row) for row in database.execute(_COLUMNS, [name])]
            keys = _keys(database, name)
        except sqlite3.OperationalError:  # a view of a dropped table, or a table of an extension
            if derived:
                continue
            raise
        for column in columns if has_collations else ():
            column["collation"] = _collation(database, name, column["name"])
        tables.append({"name": name, "derived": bool(derived), "columns": columns, "keys": keys})
    return tables


def _column(name: str, declared: str, key: int, not_null: int) -> dict[str, Any]:
    scale = re.search(r",\s*(\d{1,2})\b", declared)
    return {
        "name": name,
        "kind": next((kind for pattern, kind in _KINDS.items() if re.search(pattern, declared)), "any"),
        "scale": int(scale[1]) if scale else 0,
        "primary_key": key > 0,
        "not_null": bool(not_null),
    }


def _keys(database: sqlite3.Connection, table: str) -> list[dict[str, Any]]:
    keys: dict[int, dict[str, Any]] = {}
    for number, column, parent, target in database.execute(_KEYS, [table]):
        key = keys.setdefault(number, {"parent": parent, "columns": [], "targets": []})
        key["columns"].append(column)
        key["targets"].append(target or "rowid")  # what a key to a table with no primary key can only mean
    return list(keys.values())


def _collation(database: sqlite3.Connection, table: str, column: str) -> str:
    """No pragma tells a collation, but a compound query takes that of its first part."""
    values = f"SELECT {quote(column)} AS x FROM {quote(table)} WHERE 0 UNION ALL SELECT 'a'"
    try:
        folds, pads = database.execute(f"SELECT x = 'A', x = 'a ' FROM ({values} LIMIT 1)").fetchone()
    except sqlite3.OperationalError:  # one that an application supplies
        return ""
    return "NOCASE" if folds else "RTRIM" if pads else ""
