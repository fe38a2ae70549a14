"""The event loop behind top-level await and an async main. A session keeps it."""

import asyncio
import functools
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import Any

_loop = functools.cache(asyncio.new_event_loop)


def complete(awaitable: Awaitable[object]) -> object:
    """Run the loop until the awaitable is done."""
    if _loop().is_closed():
        _loop.cache_clear()
    loop = _loop()
    asyncio.set_event_loop(loop)
    task = asyncio.ensure_future(awaitable, loop=loop)
    try:
        with _nested_runs(loop):
            return loop.run_until_complete(task)
    except KeyboardInterrupt as interrupt:
        if task.done():
            raise
        # Left alone, the cell would go on in the next call. Cancelling it also tells where it was.
        task.cancel()
        try:
            loop.run_until_complete(task)
        except asyncio.CancelledError as cancelled:
            raise interrupt.with_traceback(cancelled.__traceback__) from None
        raise


def pending_tasks() -> set[asyncio.Task[Any]]:
    """Return the tasks that will go on when a cell next awaits."""
    return asyncio.all_tasks(_loop())


@contextmanager
def _nested_runs(outer: asyncio.AbstractEventLoop) -> Iterator[None]:
    """Let a cell that awaits also call asyncio.run, which refuses to start inside a loop."""
    original = asyncio.run

    @functools.wraps(original)
    def run(*args: Any, **options: Any) -> Any:
        if asyncio._get_running_loop() is not outer:
            return original(*args, **options)
        asyncio._set_running_loop(None)
        try:
            return original(*args, **options)
        finally:
            asyncio.set_event_loop(outer)
            asyncio._set_running_loop(outer)

    asyncio.run = run
    try:
        yield
    finally:
        asyncio.run = original
