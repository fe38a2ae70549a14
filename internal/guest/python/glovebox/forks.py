"""Copies of a session's interpreter, which wait as checkpoints or write snapshots.

internal/jail/adopt.go has the server's side.
"""

import _socket
import _thread
import fcntl
import os
import stat
import sys
from contextlib import suppress

from glovebox import mappings
from glovebox.channel import FD, Channel

# A fork has one thread. These libraries start theirs again, or have none here; any other
# compiled package may wait for ever on a thread that is gone, as Polars and DuckDB do.
_SAFE_PACKAGES = {
    *("numpy", "pandas", "pyarrow", "scipy", "matplotlib", "PIL", "sklearn", "statsmodels", "contourpy"),
    *("kiwisolver", "fontTools", "markupsafe", "charset_normalizer", "chardet", "python_calamine"),
    *("lxml", "yaml"),
}

_children: list[int] = []
_judged = (0, True)  # how many modules there were, and whether their threads are safe
# In a copy that has yet to run code: each open file's descriptor, path, flags and position.
_open_files: list[tuple[int, str, int, int]] | None = None
_directory = ""  # and its current directory


def fork(channel: Channel) -> None:
    """Answer a fork message. It returns in both processes, each with its own channel."""
    global _open_files, _directory
    reap()
    if _open_files is None:
        _directory = os.readlink("/proc/self/cwd")
    files = _find_open_files() if _open_files is None else _open_files
    if files is None or mappings.any_open() or _has_family() or not _threads_are_safe():
        channel.send({"type": "done"})
        return
    channel.send({"type": "ready"})
    descriptors = _receive_descriptors()
    generator = sys.modules["random"].getstate()  # random reseeds itself in a fork
    try:
        pid = os.fork()
    except OSError:  # the server sees the descriptors close
        pid = -1
    if pid == 0:
        os.setsid()
        for number, descriptor in enumerate(descriptors, 1):
            os.dup2(descriptor, number)
        sys.modules["random"].setstate(generator)
        _children.clear()
        _open_files = files
        channel.open()
        os.write(FD, b"\0")
    elif pid > 0:
        _children.append(pid)
    for descriptor in descriptors:
        os.close(descriptor)


def reap() -> None:
    """Collect the copies that have ended."""
    for pid in list(_children):
        with suppress(ChildProcessError):  # the code has collected it
            if os.waitpid(pid, os.WNOHANG)[0] == 0:
                continue
        _children.remove(pid)


def resume() -> None:
    """Prepare for code. A copy shared its files' positions, and a rollback may have replaced the files."""
    global _open_files
    reap()
    if _open_files is None:
        return
    with suppress(OSError):
        os.chdir(_directory)
    for descriptor, path, flags, position in _open_files:
        with suppress(OSError):  # it had been deleted, and the old descriptor still has it
            reopened = os.open(path, flags)
            os.dup2(reopened, descriptor, inheritable=os.get_inheritable(descriptor))
            os.close(reopened)
        with suppress(OSError):
            os.lseek(descriptor, position, os.SEEK_SET)
    _open_files = None


def _receive_descriptors() -> list[int]:
    channel = _socket.socket(fileno=FD)
    try:
        channel.setblocking(True)  # whatever default the code has set
        rights = channel.recvmsg(1, _socket.CMSG_SPACE(3 * 4))[1]
    finally:
        channel.detach()
    return memoryview(rights[0][2]).cast("i").tolist() if rights else []


def _find_open_files() -> list[tuple[int, str, int, int]] | None:
    """Return None if there is a pipe: a child would wait for the copy's end of it to close."""
    files = []
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):  # the listing's own
            kind = os.fstat(descriptor).st_mode
            if descriptor > FD and stat.S_ISFIFO(kind):
                return None
            if descriptor > FD and stat.S_ISREG(kind):
                flags = fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_ACCMODE | os.O_APPEND)
                path = os.readlink(f"/proc/self/fd/{descriptor}")
                files.append((descriptor, path, flags, os.lseek(descriptor, 0, os.SEEK_CUR)))
    return files


def _has_family() -> bool:
    """Report whether a process that the code started is running. It would end with the original."""
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with suppress(ProcessLookupError):
            if pid != os.getpid() and os.getsid(pid) == os.getpid():
                return True
    return False


def _threads_are_safe() -> bool:
    global _judged
    if _thread._count():
        return False
    if len(os.listdir("/proc/self/task")) == 1:
        return True
    if _judged[0] != len(sys.modules):
        compiled = {
            _package_of(file, name)
            for name, module in list(sys.modules.items())
            if type(module) is type(sys)
            and _is_third_party_binary(file := vars(module).get("__file__") or "")
        }
        _judged = len(sys.modules), compiled <= _SAFE_PACKAGES
    return _judged[1]


def _is_third_party_binary(file: str) -> bool:
    return file.endswith(".so") and "/lib-dynload/" not in file


def _package_of(file: str, name: str) -> str:
    """Go by the file: Cython gives some modules names outside their package."""
    _, installed, rest = file.partition("/site-packages/")
    return rest.partition("/")[0] if installed else name.partition(".")[0]
