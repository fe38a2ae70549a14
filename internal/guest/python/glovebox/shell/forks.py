"""The shell's side of python3: it forks an interpreter for each client that a fork can serve."""

import _signal
import os
import select
import sys
from _socket import socket, socketpair
from contextlib import closing, suppress

from glovebox.host import Header
from glovebox.shell import interpreter, wire

# The interpreter, the loader or a preloaded library has read these already.
_READ_AT_START = (
    *(b"PYTHON", b"LANG", b"LC_", b"LD_", b"MALLOC_", b"GLIBC_", b"MPL", b"MATPLOTLIB", b"XDG_"),
    *(b"NPY_", b"NUMPY_", b"OPENBLAS_", b"OMP_", b"PANDAS_", b"ARROW_", b"PILLOW_", b"TZ"),
)


def _settings(environment: dict[bytes, bytes]) -> dict[bytes, bytes]:
    return {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}


_SETTINGS = _settings(dict(os.environb))


class Forks:
    """The interpreters that are running, each with the connection of its client."""

    def __init__(self, waiting: select.poll) -> None:
        self._waiting = waiting
        self._clients: dict[int, socket] = {}  # by the fork's pid
        self._relaying: dict[int, int] = {}  # by the same, clients that have left the fork's process group
        self._spare: tuple[int, socket] | None = None

    def prepare(self) -> None:
        """Have a fork waiting for the first client, which has copied the pages that pandas writes to."""
        self._spare = self._spare or _fork(rehearse=True)

    def start(self, client: socket, request: Header, descriptors: list[int], packages: list[str]) -> None:
        """Give a client a fork, or hang up to have it execute the real interpreter."""
        directory = f"/proc/self/fd/{descriptors[-1]}"
        try:
            request.update(first_path=_first_path(request, directory), packages=packages)
            if _can_serve(request, request["first_path"] or directory):
                request["group"] = os.getpgid(request["pid"])
                (pid, orders), self._spare = self._spare or _fork(rehearse=False), None
                with closing(orders):
                    wire.send(orders, request, [*descriptors, client.fileno()])
                self._clients[pid] = client
                if request["group"] != request["pid"]:
                    self._relaying[pid] = request["pid"]
                self._waiting.register(client, select.POLLIN)
                return
        except OSError:
            pass  # the client or the fork has gone, or there is no room for a process
        client.close()

    def ended(self, pid: int, status: int) -> None:
        """Tell a fork's client how it ended: by an exit code, or by a signal if that is negative."""
        if self._spare and self._spare[0] == pid:
            self._spare[1].close()
            self._spare = None
        self._relaying.pop(pid, None)
        if client := self._clients.pop(pid, None):
            self._waiting.unregister(client)
            with suppress(OSError):
                wire.send(client, status)
            client.close()

    def relaying_groups(self) -> set[int]:
        """Return the process groups that hold only a client, which would pass a signal on to its fork."""
        return set(self._relaying.values())

    def hung_up(self, fd: int) -> None:
        """Kill the fork of a client that has been killed."""
        for pid, client in list(self._clients.items()):
            if client.fileno() == fd and select.select([client], [], [], 0)[0]:
                os.kill(pid, _signal.SIGKILL)
                self.ended(pid, -_signal.SIGKILL)


def _fork(*, rehearse: bool) -> tuple[int, socket]:
    """Return the pid of a fork that waits for a request, and the socket to send that on."""
    ours, theirs = socketpair()
    blocked = _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
    try:
        with closing(theirs):
            if (pid := os.fork()) == 0:
                interpreter.serve(theirs, rehearse=rehearse)
    finally:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, blocked)
    if rehearse:
        ours.recv(1)
    return pid, ours


def _first_path(request: Header, directory: str) -> str:
    """Return what the interpreter would put first on sys.path."""
    if request["kind"] == "file":
        return os.path.dirname(os.path.realpath(os.path.join(directory, request["target"])))
    return os.readlink(directory) if request["kind"] == "-m" else ""


def _can_serve(request: Header, imports_from: str) -> bool:
    client = request["pid"]
    local_modules = {name.partition(".")[0] for name in os.listdir(imports_from) if _may_be_module(name)}
    return (
        _settings(request["environment"]) == _SETTINGS
        and _inheritance(client) == _inheritance(os.getpid())
        and local_modules.isdisjoint(sys.modules)
        and not (request["kind"] == "-m" and request["target"] in sys.modules)
        and not os.path.exists(f"/proc/{client}/cwd/matplotlibrc")
    )


def _may_be_module(name: str) -> bool:
    return "." not in name or name.endswith((".py", ".pyc", ".so"))


def _inheritance(pid: int) -> tuple[object, ...]:
    """Return what a process passes to its children, and a fork could not take over from a client."""
    with open(f"/proc/{pid}/limits", "rb", buffering=0) as limits:
        return limits.read(), os.getsid(pid), os.getpriority(os.PRIO_PROCESS, pid), os.sched_getaffinity(pid)
