"""Writes a snapshot. The package's docstring has the format."""

import _thread
import json
import pickle
import re
import sys
from contextlib import suppress
from typing import Any

from glovebox import source
from glovebox.host import Host
from glovebox.state import listing, options
from glovebox.state.pickling import Pickler

_MESSAGE_BYTES = 4 << 20
# A buffer of this size is a part of its own, and so is stored once however much else changes.
_LARGE_BUFFER = 64 << 10
# Deep enough for a long linked list, and shallow enough for pickle not to overflow the C stack.
_RECURSION_LIMIT = 5000
DUCKDB_TABLES = "the tables of duckdb.sql"
_DOTTED_NAME = re.compile(r"\w+(?:\.\w+)+")

# Variables that this process could not save, by id. If it is asked to restore, it keeps those.
unsaved: dict[str, int] = {}


class _Parts:
    """Sends one part after another. It is the file that pickles are written to."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.last = -1
        self.unused: list[int] = []
        self._sent: dict[int, tuple[int, object]] = {}  # by an array's id: its part, and the array

    def begin(self) -> int:
        self.last += 1
        self._host.send({"type": "output", "name": str(self.last)})
        return self.last

    def write(self, data: Any) -> None:
        view = pickle.PickleBuffer(data).raw()
        for start in range(0, len(view), _MESSAGE_BYTES):
            self._host.send({"type": "output", "name": str(self.last)}, view[start : start + _MESSAGE_BYTES])

    def add(self, data: Any) -> int:
        number = self.begin()
        self.write(data)
        return number

    def pickle(self, label: str, value: Any) -> tuple[list[int], dict[int, object]]:
        """Return the parts of value, or none if it can't be pickled, and its mutable objects."""
        self._host.send({"type": "working", "name": label})
        large: list[pickle.PickleBuffer] = []

        def keep_in_band(buffer: pickle.PickleBuffer) -> bool:
            if small := buffer.raw().nbytes < _LARGE_BUFFER:
                return small
            large.append(buffer)
            return False

        first, pickler = self.begin(), Pickler(self, keep_in_band)
        own_limit = sys.getrecursionlimit()
        try:
            sys.setrecursionlimit(_RECURSION_LIMIT)
            pickler.dump(value)
        except (Exception, SystemExit):
            self.unused.append(first)
            return [], {}
        finally:
            sys.setrecursionlimit(own_limit)
        return [first, *(self._add_once(buffer, pickler.mutable) for buffer in large)], pickler.mutable

    def _add_once(self, buffer: Any, lasting: dict[int, object]) -> int:
        """Many variables can hold one large array. A temporary one is not kept for that."""
        array = buffer.raw().obj
        if id(array) not in lasting:
            return self.add(buffer)
        if id(array) not in self._sent:
            self._sent[id(array)] = self.add(buffer), array
        return self._sent[id(array)][0]


def save(host: Host, namespace: dict[str, Any], skip: set[str]) -> dict[str, Any]:
    """Send the parts of a snapshot, and say what is in it."""
    # Or what a call in function mode has defined would be saved as a name to import.
    module = sys.modules.pop(source.MODULE)
    try:
        return _save(_Parts(host), listing.variables(namespace), skip)
    finally:
        sys.modules[source.MODULE] = module


def _save(parts: _Parts, variables: dict[str, Any], skip: set[str]) -> dict[str, Any]:
    alone: dict[str, list[int]] = {}
    groups = _Groups()
    for name, value in variables.items():
        numbers, mutable = ([], {}) if name in skip else parts.pickle(name, value)
        if numbers:
            alone[name] = numbers
            groups.add(name, value, mutable)
    together = []
    for names in groups.shared():
        label = ", ".join(names)
        if label not in skip and (numbers := parts.pickle(label, [variables[name] for name in names])[0]):
            together.append((names, numbers))

    lost = [name for name in variables if name not in alone]
    unsaved.update({name: id(variables[name]) for name in lost})
    if has_duckdb_tables():
        lost.append(DUCKDB_TABLES)
    settings = []
    for change in options.changes():
        label = f"{change[0]}: {change[1]}"
        if label not in skip and (numbers := parts.pickle(label, change)[0]):
            settings.append((label, numbers))
        else:
            lost.append(label)

    cells = parts.add(json.dumps(source.cells).encode())
    index = {"format": 1, "cells": cells, "options": settings, "variables": alone, "groups": together}
    parts.add(json.dumps({**index, "imports": _submodules(), "lost": lost}).encode())
    return {"names": list(alone), "lost": lost, "unused": parts.unused, "changing": _thread._count() > 0}


def has_duckdb_tables() -> bool:
    """Report whether DuckDB's own connection, which is no variable, holds any."""
    with suppress(Exception):
        return bool(sys.modules["duckdb"].sql("show all tables").fetchall())
    return False


def _submodules() -> list[str]:
    """`import scipy.stats` binds only scipy, so the rest is looked for in the code."""
    imports = (line for lines in source.cells.values() for line in lines if "import " in line)
    return sorted({name for line in imports for name in _DOTTED_NAME.findall(line) if name in sys.modules})


class _Groups:
    """Finds the variables that share an object."""

    def __init__(self) -> None:
        self._first_user: dict[int, str] = {}  # by an object's id
        self._held: list[object] = []
        self._group: dict[str, list[str]] = {}

    def add(self, name: str, value: object, mutable: dict[int, object]) -> None:
        group = self._group[name] = [name]
        self._held.append(mutable)
        ids = (
            [*mutable, id(value)] if isinstance(value, str | bytes | tuple) and len(value) > 100 else mutable
        )
        for other in {self._first_user.setdefault(key, name) for key in ids}:
            if self._group[other] is not group:
                group += self._group[other]
                self._group.update(dict.fromkeys(group, group))

    def shared(self) -> list[list[str]]:
        return list({id(group): sorted(group) for group in self._group.values() if len(group) > 1}.values())
