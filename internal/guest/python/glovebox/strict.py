"""The strict policy's messages.

The kernel does the refusing, but tersely, and os.system() doesn't even raise. An audit hook
gets there first with an error that says what to do instead. It is an OSError like the
kernel's, so a library that probes for a cache or for IPv6 carries on as it would anywhere.
"""

import errno
import io
import os
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from glovebox import hooks, source

ADVICE = {
    "file": "keep data in memory (io.StringIO, io.BytesIO) and print or return it; "
    "plt.savefig and save_dataframe still work",
    "process": "do the work in this process, with Python's libraries or threads",
    "network": "work with the data that the code was given",
    "environment": "keep the value in an ordinary variable, or pass it to the function that needs it",
}

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_DEVICES = ("/dev/null", "/dev/stdout", "/dev/stderr", "/dev/fd/")
_AF_UNIX = 1
_MAPPING_MODULES = ("os", "collections.abc", "_collections_abc")

Check = Callable[[tuple[Any, ...]], None]


def enforce() -> None:
    """Start refusing. This can't be undone."""
    # Unable to write a trial file, gettempdir() would fail for libraries that only want the name.
    hooks.after_import("tempfile", lambda tempfile: setattr(tempfile, "tempdir", "/tmp"))
    hooks.after_import("joblib", _run_jobs_in_this_process)
    hooks.after_import("xlsxwriter.workbook", _build_workbooks_in_memory)
    hooks.after_import("openpyxl", _build_sheets_in_memory)
    checks = _checks()

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in checks:
            checks[event](arguments)

    sys.addaudithook(audit)


def _run_jobs_in_this_process(joblib: Any) -> None:
    """Do what JOBLIB_MULTIPROCESSING=0 would, which comes too late for a template's joblib."""
    joblib.parallel.mp = joblib._parallel_backends.mp = None
    joblib.parallel.DEFAULT_BACKEND = "threading"


def _build_workbooks_in_memory(module: Any) -> None:
    """Even for a BytesIO, XlsxWriter would go through temporary files."""
    create = module.Workbook.__init__

    def init(self: Any, filename: object = None, options: dict[str, object] | None = None) -> None:
        create(self, filename, {**(options or {}), "in_memory": True})

    module.Workbook.__init__ = init


def _build_sheets_in_memory(_openpyxl: Any) -> None:
    """So would openpyxl, with a file for each sheet that it then copies into the archive."""
    sheets: Any = sys.modules["openpyxl.worksheet._writer"]
    sheets.create_temporary_file = io.BytesIO
    sheets.WorksheetWriter.cleanup = lambda _self: None
    writer = sys.modules["openpyxl.writer.excel"].ExcelWriter
    create = writer.__init__

    def init(self: Any, workbook: object, archive: Any) -> None:
        archive.write = lambda sheet, name: archive.writestr(name, sheet.getvalue())
        create(self, workbook, archive)

    writer.__init__ = init


def _checks() -> dict[str, Check]:
    changes = "remove rename rmdir link symlink truncate chmod chown utime"
    launches = "os.system os.exec os.fork os.forkpty os.posix_spawn os.spawn subprocess.Popen"
    lookups = "bind connect sendto getaddrinfo gethostbyname"
    return {
        "open": _open,
        "os.mkdir": _mkdir,
        "socket.__new__": _socket,
        "os.putenv": _environment,
        "os.unsetenv": _environment,
        **{f"os.{name}": _change for name in changes.split()},
        **dict.fromkeys(launches.split(), _launch),
        **{f"socket.{name}": _network for name in lookups.split()},
    }


def _refuse(denied: str, action: str) -> None:
    error = PermissionError(f"the strict policy does not allow {action}: {ADVICE[denied]}")
    error.errno = errno.EROFS if denied == "file" else errno.EPERM
    error.denied = denied  # type: ignore[attr-defined]
    raise error


def _open(arguments: tuple[Any, ...]) -> None:
    path, _mode, flags = arguments
    if flags & _WRITING and not isinstance(path, int) and not os.fsdecode(path).startswith(_DEVICES):
        _change(arguments)


def _mkdir(arguments: tuple[Any, ...]) -> None:
    if not os.path.lexists(arguments[0]):  # otherwise it is FileExistsError, which callers expect
        _change(arguments)


def _change(arguments: tuple[Any, ...]) -> None:
    _refuse("file", f"writing files ({arguments[0]!s:.200})")


def _launch(_arguments: tuple[Any, ...]) -> None:
    _refuse("process", "system commands or new processes")


def _socket(arguments: tuple[Any, ...]) -> None:
    if arguments[1] != _AF_UNIX:  # asyncio wakes itself through a socketpair
        _network(arguments)


def _network(_arguments: tuple[Any, ...]) -> None:
    _refuse("network", "network sockets, to bind or to connect")


def _environment(arguments: tuple[Any, ...]) -> None:
    """Refuse the user's own change. Libraries set variables for themselves as they load."""
    frame: FrameType | None = sys._getframe(2)
    while frame and frame.f_globals.get("__name__") in _MAPPING_MODULES:
        frame = frame.f_back
    if frame and source.is_users(frame):
        _refuse("environment", f"changing environment variables ({os.fsdecode(arguments[0]):.200})")
