"""The standard streams. Output holds nothing back, so a killed process loses none."""

import builtins
import functools
import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_builtin_print = print
_streams: dict[str, io.TextIOWrapper] = {}
_has_input = False
_is_silenced: Callable[[], bool] | None = None
_wait_for_server: Callable[[], None] | None = None
# The stream that was last written to, or the channel.
_last_used: object = None


def install() -> None:
    """Replace the interpreter's streams, and print."""
    restore()
    builtins.print = _print


def restore() -> None:
    """Undo what a cell did to the streams, so that the next one can be heard."""
    for name, fd in ("stdout", 1), ("stderr", 2):
        # Dropping a wrapper that the code made closes the stream beneath it, so drop it first.
        setattr(sys, name, _streams.get(name))
        if not _is_open(_streams.get(name)):
            with suppress(OSError):  # the code closed the descriptor itself
                _streams[name] = _open(name, fd)
                setattr(sys, name, _streams[name])
                setattr(sys, f"__{name}__", _streams[name])


def open_stdin(path: str | None) -> None:
    """Make that file standard input, for child processes too. With none, it is empty."""
    global _has_input
    if not (path or _has_input):
        return
    _has_input = bool(path)
    if fd := os.open(path or os.devnull, os.O_RDONLY):
        os.dup2(fd, 0)
        os.close(fd)
    stream = open(0, encoding="utf-8", errors="surrogateescape", closefd=False)  # noqa: SIM115
    vars(sys).update(stdin=stream, __stdin__=stream)


def silence(is_silenced: Callable[[], bool]) -> None:
    """From now on, drop the text of a writer for whom is_silenced() is true."""
    global _is_silenced
    _is_silenced = is_silenced
    _intercept_writes()


def keep_order(wait_for_server: Callable[[], None] | None) -> None:
    """Call that before text that goes another way than what came before it, and so could overtake it."""
    global _wait_for_server, _last_used
    _wait_for_server, _last_used = wait_for_server, None
    if wait_for_server:
        _intercept_writes()


def note_use(way: object) -> None:
    """Note that something has been sent by another way than the streams."""
    global _last_used
    _last_used = way


def _intercept_writes() -> None:
    for stream in _streams.values():
        vars(stream)["write"] = functools.partial(_write, stream)


def _write(stream: io.TextIOWrapper, text: str) -> int:
    global _last_used
    if _is_silenced and _is_silenced():
        return len(text)
    earlier, _last_used = _last_used, stream
    if _wait_for_server and earlier is not None and earlier is not stream:
        _wait_for_server()
    return io.TextIOWrapper.write(stream, text)


def flush() -> None:
    """Flush whatever the code has put in the streams' place."""
    for stream in sys.stdout, sys.stderr, *_streams.values():
        try:  # noqa: SIM105 (suppress() is slow for the path of every run)
            stream.flush()
        except Exception:  # closed, or no stream at all
            pass


def _is_open(stream: io.TextIOWrapper | None) -> bool:
    try:
        return stream is not None and not stream.closed
    except ValueError:  # detached
        return False


def _open(name: str, fd: int) -> io.TextIOWrapper:
    raw = io.FileIO(fd, "w", closefd=False)
    raw.name = f"<{name}>"
    return io.TextIOWrapper(raw, "utf-8", "backslashreplace", newline="\n", write_through=True)


@functools.wraps(print)
def _print(*values: object, file: Any = None, flush: bool = False, **options: Any) -> None:
    # On an unbuffered stream the built-in makes a system call for each value and separator,
    # which is slow, and lets threads and processes cut into each other's lines.
    stream = sys.stdout if file is None else file
    if type(stream) is not io.TextIOWrapper or not stream.write_through:
        _builtin_print(*values, file=file, flush=flush, **options)
        return
    line = io.StringIO()
    try:
        _builtin_print(*values, file=line, **options)
    finally:
        stream.write(line.getvalue())
    if flush:
        stream.flush()
