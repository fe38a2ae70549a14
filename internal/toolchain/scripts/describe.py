"""Prints where this interpreter really lives. Run with -I -S."""

import json
import os
import platform
import sys
import sysconfig

if sys.implementation.name != "cpython" or sysconfig.get_config_var("Py_GIL_DISABLED"):
    sys.exit("the pinned wheels are for the standard build of CPython")

description = {
    "executable": getattr(sys, "_base_executable", sys.executable),
    "version": platform.python_version(),
    "files": [path for path in sys.path if os.path.exists(path)],
}
json.dump(description, sys.stdout)
