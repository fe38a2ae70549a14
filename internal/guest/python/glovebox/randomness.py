"""The secrets and seeds that forks of one process would otherwise share."""

import os
import sys


def renew() -> None:
    """Replace them. The module random does so itself."""
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed(memoryview(os.urandom(32)).cast("I").tolist())
    if process := sys.modules.get("multiprocessing.process"):
        process.current_process().authkey = os.urandom(32)
