"""Threads and tasks that a session's earlier calls left running. They go on, but unheard."""

import sys
from typing import Any

# A pool's threads do whatever the current call gives them.
_POOL_MODULES = ("concurrent.futures.thread", "multiprocessing.pool")

_leftovers: set[object] = set()


def note() -> bool:
    """Note what is still running as a call ends, and report whether anything is."""
    _leftovers.clear()
    if threading := sys.modules.get("threading"):
        _leftovers.update(thread for thread in threading.enumerate() if _is_own_job(thread))
        _leftovers.discard(threading.main_thread())
    if eventloop := sys.modules.get("glovebox.eventloop"):
        _leftovers.update(eventloop.pending_tasks())
    return bool(_leftovers)


def is_leftover() -> bool:
    """Report whether the calling thread or task is one of them."""
    if not _leftovers:
        return False
    if sys.modules["threading"].current_thread() in _leftovers:
        return True
    asyncio = sys.modules.get("asyncio")
    return bool(asyncio and asyncio._get_running_loop() and asyncio.current_task() in _leftovers)


def _is_own_job(thread: Any) -> bool:
    return getattr(getattr(thread, "_target", None), "__module__", None) not in _POOL_MODULES
