"""Python runs this as it starts. One that a shell command started gets packages on demand, and fonts."""

import os

if "GLOVEBOX_SHELL" in os.environ:
    from glovebox.shell import remote

    remote.install()
    remote.connect()
