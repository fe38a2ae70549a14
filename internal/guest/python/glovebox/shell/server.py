"""The message loop of a shell."""

import _signal
import json
import os
import select
import sys
import time
from collections.abc import Awaitable
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from glovebox import channel, strays
from glovebox.host import STATE_MODES, Body, Header, ServerError
from glovebox.shell import ADDRESS_VARIABLE, bash, interpreter, pictures, snapshot
from glovebox.shell.forks import Forks
from glovebox.shell.relay import Relay

if TYPE_CHECKING:
    from glovebox.shell.tools import Tools

# Commands that are asked to stop have this long. It is less than the server gives a one-shot run.
_CLEAN_UP_SECONDS = 0.15
_NOT_FOUND = 127
_NOT_FOUND_HINT = (
    "A command was not found. No system package can be installed here: "
    "do the work in python3, whose packages come with `pip install` or an import."
)


class Shell:
    """Answers the server's messages, and is the Host of the commands that they bring."""

    interruptible = False

    def __init__(self) -> None:
        self._channel = channel.Channel()
        self._relay = Relay(self)
        self._waiting = select.poll()
        self._forks = Forks(self._waiting)
        self._signals, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        _signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        for number in _signal.SIGINT, _signal.SIGCHLD:
            _signal.signal(number, lambda *_: None)
        self._waiting.register(self._signals, select.POLLIN)
        self._waiting.register(self._relay.listener, select.POLLIN)
        self._bash: bash.Bash | None = None
        self._tools: Tools | None = None
        self._running = self._interrupted = False
        self._proxy: str | None = ""  # None if a restored state may have any
        self._node_paths: list[str] = []
        self._hint = ""  # for the exception that last ended one of this job's interpreters
        self._environment = {**os.environ, **self._relay.environment()}
        # All that lasts from one job to the next: a script that sets the directory, variables and functions.
        self.state = bash.exports(self._environment).encode()

    def serve(self) -> NoReturn:
        """Answer messages until the server hangs up."""
        interpreter.set_process_name(b"glovebox-shell")  # or `pkill python` would end it
        self._channel.open()
        self._channel.send({"type": "ready"})
        while True:
            self._await_message()
            try:
                header, body = self._channel.receive()
            except (EOFError, ConnectionError):
                os._exit(0)
            if header.get("mode") in STATE_MODES:
                self._channel.send(*self._answer_about_state(header["mode"], body))
            elif header["type"] == "run":
                self._channel.send(self._run(header, body))
                if header.get("session"):
                    with suppress(OSError):  # no room for a process: the next job tries again
                        self._waiting_bash()
            elif header["type"] == "warm":
                self._rehearse()
                self._channel.send({"type": "ready"})
            else:
                raise ValueError(f"unknown message {header['type']!r}")

    def _answer_about_state(self, mode: str, arguments: bytes) -> tuple[Header, bytes]:
        self._running = True
        result: object = {}
        try:
            if mode == "save":
                result = snapshot.save(self, self.state, self._environment)
            elif mode == "restore":
                self.state = snapshot.load(self, json.loads(arguments)["sizes"][0], self._environment)
                self._proxy = None
            else:
                result = snapshot.describe(self.state, self._environment)
        except ServerError as error:
            return _failure(1, str(error)), b""
        finally:
            self._running = False
        return {"type": "done"}, json.dumps(result).encode()

    def _await_message(self) -> None:
        """Serve the commands that earlier jobs left in the background, until the server has more."""
        self._waiting.register(channel.FD, select.POLLIN)
        while not self._attend(None):
            pass
        self._waiting.unregister(channel.FD)

    def _rehearse(self) -> None:
        """Copy the pages that a job writes to, and have a bash waiting."""
        self._run({"code_bytes": 0, "limits": {"images": 0, "result_bytes": 0}}, b"")
        self._waiting_bash()
        if "pandas" in sys.modules:
            self._forks.prepare()

    def _waiting_bash(self) -> bash.Bash:
        if self._bash and self._bash.status is not None:  # a command has killed it
            self._bash.close()
            self._bash = None
        self._bash = self._bash or bash.Bash()
        return self._bash

    def _run(self, request: Header, body: bytes) -> Header:
        code = body[: request["code_bytes"]].decode()
        if code.partition("\n")[0].endswith("\r"):  # saved on Windows
            code = code.replace("\r\n", "\n")
        variables = body[request["code_bytes"] + request.get("arguments_bytes", 0) :]
        try:
            assignments = bash.assignments(json.loads(variables) if variables else {})
        except ValueError as error:
            return _failure(2, str(error))
        pictures_before, strays_before = pictures.find(), strays.find(code)
        if request.get("notebook") or request.get("no_displays"):  # no file is delivered then
            strays_before = None
        try:
            process = self._waiting_bash()
        except OSError as error:
            return _failure(126, f"bash could not start: {error.strerror}")
        self._running, self._interrupted, self._hint = True, False, ""
        process.start(
            code, self.state, assignments + self._settings(request), keep_state=bool(request.get("session"))
        )
        status = self._await_end(process)
        if self._tools:
            self._tools.close()
            self._tools = None
        self.state, self._bash = process.close() or self.state, None
        if not request.get("no_displays"):
            pictures.send_new(self, pictures_before, request["limits"])
        strays.report(strays_before)
        self._running = False
        if status < 0:
            message = f"the shell was killed by a signal ({_signal.strsignal(-status)})"
            return _failure(128 - status, message, self._hint)
        if status:
            hint = _NOT_FOUND_HINT if status == _NOT_FOUND else self._hint
            return _failure(status, f"the shell exited with status {status}", hint)
        return {"type": "done"}

    def _settings(self, request: Header) -> str:
        """Return a script that sets what the request brings."""
        script = f"exec <{bash.quote(request['stdin'])}\n" if request.get("stdin") else ""
        if args := request.get("args"):
            script += f"set -- {' '.join(map(bash.quote, args))}\n"
        if request.get("tools"):
            from glovebox.shell.tools import Tools

            self._tools = Tools(self, request["tools"])
            script += self._tools.script(self.state, self._relay.address)
        paths = request.get("package_paths", ())
        self._relay.add_package_paths(path for path in paths if not path.endswith("/node_modules"))
        for path in paths:
            if path.endswith("/node_modules") and path not in self._node_paths:
                self._node_paths.append(path)
                script += f'export NODE_PATH="$NODE_PATH":{bash.quote(path)}\n'
        if (proxy := request.get("proxy", "")) != self._proxy:
            self._proxy, names = proxy, ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
            script += (
                bash.exports(dict.fromkeys(names, str(proxy))) if proxy else f"unset {' '.join(names)}\n"
            )
        return (
            script
            + bash.exports({ADDRESS_VARIABLE: self._relay.address})
            + bash.exports(request.get("env", {}))
            + bash.exports_for_call(request.get("call_env", {}))
            + (f"cd -- {bash.quote(request['directory'])} || exit\n" if request.get("directory") else "")
        )

    def _await_end(self, process: bash.Bash) -> int:
        self._waiting.register(process.state_pipe, select.POLLIN)
        while process.status is None and not self._interrupted:
            self._attend(self._tools.attend() if self._tools else None)
        if process.status is None:
            groups = bash.family_groups(process.pid)
            bash.signal_groups(groups - self._forks.relaying_groups(), _signal.SIGINT)
            deadline = time.monotonic() + _CLEAN_UP_SECONDS
            while process.status is None and (left := deadline - time.monotonic()) > 0:
                self._attend(left)
            bash.signal_groups(groups | bash.family_groups(process.pid), _signal.SIGKILL)
        while process.status is None:
            self._attend(None)
        self._waiting.unregister(process.state_pipe)
        return process.status

    def _attend(self, seconds: float | None) -> bool:
        """Wait for events and deal with them. Report whether the server has sent a message."""
        ready = [fd for fd, _ in self._waiting.poll(None if seconds is None else seconds * 1000)]
        for fd in ready:
            if fd == self._signals:
                self._interrupted |= _signal.SIGINT in os.read(fd, 4096)
                self._reap()
            elif fd == self._relay.listener.fileno():
                self._take_message()
            elif self._bash and fd == self._bash.state_pipe:
                self._bash.read_state()
            else:
                self._forks.hung_up(fd)
        return channel.FD in ready

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = ended[0], os.waitstatus_to_exitcode(ended[1])
                if self._bash and pid == self._bash.pid:
                    self._bash.status = status
                self._forks.ended(pid, status)

    def _take_message(self) -> None:
        if not (message := self._relay.accept()):
            return
        connection, header, body, descriptors = message
        if header["type"] == "python":
            self._forks.start(connection, header, descriptors, self._relay.package_paths)
        elif header["type"] == "tool" and self._tools:
            self._tools.take(connection, header, body)
        else:
            if header["type"] == "exit":
                self._forks.ended(header["pid"], header["status"])
            elif header["type"] == "hint":
                self._hint = header["text"]
            self._relay.answer(connection, header, body)
        for fd in descriptors:
            os.close(fd)

    def send(self, header: Header, body: Body = b"") -> None:
        """Send a message, unless it comes from a command that has outlived its job."""
        if self._running:
            self._channel.send(header, body)

    def call(self, header: Header, upload: Body = b"") -> tuple[Header, bytes]:
        """Ask the server for something on behalf of a command."""
        if not self._running:
            raise ServerError(f"{header['type']} works only while a call is running")
        return self._channel.call(header, upload)

    async def wait(self, awaitable: Awaitable[object]) -> object:
        """Return what the awaitable gives."""
        return await awaitable

    def wind_down(self, *, failed: bool) -> None:
        """Do nothing: commands exit by themselves."""


def _failure(exit_code: int, message: str, hint: str = "") -> Header:
    traceback = f"ExitStatus: {message}\n" + (f"Hint: {hint}\n" if hint else "")
    error = {"name": "ExitStatus", "message": message, "traceback": traceback, "hint": hint}
    return {"type": "done", "exit_code": exit_code, "error": error}
