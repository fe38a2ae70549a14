"""What the runner needs from the place where it runs: a process, or Pyodide."""

from collections.abc import Awaitable
from typing import Any, Protocol

Header = dict[str, Any]
Body = bytes | memoryview
# The modes of a run message that is about a session's variables, and has no code.
STATE_MODES = ("save", "restore", "variables")


class ServerError(RuntimeError):
    """The server turned a call down, or can't be called from here."""


class Host(Protocol):
    """The way to the server, and the parts of a run that depend on the platform."""

    # The runner sets this while a KeyboardInterrupt would stop the user's code
    # and nothing else. At other times the host must not raise one.
    interruptible: bool

    def send(self, header: Header, body: Body = b"") -> None:
        """Send a message that has no reply."""

    def call(self, header: Header, upload: Body = b"") -> tuple[Header, bytes]:
        """Send a message with upload as its body or its frame, and return the reply.

        A reply that has an error is raised as ServerError.
        """

    async def wait(self, awaitable: Awaitable[object]) -> object:
        """Return what the user's awaitable gives."""

    def wind_down(self, *, failed: bool) -> None:
        """Do what the interpreter would do on exit. Only one-shot runs call it."""
