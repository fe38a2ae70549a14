"""How a session's objects are pickled, where cloudpickle's way would not do."""

import functools
import io
import marshal
import pickle
import sys
import types
from collections.abc import Callable
from importlib.util import MAGIC_NUMBER
from typing import Any

from glovebox.state import rebuild

try:
    from cloudpickle import Pickler as _Base
except ImportError:  # Pyodide has none, so the classes that its code defines are lost
    from pickle import Pickler as _Base

_CachedFunction = type(functools.cache(len))
_FUNCTION_ATTRIBUTES = [
    f"__{name}__"
    for name in ["name", "qualname", "module", "doc", "defaults", "kwdefaults", "annotations", "dict"]
]
_FILES = (io.TextIOWrapper, io.BufferedReader, io.BufferedWriter, io.BufferedRandom, io.FileIO)
# Nobody can tell whether two variables share one of these.
_IMMUTABLE = frozenset({int, float, bool, str, bytes, tuple, type(None), pickle.PickleBuffer})
# Libraries' own objects, whose state is saved with the options. After `from random import choice`,
# a copy of the generator would be deaf to random.seed.
_LIBRARIES_OWN = (
    ("os", "environ"),
    ("random", "_inst"),
    ("numpy.random.mtrand", "_rand"),
    ("matplotlib", "rcParams"),
)

OutOfBand = Callable[[pickle.PickleBuffer], bool]


class _Pickler(_Base):  # type: ignore[misc]
    def __init__(self, file: Any, buffer_callback: OutOfBand | None) -> None:
        super().__init__(file, protocol=5, buffer_callback=buffer_callback)
        self._references = _references()

    def reducer_override(self, obj: Any) -> Any:
        if id(obj) in self._references:
            return self._references[id(obj)][1]
        kind = type(obj)
        if kind is types.FunctionType and obj.__globals__ is rebuild.namespace:
            attributes = {name: getattr(obj, name) for name in _FUNCTION_ATTRIBUTES}
            return _with_attributes(rebuild.function, (obj.__code__, obj.__closure__), attributes)
        if kind is types.CellType:
            try:
                return _with_attributes(rebuild.cell, (), {"cell_contents": obj.cell_contents})
            except ValueError:  # it is empty
                return rebuild.cell, ()
        if kind is types.CodeType:
            where = obj.co_filename, rebuild.place_of(obj), obj.co_names
            return rebuild.code, (MAGIC_NUMBER, marshal.dumps(obj), *where)
        if kind is _CachedFunction and getattr(obj.__wrapped__, "__globals__", None) is rebuild.namespace:
            return rebuild.cached, (obj.__wrapped__, obj.cache_parameters())
        if isinstance(obj, types.ModuleType) and sys.modules.get(obj.__name__) is obj:
            return rebuild.module, (obj.__name__,)
        if kind in _FILES or (kind is io.StringIO and obj.closed):
            if not obj.closed:  # cloudpickle would pass a copy of its text off as the file
                raise pickle.PicklingError("the file is open")
            return rebuild.closed_file, (getattr(obj, "name", None),)
        if kind.__module__ == "dataclasses":  # it tells its markers by their identity
            for name in "MISSING", "KW_ONLY", "_HAS_DEFAULT_FACTORY":
                if obj is getattr(sys.modules["dataclasses"], name, None):
                    return getattr, (sys.modules["dataclasses"], name)
        if kind is getattr(sys.modules.get("numpy"), "memmap", None) and obj.mode in ("r+", "w+"):
            return _map_again(obj)
        inherited = getattr(super(), "reducer_override", None)
        return inherited(obj) if inherited else NotImplemented


def _references() -> dict[int, tuple[object, Any]]:
    """Return each library's own object by its id, with how a pickle is to find it again."""
    found: list[tuple[object, Any]] = [
        (own, (getattr, (sys.modules[module], name)))
        for module, name in _LIBRARIES_OWN
        if (own := getattr(sys.modules.get(module), name, None)) is not None
    ]
    if getcontext := getattr(sys.modules.get("decimal"), "getcontext", None):
        found.append((getcontext(), (getcontext, ())))
    return {id(entry[0]): entry for entry in found}


def _map_again(array: Any) -> Any:
    """As a copy, it would no longer write to its file."""
    if not array.filename or not isinstance(array.base, sys.modules["mmap"].mmap):
        raise pickle.PicklingError("it is a part of a mapped file")
    order = "C" if array.flags.c_contiguous else "F"
    return rebuild.mapped, (array.filename, array.dtype, "r+", array.offset, array.shape, order)


def _with_attributes(make: Callable[..., Any], arguments: tuple[Any, ...], attributes: dict[str, Any]) -> Any:
    return make, arguments, attributes, None, None, rebuild.set_attributes


class Pickler(_Pickler):
    """Also notes the objects that it meets which could be changed, in `mutable`."""

    def __init__(self, file: Any, buffer_callback: OutOfBand | None) -> None:
        super().__init__(file, buffer_callback)
        self.mutable: dict[int, object] = {}  # holding them keeps their ids from being used again
        pandas = sys.modules.get("pandas")
        self._tables = (pandas.DataFrame, pandas.Series, pandas.Index) if pandas else ()

    def persistent_id(self, obj: Any) -> str | None:
        """Name the session's globals, which are not to be copied."""
        if type(obj) in _IMMUTABLE:
            return None
        if obj is rebuild.namespace:
            return "globals"
        if _can_change(obj):
            self.mutable[id(obj)] = obj
        return None

    def reducer_override(self, obj: Any) -> Any:
        """Pickle each of pandas' objects by itself.

        They share arrays until one of them is written to, and keep count of that outside the
        pickle. Loaded together they would still share, and a write to one would change the other.
        """
        if not isinstance(obj, self._tables):
            return super().reducer_override(obj)
        file = io.BytesIO()
        buffers: list[pickle.PickleBuffer] = []
        _Pickler(file, buffers.append).dump(obj)  # type: ignore[arg-type]
        return rebuild.apart, (pickle.PickleBuffer(file.getbuffer()), tuple(buffers))


def _can_change(obj: Any) -> bool:
    if isinstance(obj, types.FunctionType):
        return obj.__globals__ is rebuild.namespace
    if isinstance(obj, type | types.ModuleType):  # each is loaded as one object, whatever refers to it
        return False
    # What is hashed by its value doesn't change.
    hashing: object = type(obj).__hash__
    return hashing is None or hashing is object.__hash__


class Unpickler(pickle.Unpickler):
    """Loads what Pickler wrote."""

    def persistent_load(self, _name: Any) -> Any:
        """Return the one object that has a persistent id."""
        return rebuild.namespace
