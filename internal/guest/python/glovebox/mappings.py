"""Files that a session's code maps to write. Such a write changes none of a file's times, by which
the server tells what to save or put back, so they are changed here.
"""

import os
import weakref
from contextlib import suppress
from typing import Any

_open: "weakref.WeakKeyDictionary[Any, str]" = weakref.WeakKeyDictionary()


def adapt(module: Any) -> None:
    """Have the module mmap note the mappings that can write to a file."""

    class mmap(module.mmap):  # type: ignore[misc]
        def __init__(self, fileno: int, *_args: Any, **options: Any) -> None:
            if fileno >= 0 and not memoryview(self).readonly and options.get("access") != module.ACCESS_COPY:
                _open[self] = os.readlink(f"/proc/self/fd/{fileno}")
                mark_changed()

    mmap.__module__, mmap.__qualname__ = "mmap", "mmap"
    module.mmap = mmap


def any_open() -> bool:
    """Report whether a file can be changed through a mapping."""
    return any(not mapping.closed for mapping in _open)


def mark_changed() -> None:
    """Give each mapped file a new ctime."""
    for mapping, path in list(_open.items()):
        with suppress(OSError):
            if not mapping.closed:
                os.chmod(path, os.stat(path).st_mode)
