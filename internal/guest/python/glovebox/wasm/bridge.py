"""What the JavaScript around Pyodide offers."""

from typing import Protocol

from glovebox.host import Body


class JsBytes(Protocol):
    """A Uint8Array."""

    def to_bytes(self) -> bytes:
        """Copy the contents."""


class Bridge(Protocol):
    """The channel, and what WebAssembly lacks. Headers are JSON text."""

    def send(self, header: str, body: Body) -> None:
        """Send a message that has no reply."""

    def call(self, header: str, upload: Body) -> tuple[str, JsBytes]:
        """Send a request and return its reply."""

    def sleep(self, seconds: float) -> None:
        """Block, until a signal at the latest."""

    def store(self, path: str, data: Body) -> None:
        """Write a file to memory. Unlike open(), it is not the code's write for a policy to judge."""
