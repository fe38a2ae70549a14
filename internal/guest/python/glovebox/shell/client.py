"""`python3` on a shell's path. It has the shell fork an interpreter, and stands in for that process.

Whatever a fork could not do as the real interpreter does, the real one is executed for. This runs
without site, and imports no module that takes time to load, not even os.
"""

import _signal
import posix
import sys

from glovebox.shell import ADDRESS_VARIABLE, GUEST_DIRECTORY, wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket
    from typing import Any, NoReturn

# A fork has both in force already.
_HARMLESS_OPTIONS = ("-u", "-B", "-uB", "-Bu")
# Python ignores these as it starts, and no process can handle the others.
_NOT_RELAYED = {_signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGKILL, _signal.SIGSTOP}


def main() -> "NoReturn":
    """Do what python3 would with this process's arguments."""
    signals = _signal.valid_signals() - _NOT_RELAYED
    blocked = _signal.pthread_sigmask(_signal.SIG_BLOCK, signals)  # until there is a fork to take them
    try:
        connection, pid = _fork(signals, blocked)
    except (OSError, EOFError, LookupError, TypeError, ValueError):
        _signal.pthread_sigmask(_signal.SIG_SETMASK, blocked)
        _execute_real()

    def relay(number: int, _frame: object) -> None:
        try:  # noqa: SIM105 (contextlib is slow to load)
            posix.kill(pid, number)
        except ProcessLookupError:
            pass

    for number in signals:
        _signal.signal(number, relay)
    _signal.pthread_sigmask(_signal.SIG_SETMASK, ())
    try:
        status, _ = wire.receive(connection)
    except (OSError, EOFError):  # the shell has been killed, and its forks with it
        status = -_signal.SIGKILL
    if status < 0:
        if -status != _signal.SIGKILL:
            _signal.signal(-status, _signal.SIG_DFL)
        posix.kill(posix.getpid(), -status)
    posix._exit(status)


def _fork(signals: set[int], blocked: set[int]) -> "tuple[socket, int]":
    """Return the connection that will tell of the fork's end, and its pid. Raise if there is none."""
    request = _program(sys.argv[1:])
    descriptors = [fd for fd in map(int, posix.listdir("/proc/self/fd")) if _is_open(fd)]
    if len(descriptors) >= wire.MOST_DESCRIPTORS:
        raise ValueError("too many descriptors to pass")
    mask = posix.umask(0)
    posix.umask(mask)
    request.update(
        type="python",
        pid=posix.getpid(),
        command_line=sys.argv[1:],
        environment=posix.environ,
        descriptors=descriptors,
        umask=mask,
        blocked=blocked,
        ignored=[number for number in signals if _signal.getsignal(number) == _signal.SIG_IGN],
    )
    connection = wire.connect(posix.environ[ADDRESS_VARIABLE.encode()].decode())
    wire.send(connection, (request, b""), [*descriptors, posix.open(".", posix.O_PATH)])
    pid = wire.receive(connection)[0]["pid"]  # anything else means that no program has started
    if posix.getpgrp() != posix.getpid():
        posix.setpgid(0, 0)  # the fork is in the group now, and would get the group's signals twice
    for fd in descriptors:  # or a pipe would stay open after the fork had closed it
        posix.close(fd)
    return connection, pid


def _program(arguments: list[str]) -> "dict[str, Any]":
    """Say what is to be run."""
    while arguments and arguments[0] in _HARMLESS_OPTIONS:
        arguments = arguments[1:]
    first = arguments[0] if arguments else ""
    if first in ("-c", "-m"):
        return {"kind": first, "target": arguments[1], "argv": [first, *arguments[2:]]}
    if first == "-" or not arguments:
        return {"kind": "-", "target": "", "argv": arguments or [""]}
    is_file = not first.startswith("-") and posix.stat(first).st_mode & 0o170000 == 0o100000
    if not is_file or first.startswith(("/dev/", "/proc/")):
        raise ValueError("an option, a directory or a descriptor")
    with open(first, "rb") as file:
        if "\0" in file.read().decode():
            raise ValueError("an archive or bytecode")
    return {"kind": "file", "target": first, "argv": arguments}


def _is_open(fd: int) -> bool:
    try:
        posix.fstat(fd)
    except OSError:  # it was the listing's own
        return False
    return True


def _execute_real() -> "NoReturn":
    environment = dict(posix.environ)
    paths = environment.get(b"PYTHONPATH", b"").split(b":")
    if GUEST_DIRECTORY.encode() not in paths:  # which has sitecustomize and pip
        environment[b"PYTHONPATH"] = b":".join([*filter(None, paths), GUEST_DIRECTORY.encode()])
    posix.execve(sys.executable, [sys.executable, *sys.argv[1:]], environment)
