"""Loads a snapshot. The package's docstring has the format."""

import gc
import importlib
import io
import json
import linecache
import sys
import weakref
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from glovebox import source
from glovebox.host import Host
from glovebox.state import listing, options, save
from glovebox.state.pickling import Unpickler

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_FAILED = object()


class _Part(io.RawIOBase):
    """One part, fetched from the server a piece at a time."""

    def __init__(self, host: Host, number: int, size: int) -> None:
        self._host, self._number, self._size = host, number, size
        self._fetched = 0
        self._piece = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if not self._piece and self._fetched < self._size:
            request = {"type": "load_part", "name": str(self._number), "offset": self._fetched}
            self._piece = memoryview(self._host.call(request)[1])
            self._fetched += len(self._piece)
        target = memoryview(buffer).cast("B")
        count = min(len(target), len(self._piece))
        target[:count], self._piece = self._piece[:count], self._piece[count:]
        return count


class _Snapshot:
    def __init__(self, host: Host, sizes: list[int], skip: set[str]) -> None:
        self._host, self._sizes, self._skip = host, sizes, skip

    def _open(self, number: int) -> io.BufferedReader:
        return io.BufferedReader(_Part(self._host, number, self._sizes[number]), 64 << 10)

    def read(self, number: int) -> bytearray:
        content = bytearray(self._sizes[number])
        self._open(number).readinto(content)
        return content

    def unpickle(self, label: str, numbers: list[int]) -> Any:
        """Return _FAILED if this version can't load it, or if it killed an earlier attempt."""
        if label in self._skip:
            return _FAILED
        self._host.send({"type": "working", "name": label})
        try:
            return Unpickler(self._open(numbers[0]), buffers=map(self.read, numbers[1:])).load()
        except (Exception, SystemExit):
            return _FAILED


def load(host: Host, namespace: dict[str, Any], sizes: list[int], skip: set[str]) -> dict[str, list[str]]:
    """Replace the variables with a snapshot's, and say which are not as they were saved."""
    snapshot = _Snapshot(host, sizes, skip)
    index = json.loads(snapshot.read(len(sizes) - 1))
    kept = [
        name for name in index["lost"] if name in namespace and save.unsaved.get(name) == id(namespace[name])
    ]
    if save.DUCKDB_TABLES in index["lost"] and save.has_duckdb_tables():
        kept.append(save.DUCKDB_TABLES)
    # A TemporaryDirectory that goes would delete the files that have just been put back.
    for finalizer in list(weakref.finalize._registry):  # type: ignore[attr-defined]
        if (found := finalizer.peek()) and type(found[0]).__module__ == "tempfile":
            finalizer.detach()
    for name in listing.variables(namespace).keys() - kept:
        del namespace[name]
    gc.collect()  # the new values may need the room
    importlib.invalidate_caches()  # the files have changed too

    with suppress(Exception):  # without them, only tracebacks are the poorer
        source.cells.update(json.loads(snapshot.read(index["cells"])))
    for name, lines in source.cells.items():
        linecache.cache[name] = (0, None, lines, name)
    lost = [name for name in index["lost"] if name not in kept] + _load_options(snapshot, index["options"])
    for name in index["imports"]:
        with suppress(Exception):  # the code that needs it will say so
            importlib.import_module(name)

    lost += _load_variables(snapshot, index, namespace)
    if helpers := sys.modules.get("matplotlib._pylab_helpers"):
        helpers.Gcf.destroy_all()  # each call starts with no current figure
    return {"lost": lost, "kept": kept}


def _load_variables(snapshot: _Snapshot, index: dict[str, Any], namespace: dict[str, Any]) -> list[str]:
    def load_each(pickles: dict[str, list[int]]) -> dict[str, list[int]]:
        """Return those that fail. A group's label is its names."""
        failed = {}
        for label, numbers in pickles.items():
            if (value := snapshot.unpickle(label, numbers)) is _FAILED:
                failed[label] = numbers
            else:
                namespace.update(
                    zip(groups[label], value, strict=True) if label in groups else {label: value}
                )
        return failed

    alone, groups = index["variables"], {", ".join(names): names for names, _ in index["groups"]}
    grouped = {name for names in groups.values() for name in names}
    failed = load_each(
        {name: numbers for name, numbers in alone.items() if name not in grouped}
        | {", ".join(names): numbers for names, numbers in index["groups"]}
    )
    # Loading can call the user's code, which may need another variable.
    load_each({name: alone[name] for label in failed for name in groups.get(label, ())})
    failed = load_each(failed)
    namespace.update({name: namespace.pop(name) for name in alone if name in namespace})  # in their old order
    unshared = [label for label in failed if label in groups and all(n in namespace for n in groups[label])]
    return [name for name in alone if name not in namespace] + [f"the link between {x}" for x in unshared]


def _load_options(snapshot: _Snapshot, saved: list[tuple[str, list[int]]]) -> list[str]:
    options.reset()
    lost = []
    for label, numbers in saved:
        try:
            options.apply(snapshot.unpickle(label, numbers))
        except Exception:
            lost.append(label)
    return lost
