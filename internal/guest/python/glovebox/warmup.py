"""Runs sample jobs on data of its own, so that a user's code finds its way prepared.

In a template that loads what libraries import late, and fills their caches. In a waiting
sandbox it copies the shared pages that a run writes to, before anyone is waiting for them.
"""

import gc
import importlib
import os
import sys
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import Any

from glovebox import charts, hooks, source
from glovebox.charts import gallery
from glovebox.host import Body, Header, ServerError
from glovebox.runner import Runner

_SAMPLES = os.path.join(os.path.dirname(__file__), "samples")

# CPython rewrites a function's bytecode over its first calls. Sessions share what their template rewrote.
_SETTLING_ROUNDS = 9
_ALWAYS = "math random"  # whatever is added here makes every fork dearer

# For each of the libraries in internal/guest/libraries.go: the modules that a template imports,
# the samples that it runs, and those that a waiting sandbox runs.
_LIBRARIES = {
    "pandas": (
        "traceback glovebox.task glovebox.frames.cells glovebox.tasks.frame_check"
        " glovebox.denials glovebox.hints glovebox.allowlist",
        "tables reshaping",
        "tables reshaping",
    ),
    "matplotlib": (
        "glovebox.forks glovebox.state",  # sessions are forked from this template
        "bars figures" + " tables reshaping" * (_SETTLING_ROUNDS - 1),
        "bars",
    ),
    "openpyxl": ("openpyxl", "", ""),
    "duckdb": ("glovebox.connections", "queries", ""),
    "plotly": ("plotly.graph_objects plotly.subplots", "interactive", ""),
    "sympy": ("", "algebra", ""),
    "scipy": (
        "scipy.cluster.hierarchy scipy.integrate scipy.interpolate scipy.optimize scipy.signal",
        "significance",
        "significance",
    ),
    "seaborn": ("", "crops", ""),
    "sklearn": (
        "sklearn.cluster sklearn.compose sklearn.datasets sklearn.decomposition sklearn.ensemble"
        " sklearn.feature_extraction.text sklearn.impute sklearn.naive_bayes sklearn.neighbors sklearn.svm",
        "classifier",
        "classifier",
    ),
    "statsmodels": ("statsmodels.formula.api statsmodels.tsa.api", "regression", "regression"),
}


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


def prepare_template(libraries: list[str]) -> None:
    """Load and exercise the libraries."""
    gc.disable()  # nearly all of this stays, and collections would only scatter it
    # Without this DuckDB takes the process for a terminal, and draws progress bars.
    sys.modules["__main__"].__file__ = source.FILE
    hooks.after_import("joblib._multiprocessing_helpers", lambda _: None, during=_pretend_semaphores)
    for module in " ".join([_ALWAYS, *(_LIBRARIES[name][0] for name in libraries)]).split():
        importlib.import_module(module)
    _rehearse(" ".join(_LIBRARIES[name][1] for name in libraries).split())
    charts.forget_rehearsal()
    if options := sys.modules.get("glovebox.state.options"):
        options.note_defaults()
    gc.enable()


@contextmanager
def _pretend_semaphores() -> Iterator[None]:
    """joblib gives up on processes if it can't make one as it loads. A sandbox can, but a template can't."""
    module: Any = importlib.import_module("_multiprocessing")
    real, module.SemLock = module.SemLock, lambda *_args, **_options: None
    try:
        yield
    finally:
        module.SemLock = real


def warm_sandbox(request: Header) -> None:
    """Exercise what the run is likely to use, and load what a template can't."""
    names = request["what"].split()
    _rehearse(" ".join(_LIBRARIES[name][2] for name in names if name in _LIBRARIES).split())
    if names and names[-1].endswith("-connection"):
        sys.modules["glovebox.connections"].open_ahead(names[-1])
    if request.get("package"):
        sys.path.append(request["path"])
        importlib.import_module(request["package"])


def _rehearse(jobs: list[str]) -> None:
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
