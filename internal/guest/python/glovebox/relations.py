"""Gives DuckDB's relations the fetchone() and fetchmany() that version 2 removed, and models still write."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

_BATCH_ROWS = 2048

Row = tuple[object, ...]

_unread: WeakKeyDictionary[Any, Iterator[Row]] = WeakKeyDictionary()  # by relation


def adapt(duckdb: Any) -> None:
    """Have each fetch go on from where the relation's last one ended, as in version 1."""
    relation = duckdb.DuckDBPyRelation
    if hasattr(relation, "fetchone"):  # Pyodide has a version of its own
        return
    fetch_anew = relation.fetchall

    def fetchmany(self: Any, size: int = 1) -> list[Row]:
        if self not in _unread:
            _unread[self] = _rows(self._submit())
        return list(itertools.islice(_unread[self], size))

    def fetchone(self: Any) -> Row | None:
        return next(iter(fetchmany(self)), None)

    @functools.wraps(fetch_anew)
    def fetchall(self: Any) -> list[Row]:
        return list(_unread.pop(self) if self in _unread else fetch_anew(self))

    relation.fetchone, relation.fetchmany, relation.fetchall = fetchone, fetchmany, fetchall


def _rows(result: Any) -> Iterator[Row]:
    """Do what iter_rows does, but without holding the relation, which would then never be freed."""
    while rows := result.fetchmany(_BATCH_ROWS):
        yield from rows
