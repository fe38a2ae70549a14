"""The template of shells. Its forks stand in for the real interpreter, so it has nothing of the runner."""

import gc
import sys

from glovebox import charts, forkserver, heap
from glovebox.shell import interpreter, remote, server

_SETTLING_ROUNDS = 9  # CPython rewrites a function's bytecode over its first calls
_SAMPLES = {"bare": (), "data": ("bars", *("tables", "reshaping") * _SETTLING_ROUNDS)}


def main() -> None:
    """Load the libraries of the tier named on the command line. Only a sandbox gets past serve()."""
    tier = sys.argv[1]
    sys.path.remove("")
    remote.install()
    gc.disable()  # nearly all of this stays, and collections would only scatter it
    charts.gallery.open(remote.host, remote.LIMITS)  # so that the sample's chart is drawn
    interpreter.run_samples(*_SAMPLES[tier])
    charts.forget_rehearsal()
    gc.enable()
    heap.seal(plug_holes=tier != "bare")
    forkserver.serve()
    server.Shell().serve()
