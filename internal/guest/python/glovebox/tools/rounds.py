"""Gathers the calls that threads, tasks or commands make together, and sends them as one round."""

import _thread
import json
import os
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from glovebox.host import Header, Host, ServerError

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Future

STOPPED: Header = {"error": "the run is being stopped"}
# The server's limits on one round.
_MOST_CALLS = 1000
_MOST_BYTES = 4 << 20
# A task that is about to call a tool gets there within this many turns of its event loop.
_MOST_TURNS = 50


class Call:
    """One call of a tool. Its outcome is empty at first, and then has a value or an error."""

    def __init__(self, name: str, arguments: bytes) -> None:
        self.text = b'{"name":%s,"arguments":%s}' % (json.dumps(name).encode(), arguments)
        self.outcome: Header = {}
        if len(self.text) + 2 > _MOST_BYTES:
            raise ValueError(
                f"the arguments are {len(arguments)} bytes of JSON, over the limit of "
                f"{_MOST_BYTES >> 20} MiB for a tool call: pass less at a time"
            )


def exchange(host: Host, calls: list[Call]) -> None:
    """Give each call its outcome, in as few rounds as the limits allow."""
    while calls:
        count, size = 0, 1
        while count < min(len(calls), _MOST_CALLS) and size + len(calls[count].text) < _MOST_BYTES:
            count, size = count + 1, size + len(calls[count].text) + 1
        batch, calls = calls[:count], calls[count:]
        try:
            reply, body = host.call({"type": "call_tools"}, b"[%s]" % b",".join(call.text for call in batch))
            outcomes = [STOPPED] * count if reply.get("stop") else json.loads(body)
        except ServerError as refusal:
            outcomes = [{"error": str(refusal)}] * count
        for call, outcome in zip(batch, outcomes, strict=True):
            call.outcome = outcome


class Lull:
    """Tells when no more calls are on their way: once all who could make one are asleep."""

    INTERVAL = 0.001
    _LOOKS = 2  # in a row, since one that was asleep may have been woken behind the scan
    _PATIENCE_SECONDS = 0.25  # with one that is busy with something else

    def __init__(self, directory: str) -> None:
        """Watch the threads or processes that the directory of /proc lists."""
        self._directory = directory
        self._calls = self._looks = 0
        self._last_call = time.monotonic()

    def has_come(self, calls: int) -> bool:
        """Look once. Calls is how many there are so far."""
        if calls != self._calls:
            self._calls, self._looks, self._last_call = calls, 0, time.monotonic()
        self._looks = 0 if self._is_anyone_running() else self._looks + 1
        return self._looks >= self._LOOKS or time.monotonic() - self._last_call > self._PATIENCE_SECONDS

    def _is_anyone_running(self) -> bool:
        own = str(_thread.get_native_id())
        for task in os.listdir(self._directory):
            if task.isdigit() and task != own:
                with suppress(OSError), open(f"{self._directory}/{task}/stat", "rb", buffering=0) as stat:
                    if stat.read(512).rpartition(b") ")[2].startswith((b"R", b"D")):
                        return True
        return False


class Rounds:
    """The calls of one run's threads and tasks."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._closed = False
        self._changed = threading.Condition()
        self._unsent: list[Call] = []
        self._sending = False
        self._awaited: dict[AbstractEventLoop, list[tuple[Call, Future[None]]]] = {}

    def close(self) -> None:
        """Fail the calls that have not been sent."""
        self._closed = True

    def complete(self, calls: list[Call]) -> None:
        """Block until the calls have their outcomes. The first thread to come sends the others' too."""
        with self._changed:
            self._unsent += calls
            self._changed.wait_for(lambda: not self._sending or calls[-1].outcome)
            if calls[-1].outcome:
                return
            self._sending = True
        taken: list[Call] = []
        try:
            if _thread._count():
                lull = Lull("/proc/self/task")
                while not lull.has_come(len(self._unsent)):
                    time.sleep(lull.INTERVAL)
            with self._changed:
                taken, self._unsent = self._unsent, []
            if not self._closed:
                exchange(self._host, taken)
        finally:
            with self._changed:
                for call in taken:
                    call.outcome = call.outcome or {"error": "the code that made this call has ended"}
                self._sending = False
                self._changed.notify_all()

    async def complete_when_idle(self, call: Call) -> None:
        """Wait until the call has its outcome. It is sent once the event loop has nothing else to do."""
        import asyncio

        loop = asyncio.get_running_loop()
        done = loop.create_future()
        if loop not in self._awaited:
            loop.call_soon(self._send_if_idle, loop, _MOST_TURNS)
        self._awaited.setdefault(loop, []).append((call, done))
        await done

    def _send_if_idle(self, loop: Any, turns_left: int) -> None:
        if turns_left and getattr(loop, "_ready", True):  # Pyodide's loop doesn't say
            loop.call_soon(self._send_if_idle, loop, turns_left - 1)
            return
        awaited = [(call, done) for call, done in self._awaited.pop(loop) if not done.done()]
        if awaited:
            self.complete([call for call, _ in awaited])
        if any(call.outcome is STOPPED for call, _ in awaited):
            raise KeyboardInterrupt  # once, out of the loop, and not in each task
        for _, done in awaited:
            done.set_result(None)
