"""What an interpreter does on its way out, done while the process stays."""

import atexit
import gc
import io
import sys
from collections.abc import Iterable
from contextlib import suppress
from types import ModuleType
from typing import Any

_PLAIN_FILES = (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)
_ARCHIVES = (("gzip", "GzipFile"), ("bz2", "BZ2File"), ("lzma", "LZMAFile"), ("zipfile", "ZipFile"))
_RACES_FORGIVEN = 8


def wind_down(*, wait_for_threads: bool) -> None:
    """Wait for threads, call exit handlers, and complete the files that were left open."""
    threading = sys.modules.get("threading")
    if threading and wait_for_threads:
        _join_threads(threading)
    atexit._run_exitfuncs()
    complete_files()


def _join_threads(threading: ModuleType) -> None:
    # CPython wakes each process pool through a pipe, without the pool's lock. A pool that is just
    # ending may close the pipe under it. That is no fault of the code, and can't happen twice to a pool.
    for _ in range(_RACES_FORGIVEN):
        with suppress(OSError, TypeError):
            threading._shutdown()
            return
    threading._shutdown()


def complete_files() -> None:
    """Flush every open file, and close those that need an ending, such as archives."""
    archives = {getattr(sys.modules.get(module), name, None) for module, name in _ARCHIVES}
    kinds = archives.union(_PLAIN_FILES)
    # The template's objects are frozen, so this sees only what the run has made.
    files = [item for item in gc.get_objects() if type(item) in kinds]
    flush_files(files)
    for file in files:
        if type(file) in archives:
            with suppress(OSError, ValueError):
                file.close()
    flush_files(files)


def flush_files(candidates: Iterable[Any]) -> None:
    """Flush those of the candidates that are files open for writing."""
    for file in candidates:
        if type(file) in _PLAIN_FILES:
            with suppress(OSError, ValueError):
                file.flush()
