"""A template: an interpreter that has loaded one tier's libraries, and forks sandboxes."""

import os
import sys

from glovebox import forkserver, heap, processes, runner, streams, warmup, worker


def main() -> None:
    """Prepare the tier named on the command line. Only a sandbox gets past serve()."""
    streams.install()
    runner.install()
    processes.install()
    tier = sys.argv[1]
    warmup.prepare_template(tier)
    sandbox = worker.Worker()  # once, rather than in every fork
    heap.seal(plug_holes=tier != "bare")  # which has few, and must start quickly
    forkserver.serve()
    _renew_randomness()
    sandbox.serve()


def _renew_randomness() -> None:
    """Replace the secrets and seeds that siblings would otherwise share. `random` does so itself."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(memoryview(os.urandom(32)).cast("I").tolist())
    if process := sys.modules.get("multiprocessing.process"):
        process.current_process().authkey = os.urandom(32)
