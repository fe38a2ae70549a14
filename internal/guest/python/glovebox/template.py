"""A template: an interpreter that has loaded one tier's libraries, and forks sandboxes."""

import sys

from glovebox import forkserver, heap, processes, randomness, runner, streams, warmup, worker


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
    randomness.renew()
    sandbox.serve()
