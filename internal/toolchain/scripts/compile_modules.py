"""Compiles the modules named on stdin, which lie under argv[1] and will be seen under argv[2]."""

import gc
import py_compile
import sys

gc.disable()
host_dir, guest_dir = sys.argv[1:]
for line in sys.stdin:
    path = line.rstrip("\n")
    # Quiet, since packages also ship templates that only look like modules. Unchecked,
    # since the source never changes, while a copy of the cache changes its times.
    py_compile.compile(
        path,
        dfile=guest_dir + path.removeprefix(host_dir),
        invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
        quiet=2,
    )
