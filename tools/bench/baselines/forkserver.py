"""The least that a new process for each run can cost: no jail, no HTTP, and the job itself rehearsed.

It forks the code in its argument for each line that it reads. The fork prints the answer.
"""

import contextlib
import gc
import io
import os
import sys

with contextlib.redirect_stdout(io.StringIO()):
    exec(sys.argv[1], {})
gc.freeze()
while os.read(0, 1):
    if os.fork() == 0:
        try:
            exec(sys.argv[1], {})
            sys.stdout.flush()
        finally:
            os._exit(0)
    os.wait()
