"""Passes on to the server what commands ask for, since only the process that started them has the channel."""

import _socket
import os
from collections.abc import Iterable

from glovebox.host import Header, Host, ServerError
from glovebox.shell import ADDRESS_VARIABLE, GUEST_DIRECTORY, wire

_CALLS = ("install", "load_frame", "save_frame")
_MESSAGES = ("image", "display")
_PATIENCE_SECONDS = 10  # with a command that stops in the middle of a message


class Relay:
    """A socket that commands connect to, with one message each time."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.address = f"glovebox-{os.urandom(6).hex()}"
        self.listener = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
        self.listener.bind("\0" + self.address)
        self.listener.listen(128)
        self.package_paths: list[str] = []  # Python's

    def environment(self) -> dict[str, str]:
        """Return the variables with which commands find this relay, and the programs that use it."""
        ours = [f"{GUEST_DIRECTORY}/bin", f"{GUEST_DIRECTORY}/shell/bin"]
        others = [path for path in os.environ.get("PATH", os.defpath).split(":") if path not in ours]
        return {ADDRESS_VARIABLE: self.address, "PATH": ":".join([*ours, *others])}

    def add_package_paths(self, paths: Iterable[str]) -> None:
        """Have interpreters that start from now on import from these too."""
        self.package_paths += [path for path in paths if path not in self.package_paths]

    def accept(self) -> tuple[_socket.socket, Header, bytes, list[int]] | None:
        """Return the next connection with its message's header, body and descriptors, unless it sent none."""
        connection = _socket.socket(fileno=self.listener._accept()[0])  # type: ignore[attr-defined]
        connection.settimeout(_PATIENCE_SECONDS)
        try:
            (header, body), descriptors = wire.receive(connection)
        except (OSError, EOFError, ValueError, TypeError):
            connection.close()
            return None
        return connection, header, body, descriptors

    def answer(self, connection: _socket.socket, header: Header, body: bytes) -> None:
        """Do what a message asks and hang up. One that is not for the server gets no answer."""
        try:
            if header["type"] == "paths":
                wire.send(connection, ({"paths": self.package_paths}, b""))
            elif header["type"] in _MESSAGES:
                self._host.send(header, body)
                wire.send(connection, ({}, b""))
            elif header["type"] in _CALLS:
                wire.send(connection, self._call(header, body))
        except OSError:
            pass  # the command has gone
        finally:
            connection.close()

    def _call(self, header: Header, upload: bytes) -> tuple[Header, bytes]:
        try:
            reply, body = self._host.call(header, upload)
        except ServerError as refusal:
            return {"error": str(refusal)}, b""
        if "ecosystem" not in header:
            self.add_package_paths(reply.get("paths") or ())
        return reply, body
