"""The Host of code that runs in Pyodide. JavaScript has the message loop."""

import asyncio
import importlib.util
import json
import signal
from collections.abc import Awaitable
from types import FrameType
from typing import Any, NoReturn

from glovebox import hooks, packages, runner, shutdown, streams, warmup
from glovebox.host import Body, Header, ServerError
from glovebox.wasm import blocking, wheels
from glovebox.wasm.bridge import Bridge, JsBytes


def start(bridge: Bridge) -> "Worker":
    """Prepare the interpreter."""
    streams.install()
    runner.install()
    blocking.install(bridge)
    hooks.after_import("socket", _explain_missing_sockets)
    # Otherwise these end Node when they are raised in a task. The task still has them as its result.
    vars(asyncio.get_event_loop()).update(
        _keyboard_interrupt_handler=lambda: None, _system_exit_handler=lambda _code: None
    )
    return Worker(bridge)


def _explain_missing_sockets(socket: Any) -> None:
    """Emscripten imitates them with WebSockets, on which a blocking client would wait for ever."""

    def connect(*_arguments: object) -> NoReturn:
        raise OSError(
            "Pyodide has no sockets: use `await pyodide.http.pyfetch(url)`, or the language python. "
            "Either reaches only the hosts that the operator lists in GLOVEBOX_ALLOW_HOSTS"
        )

    socket.socket.connect = socket.socket.connect_ex = connect


class Worker:
    """Runs the jobs that JavaScript hands over."""

    def __init__(self, bridge: Bridge) -> None:
        self.interruptible = False
        self._bridge = bridge
        self._runner = runner.Runner(self)
        self._in_call = False
        self._waiting: asyncio.Task[object] | None = None
        self._cancelled = False

    def warm(self) -> None:
        """Rehearse a run, and load what reports an error."""
        for name in "traceback", "glovebox.denials", "glovebox.hints":
            importlib.import_module(name)
        warmup.warm_sandbox({"what": ""})

    def poll(self) -> None:
        """Give the interpreter enough to do that it looks for a signal."""
        for _ in range(1000):
            pass

    async def run(self, header: str, body: JsBytes) -> None:
        """Answer a run message."""
        request = json.loads(header)
        request["package_paths"] = wheels.unpack(self._bridge, request.get("package_paths") or ())
        importlib.invalidate_caches()
        signal.signal(signal.SIGINT, self._interrupt)
        done, result = await self._runner.run(request, body.to_bytes())
        streams.flush()
        if request.get("session"):
            await _cancel_other_tasks()
        self.send(done, result)
        streams.restore()

    def _interrupt(self, _number: int, _frame: FrameType | None) -> None:
        # The server repeats the signal, so one that comes at a bad time can be dropped.
        if not self.interruptible or self._in_call:
            return
        if self._waiting is None or asyncio.current_task() is not None:
            raise KeyboardInterrupt
        self._cancelled = self._waiting.cancel()  # no code is running to raise it in

    def send(self, header: Header, body: Body = b"") -> None:
        """Send a message that has no reply."""
        self._bridge.send(json.dumps(header), body)

    def call(self, header: Header, upload: Body = b"") -> tuple[Header, bytes]:
        """Ask the server for something on behalf of the running code."""
        if header["type"] == "load_frame" and not importlib.util.find_spec("pandas"):
            packages.installer.require("pandas")
        self._in_call = True
        try:
            text, body = self._bridge.call(json.dumps(header), upload)
            reply = json.loads(text)
            if reply.get("error"):
                raise ServerError(reply["error"])
            reply["paths"] = wheels.unpack(self._bridge, reply.get("paths") or ())
            return reply, body.to_bytes()
        finally:
            self._in_call = False

    async def wait(self, awaitable: Awaitable[object]) -> object:
        """Await on Pyodide's own loop, so that JavaScript's promises work too."""
        task = self._waiting = asyncio.current_task()
        try:
            return await awaitable
        except asyncio.CancelledError as cancelled:
            if not (task and self._cancelled):
                raise
            task.uncancel()
            raise KeyboardInterrupt().with_traceback(cancelled.__traceback__) from None
        finally:
            self._waiting, self._cancelled = None, False

    def wind_down(self, *, failed: bool) -> None:
        """Do what a normal exit would: the server kills the sandbox instead."""
        shutdown.wind_down(wait_for_threads=not failed)


async def _cancel_other_tasks() -> None:
    """Stop the tasks that a cell left behind, or they would print into the next call."""
    if others := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in others:
            task.cancel()
        await asyncio.wait(others, timeout=0.2)
