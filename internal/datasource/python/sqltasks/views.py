"""Puts copies before a model's SQL, with columns that compare and sort as their source's do."""

import re

from glovebox.task import Task
from sqltasks import duck
from sqltasks.fields import Field, Table, enum_type, literal, quote
from sqltasks.rewrite import Query

_SQL_TYPES = {
    "integer": "BIGINT",
    "float": "DOUBLE",
    "decimal": "DECIMAL(38, 0)",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "datetime with time zone": "TIMESTAMPTZ",
    "time": "TIME",
    "duration": "INTERVAL",
    "binary": "BLOB",
}


def sql_type(field: Field) -> str:
    """Return the type that a column has if its values are as declared."""
    if field.get("ranked"):
        return enum_type(field)
    if field["kind"] == "list":
        return _SQL_TYPES.get(field["element"], "VARCHAR") + "[]"
    if field["kind"] == "decimal" and 0 < field.get("scale", 0) <= 38:
        return f"DECIMAL(38, {field['scale']})"
    if field.get("unsigned"):
        return "UBIGINT"
    return "FLOAT" if field.get("single") else _SQL_TYPES.get(field["kind"], "VARCHAR")


class Views:
    """Adds tables to a database, for one query."""

    def __init__(self, database: duck.Database, task: Task, query: Query, tables: list[Table], locale: str):
        self._database, self._task, self._query, self._locale = database, task, query, locale
        self._keep_accents = any(map(self._has_distinct_letters, tables))
        if locale:
            database.execute(f"SET default_collation = {literal(self._collation_for(locale))}")

    def add(self, table: Table) -> None:
        """Add a view. What wasn't copied can be listed but not read, since NULLs would give false totals."""
        failure = f"error({literal(table.get('failure', ''))})"
        if "input" not in table:  # DuckDB would see that no NULL passes a filter, and never reach the WHERE
            columns = ", ".join(f"{_typed(failure, f)} AS {quote(f['name'])}" for f in table["fields"])
            self._database.execute(f"CREATE VIEW {quote(table['name'])} AS SELECT {columns} WHERE {failure}")
            return
        path = self._task.input(table["input"])
        if table.get("parquet"):
            stored = self._database.sql(f"FROM read_parquet({literal(path)})")
        else:
            stored = self._database.from_arrow(duck.read_arrow(path))
        if "copied" in table:
            types = [column_type.id for column_type in stored.types]
            places = {name: (f"#{i + 1}", types[i]) for i, name in enumerate(table["copied"])}
            values = (
                (self._value(f, *places[f["name"]]) if f["name"] in places else _typed(failure, f), f["name"])
                for f in table["fields"]
            )
            stored = stored.project(", ".join(f"{value} AS {quote(name)}" for value, name in values))
        stored.create_view(table["name"], replace=False)

    def _value(self, field: Field, column: str, stored_as: str) -> str:
        if stored_as == "struct" and field["kind"] in ("duration", "time"):  # Parquet has no such interval
            return " + ".join(f"to_{unit}(({column}).{unit})" for unit in ("months", "days", "microseconds"))
        if field.get("ranked") or field.get("unsigned"):
            return _typed(column, field)
        if stored_as != "varchar":
            return column
        if field.get("pad") and self._query.compares(field["name"]):  # DuckDB has no collation for this
            column = f"rtrim({column}, ' ')"
        fold, locale = field.get("fold", ""), field.get("locale", "")
        parts = ["nocase" if fold and self._keep_accents else fold]
        if locale != self._locale or (fold and locale):
            parts.append(self._collation_for(locale) if locale or not fold else "")
        collation = ".".join(quote(name) for part in parts for name in part.split(".") if name)
        return f"{column} COLLATE {collation}" if collation else column

    def _collation_for(self, locale: str) -> str:
        """Return DuckDB's nearest to a locale such as de_DE.UTF-8 or sv-SE."""
        if not locale:
            return "c"
        known = {name for (name,) in self._database.execute("PRAGMA collations").fetchall()}
        words = re.split(r"[-_.@]", locale.lower())
        return next((name for name in ("_".join(words[:2]), words[0]) if name in known), "en")

    def _has_distinct_letters(self, table: Table) -> bool:
        """Whether the query compares letters that its source tells apart, and that noaccent would merge."""
        for field in table["fields"]:
            name, copied = field["name"], table.get("copied", [])
            used = self._query.compares(name) or name.lower() in self._query.sql.lower()
            if "letters" in field and name in copied and used:
                letters, path = f"[{field['letters']}]", self._task.input(table["input"])
                sql = f"FROM read_parquet(?) WHERE regexp_matches(#{copied.index(name) + 1}, ?) LIMIT 1"
                if (
                    re.search(letters, self._query.sql)
                    or self._database.execute(sql, [path, letters]).fetchall()
                ):
                    return True
        return False


def _typed(value: str, field: Field) -> str:
    return value if field["kind"] == "any" else f"CAST({value} AS {sql_type(field)})"
