"""Runs sample jobs on data of its own, so that a user's code finds its way prepared.

In a template that loads what libraries import late, and fills their caches. In a waiting
sandbox it copies the shared pages that a run writes to, before anyone is waiting for them.
"""

import gc
import importlib
import os
import sys
from collections.abc import Awaitable

from glovebox import charts, source
from glovebox.charts import gallery
from glovebox.host import Body, Header, ServerError
from glovebox.runner import Runner

_SAMPLES = os.path.join(os.path.dirname(__file__), "samples")

# What each tier loads besides the runner. Everything in the bare tier makes every fork dearer.
_BARE = ("math", "random")
_DATA = (
    *_BARE,
    "traceback",
    "glovebox.task",
    "glovebox.frames.cells",
    "glovebox.tasks.frame_check",
    "glovebox.denials",
    "glovebox.hints",
    "glovebox.allowlist",
)
_SESSION = (*_DATA, "glovebox.forks", "glovebox.state")  # sessions are forked from the plot tier
_MODULES = {"bare": _BARE, "data": _DATA, "plot": _SESSION, "stats": _DATA}
# CPython rewrites a function's bytecode over its first calls. Sessions share what their template rewrote.
_SETTLING_ROUNDS = 9
_TEMPLATE_JOBS = {
    "bare": (),
    "data": ("tables", "reshaping"),
    "plot": ("bars", "figures", *("tables", "reshaping") * _SETTLING_ROUNDS),
    "stats": ("tables", "reshaping", "bars", "figures", "crops"),
}
_SANDBOX_JOBS = {"data": ("tables", "reshaping"), "plot": ("tables", "bars")}


class _Nobody:
    """A host that goes nowhere."""

    interruptible = False

    def send(self, header: Header, body: Body = b"") -> None:
        pass

    def call(self, header: Header, _upload: Body = b"") -> tuple[Header, bytes]:
        raise ServerError(f"{header['type']} during the warm-up")

    async def wait(self, awaitable: Awaitable[object]) -> object:
        raise ServerError(f"{awaitable} during the warm-up")

    def wind_down(self, *, failed: bool) -> None:
        pass


def prepare_template(tier: str) -> None:
    """Load and exercise a tier's libraries."""
    gc.disable()  # nearly all of this stays, and collections would only scatter it
    for name in _MODULES[tier]:
        importlib.import_module(name)
    _rehearse(_TEMPLATE_JOBS[tier])
    charts.forget_rehearsal()
    if options := sys.modules.get("glovebox.state.options"):
        options.note_defaults()
    gc.enable()


def warm_sandbox(flavour: str) -> None:
    """Exercise what a run of this flavour is likely to use."""
    _rehearse(_SANDBOX_JOBS.get(flavour, ()))


def _rehearse(jobs: tuple[str, ...]) -> None:
    main = sys.modules["__main__"]
    _run(b"def main(n):\n    return {'n': [n * 2.5, str(n)]}\nprint(end='')\nmain(1)", "cell", b"")
    _run(b"def main(n):\n    return n + 1", "function", b'{"n": 1}')
    for job in jobs:
        with open(f"{_SAMPLES}/{job}.py", "rb") as file:
            _run(file.read(), "script", b"")
    gallery.close(keep_interpreter=True)
    gallery.last_shown = None
    source.cells.clear()
    sys.modules["__main__"] = main
    del sys.modules[source.MODULE]  # or each fork would free the last job's data
    sys.path.remove(source.WORK)
    sys.path_importer_cache.pop(source.WORK, None)


def _run(code: bytes, mode: str, arguments: bytes) -> None:
    limits = {"result_bytes": 1 << 20, "images": 10}
    request = {"mode": mode, "code_bytes": len(code), "arguments_bytes": len(arguments), "limits": limits}
    done, _ = Runner(_Nobody()).run_blocking(request, code + arguments)
    if "error" in done:
        raise RuntimeError(f"the warm-up failed:\n{done['error']['traceback']}")
