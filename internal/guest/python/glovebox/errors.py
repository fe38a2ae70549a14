"""Turns an exception into the error of a done message."""

import itertools
import linecache
import os
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from glovebox import source
from glovebox.host import Header

if TYPE_CHECKING:
    from traceback import FrameSummary, TracebackException

_RUNNER = os.path.dirname(__file__) + "/"
# In characters, which take up to four bytes of the protocol's 64 KiB.
_MESSAGE_LIMIT = 8000
_NOTEBOOK_MESSAGE_LIMIT = 400_000  # frameworks pass values out in an exception, and a header takes 1 MiB
_TRACEBACK_LIMIT = 14_000
_LINE_LIMIT = 1000
_LIBRARY_FRAMES = 3  # in a row, that are shown whole
_LEFT_OUT = "<left out>"  # the file of a frame that stands for as many as its line number says


def is_clean_exit(error: BaseException) -> bool:
    """Report whether the error is exit() or exit(0)."""
    return isinstance(error, SystemExit) and (
        error.code is None or (isinstance(error.code, int) and error.code == 0)
    )


def report(error: BaseException, request: Header, namespace: dict[str, Any]) -> Header:
    """Return the done message for a run that ended with the error."""
    details: Header = {"name": type(error).__name__[:200], "message": _clip(_message(error), _MESSAGE_LIMIT)}
    details["traceback"] = f"{details['name']}: {details['message']}\n"
    if request.get("notebook") and (whole := _message(error)).isascii() and whole.isprintable():
        details["message"] = _clip(whole, _NOTEBOOK_MESSAGE_LIMIT)
    with suppress(Exception):  # no memory, or the code broke a module: the name must still arrive
        _explain(details, error, request, namespace)
    exit_code = error.code & 0xFF if isinstance(error, SystemExit) and isinstance(error.code, int) else 1
    return {
        "type": "done",
        "error": details,
        "exit_code": exit_code or 1,
        "out_of_memory": isinstance(error, MemoryError),
    }


def _explain(details: Header, error: BaseException, request: Header, namespace: dict[str, Any]) -> None:
    import re
    from traceback import TracebackException

    from glovebox import denials, hints

    for name, lines in source.cells.items():  # the code may have cleared the cache
        linecache.cache[name] = (0, None, lines, name)
    summary = TracebackException.from_exception(error)
    _hide_runner(summary)
    text = re.sub(
        f'File "{_LEFT_OUT}", line (\\d+), in ',
        r"[\1 frames in libraries left out]",
        "".join(summary.format()),
    )
    text = "\n".join(_clip(line, _LINE_LIMIT) for line in text.split("\n"))
    details["traceback"] = _clip(text, _TRACEBACK_LIMIT)

    line = _line(error, summary)
    main = getattr(namespace.get("main"), "__code__", None)
    if line is None and request["mode"] == "function" and isinstance(error, TypeError) and main:
        line = main.co_firstlineno  # its arguments or its result didn't fit
    if line:
        details["line"] = line

    if denial := denials.recognise(error, request):
        details["denied"], hint = denial
    else:
        hint = hints.suggest(error)
    if hint:
        details["hint"] = hint
        details["traceback"] += f"Hint: {hint}\n"


def _message(error: BaseException) -> str:
    if isinstance(error, SystemExit) and isinstance(error.code, int):
        return f"the code exited with status {error.code}"
    try:
        return str(error)
    except Exception:
        return "<exception str() failed>"


def _line(error: BaseException, summary: "TracebackException") -> int | None:
    if isinstance(error, SyntaxError) and error.filename in source.cells:
        return error.lineno
    lines = [frame.lineno for frame in summary.stack if frame.filename in source.cells]
    return lines[-1] if lines else None


def _hide_runner(summary: "TracebackException") -> None:
    """Drop the runner's frames, and the event loop's above the user's first."""
    frames = [frame for frame in summary.stack if not _is_machinery(frame)]
    first = next((i for i, frame in enumerate(frames) if frame.filename in source.cells), 0)
    summary.stack[:] = _trim_libraries(frames[first:])
    for related in summary.__cause__, summary.__context__, *(summary.exceptions or ()):
        if related is not None:
            _hide_runner(related)


def _trim_libraries(frames: "list[FrameSummary]") -> "list[FrameSummary]":
    """Of each long stretch in libraries, keep the frame that was called and the one that it ended in."""
    from traceback import FrameSummary

    kept: list[FrameSummary] = []
    for is_users, group in itertools.groupby(frames, lambda frame: source.is_users_file(frame.filename)):
        stretch = list(group)
        if not is_users and len(stretch) > _LIBRARY_FRAMES:
            stretch[1:-1] = [FrameSummary(_LEFT_OUT, len(stretch) - 2, "", line="")]
        kept += stretch
    return kept


def _is_machinery(frame: "FrameSummary") -> bool:
    return frame.filename.startswith((_RUNNER, "<frozen importlib"))


def _clip(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]} [{len(text) - limit} characters left out] {text[-limit // 2 :]}"
