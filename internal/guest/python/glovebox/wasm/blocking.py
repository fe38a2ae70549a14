"""time.sleep and asyncio.run, which must block.

Pyodide's own need a Node that can suspend WebAssembly. Without one, its sleep spins and
ignores interrupts, and its asyncio.run fails.
"""

import asyncio
import functools
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from glovebox.wasm.bridge import Bridge

_FOREVER = 3600.0


def install(bridge: Bridge) -> None:
    """Replace both."""

    @functools.wraps(time.sleep)
    def sleep(seconds: float) -> None:
        if seconds < 0:
            raise ValueError("sleep length must be non-negative")
        deadline = time.monotonic() + seconds
        while (remaining := deadline - time.monotonic()) > 0:
            bridge.sleep(remaining)

    vars(time)["sleep"] = sleep
    vars(asyncio)["run"] = _run


class _TimerLoop(asyncio.BaseEventLoop):
    """An event loop with timers and no I/O. It is its own selector."""

    def __init__(self) -> None:
        super().__init__()
        self._selector = self

    def select(self, timeout: float | None) -> list[object]:
        time.sleep(_FOREVER if timeout is None else timeout)
        return []

    def _process_events(self, _events: list[object]) -> None:
        pass

    def _write_to_self(self) -> None:
        pass

    def run_in_executor(self, _executor: object, function: Any, *args: Any) -> "asyncio.Future[Any]":  # type: ignore[override]
        """Call the function on this thread, the only one, as Pyodide's loop does."""

        async def call() -> Any:
            return function(*args)

        return self.create_task(call())


def _run(main: Coroutine[Any, Any, Any], *, debug: bool | None = None, **_options: object) -> Any:
    with _outside_the_loop(), asyncio.Runner(debug=debug, loop_factory=_TimerLoop) as runner:
        return runner.run(main)


@contextmanager
def _outside_the_loop() -> Iterator[None]:
    """Set aside Pyodide's loop, which is always running, and the task that runs the cell."""
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    if task:
        asyncio._leave_task(loop, task)
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(loop)
        if task:
            asyncio._enter_task(loop, task)
