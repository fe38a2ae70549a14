"""A template's side of the fork protocol, which internal/jail/template.go describes.

What confines a fork is decided in Go, and arrives as a plan: a list of system calls to make.

After each fork, both processes copy every page that they write to, and Python writes to whatever
it touches. So this module calls C directly where the standard library has a wrapper in Python.
"""

import _signal
import _socket
import binascii
import ctypes
import fcntl
import json
import os
import select
from typing import Any

_CONTROL_FD = 3
_MAX_PACKET = 128 << 10
_RIGHTS_BYTES = _socket.CMSG_SPACE(16 * 4)
_SIGINFO_BYTES = 128
_PID_NAMESPACE_INDEX = 3
_CLONE_NEWPID = 0x20000000
_SYS_PIDFD_OPEN = 434  # on every architecture; some builds of Python lack os.pidfd_open

_libc = ctypes.CDLL(None, use_errno=True)
_syscall = _libc.syscall
_syscall.argtypes = [ctypes.c_long] * 7
_syscall.restype = ctypes.c_long
_setns = _libc.setns
_scan = json.JSONDecoder().scan_once  # type: ignore[attr-defined]


class _Plan:
    """System calls, with their pointers resolved in the template so that a fork touches few pages."""

    def __init__(self, plan: dict[str, Any]) -> None:
        self._memory = ctypes.create_string_buffer(binascii.a2b_base64(plan["memory"]))
        base = ctypes.addressof(self._memory)
        for offset in plan["pointers"]:
            ctypes.c_uint64.from_buffer(self._memory, offset).value += base
        self._calls: list[tuple[str, tuple[int, ...]]] = []
        for call in plan["calls"]:
            args = (arg + base * (call["pointers"] >> i & 1) for i, arg in enumerate(call["args"]))
            self._calls.append((call["step"], (call["number"], *args)))

    def run(self) -> None:
        for step, call in self._calls:
            if _syscall(*call) < 0:
                raise OSError(ctypes.get_errno(), step)


def serve() -> None:
    """Fork on request. Returns only in a fork that is confined; the template exits with the server."""
    control = _socket.socket(fileno=_CONTROL_FD)
    child_ended = _watch_children()
    waiting = select.poll()
    waiting.register(control, select.POLLIN)
    waiting.register(child_ended, select.POLLIN)
    packet = memoryview(bytearray(_MAX_PACKET))
    plans: list[_Plan] = []
    requests: dict[int, int] = {}  # by the fork's pid

    while True:
        for fd, _ in waiting.poll():
            if fd == child_ended:
                os.read(child_ended, _SIGINFO_BYTES)
                _reap(control, requests)
                continue
            size, rights, _, _ = control.recvmsg_into((packet,), _RIGHTS_BYTES)
            if not size:
                os._exit(0)
            request, _ = _scan(str(packet[:size], "utf-8"), 0)
            if "learn" in request:
                plans.append(_Plan(request["learn"]))
                continue
            if "plan" not in request:
                control.send(b'{"id":%d}' % request["id"])
                continue
            fds = memoryview(rights[0][2]).cast("i").tolist() if rights else []
            if _fork(control, request["id"], fds, requests) == 0:
                control.detach()
                _confine(plans[request["plan"] - 1], fds)
                return
            for received in fds:
                os.close(received)


def _watch_children() -> int:
    """Return a descriptor that is readable once a child has ended."""
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)  # the warden ignores it, and the kernel would reap
    _signal.pthread_sigmask(_signal.SIG_BLOCK, (_signal.SIGCHLD,))
    mask = (ctypes.c_uint64 * 16)(1 << _signal.SIGCHLD - 1)
    return int(_libc.signalfd(-1, mask, 0))


def _fork(control: _socket.socket, request: int, fds: list[int], requests: dict[int, int]) -> int:
    try:
        # This moves only the children to come.
        if _setns(fds[_PID_NAMESPACE_INDEX], _CLONE_NEWPID) < 0:
            raise OSError(ctypes.get_errno(), "setns")
        pid = os.fork()
    except OSError as error:
        control.send(b'{"id":%d,"step":"fork into the jail","errno":%d}' % (request, error.errno or 0))
        return -1
    if pid != 0:
        requests[pid] = request
        pidfd = _syscall(_SYS_PIDFD_OPEN, pid, 0, 0, 0, 0, 0)
        rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, pidfd.to_bytes(4, "little", signed=True))
        control.sendmsg((b'{"id":%d}' % request,), (rights,))
        os.close(pidfd)
    return pid


def _confine(plan: _Plan, fds: list[int]) -> None:
    try:
        # Two passes, since a descriptor may already have the number that another needs.
        spares = [fcntl.fcntl(fd, fcntl.F_DUPFD, len(fds) + 1) for fd in fds]
        for number, spare in enumerate(spares, 1):
            os.dup2(spare, number)
        plan.run()
    except BaseException as error:  # a fork that is half confined must never carry on
        try:
            os.write(2, json.dumps({"step": error.args[-1], "errno": getattr(error, "errno", 0)}).encode())
        finally:
            os._exit(125)


def _reap(control: _socket.socket, requests: dict[int, int]) -> None:
    while requests:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == 0:
            return
        if pid in requests:
            control.send(b'{"id":%d,"status":%d}' % (requests.pop(pid), status))
