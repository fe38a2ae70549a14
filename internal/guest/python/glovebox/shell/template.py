"""The template of shells. Its forks stand in for the real interpreter, so it has nothing of the runner."""

import gc
import os
import runpy
import sys

from glovebox import charts, forkserver, heap
from glovebox.shell import remote, server

_SAMPLES = {"bare": (), "data": ("tables", "reshaping", "bars")}


def main() -> None:
    """Load the libraries of the tier named on the command line. Only a sandbox gets past serve()."""
    tier = sys.argv[1]
    sys.path.remove("")
    remote.install()
    gc.disable()  # nearly all of this stays, and collections would only scatter it
    charts.gallery.open(remote.host, remote.LIMITS)  # so that the sample's chart is drawn
    for name in _SAMPLES[tier]:
        runpy.run_path(f"{os.path.dirname(charts.__path__[0])}/samples/{name}.py")
    charts.forget_rehearsal()
    gc.enable()
    heap.seal(plug_holes=tier != "bare")
    forkserver.serve()
    server.Shell().serve()
