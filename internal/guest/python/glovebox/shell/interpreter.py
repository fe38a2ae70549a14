"""A fork of the shell becomes the python3 that a client asked for, from its start to its exit."""

import _signal
import atexit
import builtins
import ctypes
import fcntl
import gc
import io
import linecache
import os
import runpy
import sys
import weakref
from _socket import socket
from contextlib import suppress
from importlib.machinery import BuiltinImporter, SourceFileLoader
from types import ModuleType
from typing import Any, NoReturn

from glovebox import randomness, shutdown, source
from glovebox.host import Header
from glovebox.shell import ADDRESS_VARIABLE, GUEST_DIRECTORY, remote, wire

_ALL_DESCRIPTORS = 2**31 - 1
_FLUSH_FAILED = 120  # as CPython exits
_PR_SET_PDEATHSIG, _PR_SET_NAME = 1, 15
_libc = ctypes.CDLL(None)
_prctl, _fflush = _libc.prctl, _libc.fflush


def set_process_name(name: bytes) -> None:
    """Set what ps shows and pkill matches."""
    _prctl(_PR_SET_NAME, name)


def serve(orders: socket, *, rehearse: bool) -> NoReturn:
    """Wait for a client's request, and run its program. All signals are blocked."""
    status = 1
    try:
        gc.freeze()  # what is the shell's must not be finalised here: its descriptors' numbers are reused
        _signal.set_wakeup_fd(-1)
        _prctl(_PR_SET_PDEATHSIG, _signal.SIGKILL)
        os.closerange(3, orders.fileno())
        os.closerange(orders.fileno() + 1, _ALL_DESCRIPTORS)
        if rehearse:
            run_samples("tables", "reshaping")
            gc.freeze()
            orders.send(b"\0")
        randomness.renew()
        pid, preloaded = os.getpid(), set(sys.modules) - {"__main__"}
        request, descriptors = wire.receive(orders)
        _take_over(request, descriptors)
        address = os.environ[ADDRESS_VARIABLE]
        sys.path.insert(0, request["first_path"])
        remote.connect(request["packages"])
        status = _execute(request)
        status = _finalize(preloaded) or status
        if status < 0:
            _signal.signal(-status, _signal.SIG_DFL)
            os.kill(os.getpid(), -status)
        if os.getpid() == pid:  # and not a child that the program has forked
            # The kernel takes milliseconds to free this process, which the client needn't wait for.
            os.closerange(0, _ALL_DESCRIPTORS)
            wire.send(wire.connect(address), ({"type": "exit", "pid": pid, "status": status}, b""))
    finally:
        os._exit(status)


def run_samples(*names: str) -> None:
    """Run typical work on data of its own."""
    for name in names:
        runpy.run_path(f"{GUEST_DIRECTORY}/glovebox/samples/{name}.py")


def _take_over(request: Header, descriptors: list[int]) -> None:
    """Take on all that a child of the client would have inherited. Its directory and connection come last."""
    while pending := _signal.sigpending():  # they were meant for others
        _signal.sigwait(pending)
    set_process_name(b"python3")
    os.setpgid(0, request["group"])
    client = socket(fileno=descriptors.pop())
    wire.send(client, {"pid": os.getpid()})
    client.close()
    os.umask(request["umask"])
    os.fchdir(descriptors[-1])
    _place_descriptors(dict(zip(request["descriptors"], descriptors, strict=False)))
    _open_streams()
    os.environb.clear()
    os.environb.update(request["environment"])
    if tempfile := sys.modules.get("tempfile"):
        vars(tempfile)["tempdir"] = None
    sys.argv, sys.orig_argv = request["argv"], [sys.executable, *request["command_line"]]
    _signal.signal(_signal.SIGINT, _signal.default_int_handler)
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
    for number in request["ignored"]:
        _signal.signal(number, _signal.SIG_IGN)


def _place_descriptors(wanted: dict[int, int]) -> None:
    """Give each descriptor the number that it has in the client, and close all others."""
    above = max(wanted, default=0) + 1
    spares = {number: fcntl.fcntl(fd, fcntl.F_DUPFD, above) for number, fd in wanted.items()}
    os.closerange(0, above)
    for number, spare in spares.items():
        os.dup2(spare, number)
    os.closerange(above, _ALL_DESCRIPTORS)


def _open_streams() -> None:
    for fd, name in enumerate(("stdin", "stdout", "stderr")):
        stream: Any = None
        with suppress(OSError):  # it is closed
            raw: Any = io.FileIO(fd, "w" if fd else "r", closefd=False)
            raw.name = f"<{name}>"
            errors = "backslashreplace" if name == "stderr" else "surrogateescape"
            stream = io.TextIOWrapper(
                raw if fd else io.BufferedReader(raw), "utf-8", errors, "\n", False, True
            )
            stream.mode = "w" if fd else "r"
        vars(sys).update({name: stream, f"__{name}__": stream})


def _execute(request: Header) -> int:
    """Return the exit code, or the negative of the signal to die of."""
    kind, target = request["kind"], request["target"]
    main = sys.modules["__main__"] = ModuleType("__main__")
    namespace = vars(main)
    namespace.update(__loader__=BuiltinImporter, __annotations__={}, __builtins__=builtins)
    try:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, request["blocked"])
        if kind == "-m":
            runpy._run_module_as_main(target)  # type: ignore[attr-defined]
        else:
            exec(compile(*_source(kind, target, namespace), "exec", dont_inherit=True), namespace)
    except SystemExit as leaving:
        return _exit_code(leaving)
    except BaseException as error:
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_globals is globals():
            traceback = traceback.tb_next
        try:
            sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        except SystemExit as leaving:
            return _exit_code(leaving)
        _advise(error)
        return -_signal.SIGINT if type(error) is KeyboardInterrupt else 1
    return 0


def _advise(error: BaseException) -> None:
    """Give the shell the hint that a cell would get. It is not printed, as the real interpreter has none."""
    with suppress(Exception):
        from glovebox import hints

        remote.host.send({"type": "hint", "text": hints.suggest(error)})


def _source(kind: str, target: str, namespace: dict[str, Any]) -> tuple[str | bytes, str]:
    """Return the program's text and its name."""
    if kind == "-c":
        if sys.version_info >= (3, 13):  # whose tracebacks quote it
            linecache.cache["<string>"] = (len(target), None, target.splitlines(keepends=True), "<string>")
        return target + "\n", "<string>"
    if kind == "-":
        namespace.update(__file__="<stdin>", __cached__=None)
        return sys.stdin.buffer.read() if sys.stdin else b"", "<stdin>"
    path = os.path.join(os.getcwd(), target)
    namespace.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
    with open(path, "rb") as file:
        return file.read(), path


def _exit_code(leaving: SystemExit) -> int:
    if leaving.code is None or isinstance(leaving.code, int):
        return (leaving.code or 0) & 0xFF
    print(leaving.code, file=sys.stderr)
    return 1


def _finalize(preloaded: set[str]) -> int:
    """Do what CPython does on exit, but only to what the program has made. Return a failure's exit code."""
    if threading := sys.modules.get("threading"):
        with suppress(KeyboardInterrupt):
            threading._shutdown()
    atexit._run_exitfuncs()
    status = _flush()
    shutdown.flush_files(gc.get_objects())  # a collection may close a file before its buffer
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    # CPython drops the modules, and then empties those that something still holds.
    modules = [weakref.ref(sys.modules.pop(name)) for name in list(sys.modules) if _is_own(name, preloaded)]
    gc.collect()
    for module in reversed(modules):
        if survivor := module():
            vars(survivor).update(dict.fromkeys(vars(survivor).keys() - {"__builtins__"}))
    _fflush(None)
    return status


def _is_own(name: str, preloaded: set[str]) -> bool:
    """Report whether a module is the program's. Libraries have nothing that only its end would write."""
    if name in preloaded or type(module := sys.modules[name]) is not ModuleType:
        return False
    return name == "__main__" or str(vars(module).get("__file__")).startswith(source.WRITABLE)


def _flush() -> int:
    status = 0
    for stream in sys.stdout, sys.stderr:
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
        except Exception as error:
            status = _FLUSH_FAILED
            with suppress(Exception):
                print(f"Exception ignored in: {stream!r}\n{type(error).__name__}: {error}", file=sys.stderr)
    return status
