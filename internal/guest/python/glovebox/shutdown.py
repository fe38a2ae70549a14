"""What an interpreter does on its way out, done while the process stays."""

import _io
import atexit
import gc
import io
import sys
from collections.abc import Iterable
from contextlib import suppress

_PLAIN_FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)


def wind_down(*, wait_for_threads: bool) -> None:
    """Wait for threads, call exit handlers, and complete the files that were left open."""
    threading = sys.modules.get("threading")
    if threading and wait_for_threads:
        threading._shutdown()
    atexit._run_exitfuncs()
    complete_files()


def complete_files() -> None:
    """Flush every open file, and close those that need an ending, such as archives."""
    archives = tuple(
        getattr(sys.modules[module], name)
        for module, name in (
            ("gzip", "GzipFile"),
            ("bz2", "BZ2File"),
            ("lzma", "LZMAFile"),
            ("zipfile", "ZipFile"),
        )
        if hasattr(sys.modules.get(module), name)
    )
    kinds = (_io._IOBase, *archives)
    # The template's objects are frozen, so this sees only what the run has made.
    files = [item for item in gc.get_objects() if issubclass(type(item), kinds)]
    flush_files(files)
    for file in files:
        if isinstance(file, archives):
            with suppress(OSError, ValueError):
                file.close()
    flush_files(files)


def flush_files(candidates: Iterable[object]) -> None:
    """Flush those of the candidates that are files open for writing."""
    for file in candidates:
        if type(file) in _PLAIN_FILES and isinstance(file, _PLAIN_FILES):
            with suppress(OSError, ValueError):
                file.flush()
