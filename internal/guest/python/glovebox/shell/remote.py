"""Glovebox in an interpreter that a command started. It reaches the server by way of its shell."""

import builtins
import os
from collections.abc import Awaitable

from glovebox import adapters, charts, hooks, packages
from glovebox.dataframes import Dataframes
from glovebox.host import Body, Header, ServerError
from glovebox.shell import ADDRESS_VARIABLE, pictures, wire

# The server applies the real limit on images, and takes a message of this size whatever its limits.
LIMITS = {"limits": {"images": 1000, "result_bytes": 4 << 20}}


class Remote:
    """The Host of a command."""

    interruptible = False

    def __init__(self) -> None:
        self.address = ""

    def send(self, header: Header, body: Body = b"") -> None:
        """Send an image or a display, but for a picture that the shell will find as a file."""
        if not header.get("saved_as", "").lower().endswith(pictures.SUFFIXES):
            self._ask(header, body)

    def call(self, header: Header, upload: Body = b"") -> tuple[Header, bytes]:
        """Ask the server for something."""
        reply, body = self._ask(header, upload)
        if reply.get("error"):
            raise ServerError(reply["error"])
        return reply, body

    def _ask(self, header: Header, body: Body) -> tuple[Header, bytes]:
        try:
            connection = wire.connect(self.address)
            try:
                wire.send(connection, (header, body))
                answer: tuple[Header, bytes] = wire.receive(connection)[0]
            finally:
                connection.close()
        except (OSError, EOFError):
            return {"error": "the shell that started this program has ended"}, b""
        return answer

    async def wait(self, awaitable: Awaitable[object]) -> object:
        """Return what the awaitable gives."""
        return await awaitable

    def wind_down(self, *, failed: bool) -> None:
        """Do nothing: this interpreter exits by itself."""


host = Remote()


def install() -> None:
    """Prepare the interpreter. Call it once, before any library is imported."""
    adapters.install()
    hooks.after_import("venv", hooks.lazily("shell.venvs.adapt"))
    frames = Dataframes(host)
    vars(builtins).update(load_dataframe=frames.load, save_dataframe=frames.save)


def connect(package_paths: list[str] | None = None) -> None:
    """Start using the shell that the environment names."""
    host.address = os.environ[ADDRESS_VARIABLE]
    if package_paths is None:
        package_paths = host._ask({"type": "paths"}, b"")[0].get("paths", [])
    packages.installer.open(host, package_paths)
    charts.gallery.open(host, LIMITS)
