"""The message loop of a sandbox that is a process."""

import _signal  # signal wraps it in enums, which cost a fork thirty pages
import gc
import os
import sys
import time
from collections.abc import Awaitable
from types import FrameType
from typing import NoReturn

from glovebox import heap, leftovers, shutdown, streams, warmup
from glovebox.channel import Channel
from glovebox.host import Body, Header, ServerError
from glovebox.runner import Runner

# After an interrupt, for the code's finally blocks and for the figures made so far.
_CLEAN_UP_SECONDS = 0.6
_IDLE_SECONDS = 0.1  # less than the server waits before it takes a session's CPU


class Worker:
    """Answers the server's messages, and is the Host of the code that they bring."""

    def __init__(self) -> None:
        self.interruptible = False
        self._running = False
        self._asked_to_stop = False
        self._spared_until = 0.0
        self._channel = Channel()
        self._runner = Runner(self)
        _signal.signal(_signal.SIGURG, self._note_stop)

    def serve(self) -> NoReturn:
        """Answer messages until the server hangs up."""
        _signal.signal(_signal.SIGINT, self._interrupt)
        self._channel.open()
        self._channel.send({"type": "ready"})
        while True:
            try:
                header, body = self._channel.receive()
            except (EOFError, ConnectionError):
                os._exit(0)
            if header["type"] == "run":
                self._run(header, body)
            elif header["type"] == "fork":
                from glovebox import forks

                forks.fork(self._channel)
            elif header["type"] == "task":
                from glovebox.task import perform

                self._channel.send(*perform(self._channel, header, body))
            elif header["type"] == "warm":
                warmup.warm_sandbox(header)
                gc.freeze()
                shutdown.complete_files()  # as every run will, at its end
                self._channel.send({"type": "ready"})
            else:
                raise ValueError(f"unknown message {header['type']!r}")
            session = header.get("session")
            del header, body  # an idle session shouldn't hold its last request
            if session and not self._channel.wait(_IDLE_SECONDS):
                heap.trim()

    def _run(self, request: Header, body: bytes) -> None:
        self._running, self._asked_to_stop, self._spared_until = True, False, 0.0
        if request.get("session") and request["mode"] != "save":
            from glovebox import forks, mappings

            forks.resume()
            mappings.mark_changed()
        streams.keep_order(self._wait_for_server if request.get("ordered") else None)
        done, result = self._runner.run_blocking(request, body)
        self._running = False
        streams.flush()
        if self._channel.inherited():
            # The code forked, and the child has reached the end of it.
            if "error" in done:
                sys.stderr.write(done["error"]["traceback"])
            os._exit(done.get("exit_code", 0))
        if request.get("session"):
            _signal.signal(_signal.SIGINT, self._interrupt)  # the code may have replaced these
            _signal.signal(_signal.SIGURG, self._note_stop)
            streams.restore()
            if leftovers.note():
                streams.silence(leftovers.is_leftover)
        self._channel.send(done, result)

    def _wait_for_server(self) -> None:
        """Return once the server has passed on all output so far. Printing never waits for another call."""
        channel = self._channel
        if channel.inherited() or channel.in_use() or not channel.lock.acquire(blocking=False):
            return
        try:
            if self._running:
                channel.call({"type": "flush"})
        finally:
            channel.lock.release()

    def _note_stop(self, _number: int, _frame: FrameType | None) -> None:
        self._asked_to_stop = True

    def _interrupt(self, _number: int, _frame: FrameType | None) -> None:
        # The server repeats the signal, so one that comes at a bad time can be dropped.
        spared = self._asked_to_stop and time.monotonic() < self._spared_until
        if self.interruptible and not spared and not self._channel.in_use():
            self._spared_until = time.monotonic() + _CLEAN_UP_SECONDS
            raise KeyboardInterrupt

    def send(self, header: Header, body: Body = b"") -> None:
        """Send a message, unless it comes from a thread that has outlived its run."""
        with self._channel.lock:
            if self._running and not leftovers.is_leftover():
                self._channel.send(header, body)
                streams.note_use(self._channel)

    def call(self, header: Header, upload: Body = b"") -> tuple[Header, bytes]:
        """Ask the server for something on behalf of the running code."""
        with self._channel.lock:
            if not self._running:
                raise ServerError(f"{header['type']} works only while a call is running")
            return self._channel.call(header, upload)

    async def wait(self, awaitable: Awaitable[object]) -> object:
        """Block until the awaitable is done."""
        from glovebox import eventloop

        return eventloop.complete(awaitable)

    def wind_down(self, *, failed: bool) -> None:
        """Do what a normal exit would: the server kills the sandbox instead."""
        shutdown.wind_down(wait_for_threads=not failed)
