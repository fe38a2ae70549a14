"""`call-tool JOB ADDRESS FUNCTION ARGUMENT_COUNT`, to which a tool's shell function passes its JSON.

It runs without site, and imports no module that takes time to load.
"""

import _signal
import sys

from glovebox.shell import wire


def main() -> None:
    """Print the tool's value, or its error."""
    for number in _signal.SIGINT, _signal.SIGPIPE:
        _signal.signal(number, _signal.SIG_DFL)
    job, address, function, count = sys.argv[1:]
    header = {"type": "tool", "job": job, "function": function, "count": int(count)}
    try:
        connection = wire.connect(address)
        wire.send(connection, (header, sys.stdin.buffer.read()))
        (status, text), _ = wire.receive(connection)
    except (OSError, EOFError):
        status, text = 1, f"{function}: this tool was for an earlier call, which has ended\n".encode()
    (sys.stderr if status else sys.stdout).buffer.write(text)
    sys.exit(status)
