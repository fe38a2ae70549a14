"""A template's side of the fork protocol, which internal/jail/template.go describes.

What confines a fork is decided in Go, and arrives as a plan: a list of system calls to make.
"""

import binascii
import ctypes
import fcntl
import json
import os
import select
import signal
import socket
from typing import Any

_CONTROL_FD = 3
_MAX_PACKET = 128 << 10
_MAX_FDS = 16
_PID_NAMESPACE_INDEX = 3
_CLONE_NEWPID = 0x20000000
_SYS_PIDFD_OPEN = 434  # on every architecture; some builds of Python lack os.pidfd_open

_libc = ctypes.CDLL(None, use_errno=True)
_syscall = _libc.syscall
_syscall.argtypes = [ctypes.c_long] * 7
_syscall.restype = ctypes.c_long
_setns = _libc.setns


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
    control = socket.socket(fileno=_CONTROL_FD)
    child_ended, wake = os.pipe2(os.O_NONBLOCK)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    waiting = select.poll()
    waiting.register(control, select.POLLIN)
    waiting.register(child_ended, select.POLLIN)
    plans: list[_Plan] = []
    requests: dict[int, int] = {}  # by the fork's pid

    while True:
        for fd, _ in waiting.poll():
            if fd == child_ended:
                os.read(child_ended, 4096)
                _reap(control, requests)
                continue
            packet, fds, _, _ = socket.recv_fds(control, _MAX_PACKET, _MAX_FDS)
            if not packet:
                os._exit(0)
            request = json.loads(packet)
            if "learn" in request:
                plans.append(_Plan(request["learn"]))
                continue
            if "plan" not in request:
                _answer(control, {"id": request["id"]})
                continue
            if _fork(control, request["id"], fds, requests) == 0:
                control.detach()
                _confine(plans[request["plan"] - 1], fds)
                return
            for received in fds:
                os.close(received)


def _fork(control: socket.socket, request: int, fds: list[int], requests: dict[int, int]) -> int:
    try:
        # This moves only the children to come.
        if _setns(fds[_PID_NAMESPACE_INDEX], _CLONE_NEWPID) < 0:
            raise OSError(ctypes.get_errno(), "setns")
        pid = os.fork()
    except OSError as error:
        _answer(control, {"id": request, "step": "fork into the jail", "errno": error.errno})
        return -1
    if pid != 0:
        requests[pid] = request
        pidfd = _syscall(_SYS_PIDFD_OPEN, pid, 0, 0, 0, 0, 0)
        _answer(control, {"id": request}, pidfd)
        os.close(pidfd)
    return pid


def _confine(plan: _Plan, fds: list[int]) -> None:
    try:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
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


def _reap(control: socket.socket, requests: dict[int, int]) -> None:
    while requests:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == 0:
            return
        if pid in requests:
            _answer(control, {"id": requests.pop(pid), "status": status})


def _answer(control: socket.socket, answer: dict[str, Any], *fds: int) -> None:
    packet = json.dumps(answer).encode()
    if fds:
        socket.send_fds(control, [packet], fds)
    else:
        control.send(packet)
