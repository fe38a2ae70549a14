"""Shell commands that a cell runs."""

import _signal
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from glovebox import packages
from glovebox.shell import bash, pictures, remote
from glovebox.shell.relay import Relay

_PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}|\$\$(?=\w)|\$([A-Za-z_]\w*)|\$?\{([^{}]+)\}")

# All but a quotation mark that is never closed.
_FORMAT_SPEC = re.compile(r":([\w.,<>^=+#%-]+)$")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^'"]""")


class Lines(list[str]):
    """A command's output, with the views that IPython gives it."""

    @property
    def s(self) -> str:
        """The lines, joined by spaces."""
        return " ".join(self)

    @property
    def n(self) -> str:
        """The lines, as one text."""
        return "\n".join(self)

    def grep(self, pattern: str) -> "Lines":
        """Return the lines that match."""
        return Lines(line for line in self if re.search(pattern, line, re.IGNORECASE))


def expand(command: str, caller: FrameType) -> str:
    """Put the cell's values in place of `$name` and `{expression}`. What isn't the cell's is the shell's."""
    names = {**caller.f_globals, **caller.f_locals}

    def replace(match: re.Match[str]) -> str:
        doubled, variable, expression = match.groups()
        if doubled is not None or match[0] == "$$":
            return "$" if doubled is None else f"{{{doubled}}}"
        if variable:
            is_quoted = _QUOTED.sub("", command[: match.start()] + '"').startswith("'")
            return str(names[variable]) if variable in names and not is_quoted else match[0]
        expression, spec, *_ = [*_FORMAT_SPEC.split(expression.strip()), ""]
        with suppress(Exception):  # such as a program for awk
            if names.keys() & compile(expression, "<string>", "eval").co_names:
                return format(eval(expression, names), spec)
        return match[0]

    return _PLACEHOLDER.sub(replace, command)


def run(script: str, *, capture: bool = False) -> tuple[int, Lines]:
    """Run a script in bash. Return its exit code and, with capture, all that it printed."""
    sys.audit("subprocess.Popen", "bash", [script], None, None)  # the strict policy explains itself best here
    output, errors = (subprocess.PIPE, subprocess.STDOUT) if capture else (None, None)
    before = pictures.find()
    with _relay() as environment:
        process = subprocess.Popen(
            ["bash", "-c", script], stdout=output, stderr=errors, env=environment, process_group=0
        )
        try:
            printed = process.communicate()[0] or b""
        except BaseException:
            bash.signal_groups(bash.family_groups(process.pid), _signal.SIGKILL)
            process.wait()
            raise
    pictures.send_new(packages.installer.host(), before, remote.LIMITS["limits"])
    return process.returncode, Lines(printed.decode(errors="replace").splitlines())


@contextmanager
def _relay() -> Iterator[dict[str, str]]:
    """Let commands have packages installed, which the cell can then import too."""
    host = packages.installer.host()
    relay = Relay(host)
    relay.add_package_paths(packages.installed_paths())

    def serve() -> None:
        with suppress(OSError):  # the listener has been shut down
            while True:
                if message := relay.accept():
                    connection, header, body, descriptors = message
                    relay.answer(connection, header, body)
                    for fd in descriptors:
                        os.close(fd)

    server = threading.Thread(target=serve, daemon=True)
    server.start()
    try:
        yield {**os.environ, **relay.environment()}
    finally:
        relay.listener.shutdown(0)
        server.join()
        relay.listener.close()
        packages.installer.open(host, relay.package_paths)
