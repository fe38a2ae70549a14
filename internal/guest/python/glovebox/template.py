"""A template: an interpreter that has loaded a set of libraries, and forks sandboxes."""

import sys

from glovebox import forkserver, heap, processes, randomness, runner, streams, warmup, worker


def main() -> None:
    """Load the libraries named on the command line. Only a sandbox gets past serve()."""
    streams.install()
    runner.install()
    processes.install()
    libraries = sys.argv[1:]
    warmup.prepare_template(libraries)
    if libraries:
        randomness.find_generators()
    sandbox = worker.Worker()  # once, rather than in every fork
    heap.seal(plug_holes=bool(libraries))  # a bare one has few, and must start quickly
    forkserver.serve()
    randomness.renew()
    sandbox.serve()
