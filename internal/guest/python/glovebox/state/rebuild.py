"""What a snapshot's pickles call. Stored snapshots name these functions, so they never change."""

import functools
import importlib
import io
import marshal
import pickle
import types
from collections.abc import Callable, Iterator
from importlib.util import MAGIC_NUMBER
from typing import Any

from glovebox import source

# The session's globals. A restored function must see these, and not a copy.
namespace: dict[str, Any] = {}


def function(code: types.CodeType, closure: tuple[types.CellType, ...] | None) -> types.FunctionType:
    """Make a function of the session's."""
    return types.FunctionType(code, namespace, None, None, closure)


def set_attributes(target: object, attributes: dict[str, Any]) -> None:
    """Finish an object. This comes apart from making it, since its attributes may lead back to it."""
    for name, value in attributes.items():
        setattr(target, name, value)


def cell() -> types.CellType:
    """Make a variable that closures share."""
    return types.CellType()


def code(magic: bytes, data: bytes, file: str, place: tuple[Any, ...], names: tuple[str, ...]) -> Any:
    """Load bytecode. If another version of Python wrote it, compile its cell again."""
    if magic == MAGIC_NUMBER:
        return marshal.loads(data)
    found = [c for c in _code_of_cell(file, "".join(source.cells[file])) if place_of(c) == place]
    if len(found) > 1:  # lambdas on one line
        found = [c for c in found if c.co_names == names]
    (only,) = found
    return only


def place_of(code: types.CodeType) -> tuple[Any, ...]:
    """Return what tells code from the rest of its cell, in any version of Python."""
    return code.co_qualname, code.co_firstlineno, code.co_freevars


@functools.lru_cache(1)
def _code_of_cell(file: str, text: str) -> list[types.CodeType]:
    def walk(code: types.CodeType) -> Iterator[types.CodeType]:
        for constant in code.co_consts:
            if isinstance(constant, types.CodeType):
                yield constant
                yield from walk(constant)

    return list(walk(source.compile_cell(text, file, keep_result=False)))


def cached(wrapped: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    """Make a function that had functools.lru_cache or cache, with its cache empty."""
    return functools.lru_cache(**parameters)(wrapped)


def module(name: str) -> types.ModuleType:
    """Import a module."""
    return importlib.import_module(name)


def closed_file(name: object) -> io.StringIO:
    """Stand in for a file that is closed, as `with open(…) as f` leaves behind."""
    file = io.StringIO()
    vars(file)["name"] = name
    file.close()
    return file


def apart(data: bytes, buffers: tuple[Any, ...]) -> Any:
    """Load an object that was pickled by itself."""
    table = pickle.loads(data, buffers=buffers)
    return table.copy(deep=True) if _has_an_array_twice(table) else table


def _has_an_array_twice(table: Any) -> bool:
    """After df["b"] = df["a"] both columns can be one array, and only pandas' memory knew to copy it."""
    try:
        arrays = [block.values for block in table._mgr.blocks] + [axis._data for axis in _flat_axes(table)]
    except AttributeError:  # an index, or a pandas with other insides
        return hasattr(table, "axes")
    inner = (
        getattr(a, name, None)
        for a in arrays
        for name in ("_data", "_mask", "_ndarray")
        if hasattr(a, "isna")
    )
    ids = [id(array) for array in [*arrays, *inner] if array is not None]
    return len(set(ids)) < len(ids)


def _flat_axes(table: Any) -> list[Any]:
    return [axis for axis in table.axes if axis.nlevels == 1 and type(axis).__name__ != "RangeIndex"]


def mapped(*arguments: Any) -> Any:
    """Map a file again, as a numpy.memmap."""
    return module("numpy").memmap(*arguments)
