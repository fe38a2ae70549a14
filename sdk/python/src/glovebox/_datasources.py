"""The server's databases, as a role sees them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from . import _json


class Role(TypedDict, total=False):
    """A role and its variables decide which tables, columns and rows exist."""

    role: str
    variables: Mapping[str, object]


@dataclass(frozen=True)
class Datasource:
    """A database, or a set of files, that this key can query."""

    name: str
    kind: Literal["files", "sqlite", "postgres", "mysql"]
    description: str
    needs_role: bool


@dataclass(frozen=True)
class TableColumn:
    """A column of a table. Only `Client.table` gives its samples, range and missing values."""

    name: str
    type: str
    description: str
    primary_key: bool
    references: str | None
    samples: list[str]
    range: list[str]
    missing: int | None


@dataclass(frozen=True)
class Table:
    """A table of a datasource. It is `filtered` if the role sees only some of its rows."""

    name: str
    description: str
    rows: int | None
    filtered: bool
    columns: list[TableColumn]


@dataclass(frozen=True)
class Catalogue:
    """A datasource's tables, and the SQL that it takes."""

    dialect: Literal["DuckDB", "PostgreSQL", "MySQL"]
    tables: list[Table]


@dataclass(frozen=True)
class Match:
    """A table that a search found, with the columns that matched."""

    table: str
    description: str
    score: float
    columns: list[TableColumn]


def role_parameters(options: Mapping[str, Any]) -> dict[str, object]:
    """Return a Role as the parameters of a query."""
    if unknown := options.keys() - Role.__annotations__.keys():
        raise TypeError(f"there is no option {min(unknown)}")
    variables = json.loads(_json.dumps(options.get("variables") or {}))
    pairs = [f"{name}={_variable(value)}" for name, value in variables.items() if value is not None]
    return {"role": options.get("role"), "var": pairs or None}


def _variable(value: object) -> str:
    # The server reads text that looks like a list as a list, which would widen the role.
    if isinstance(value, str):
        return json.dumps([value]) if value.startswith("[") else value
    if isinstance(value, list):  # and it would round a list's large numbers
        return json.dumps([str(item) if type(item) is int else item for item in value])
    return json.dumps(value)
