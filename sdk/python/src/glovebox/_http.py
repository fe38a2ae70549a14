"""Just enough HTTP/1.1. http.client costs more for each call than a cell takes to run."""

from __future__ import annotations

import selectors
import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, TypeAlias
from urllib.parse import SplitResult

from ._errors import TransportError

Body: TypeAlias = "bytes | list[memoryview] | IO[bytes]"

_BLOCK = 1 << 20
_MAX_LINE = 1 << 16
# Unlike epoll, these need no descriptor of their own.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Connection:
    """One connection, for one request at a time. `status` and `headers` are the latest reply's."""

    def __init__(self, url: SplitResult, timeout: float | None) -> None:
        self._host = url.netloc.rpartition("@")[2]
        secure = url.scheme == "https"
        try:
            self.socket = socket.create_connection(
                (url.hostname, url.port or (443 if secure else 80)), timeout
            )
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if secure:
                import ssl  # slow to import

                self.socket = ssl.create_default_context().wrap_socket(
                    self.socket, server_hostname=url.hostname
                )
        except OSError as error:
            raise self._lost(error) from error
        self._reader = self.socket.makefile("rb")
        self._selector = _Selector()
        self._selector.register(self.socket, selectors.EVENT_READ)
        self.status = 0
        self.headers: dict[bytes, bytes] = {}

    def close(self) -> None:
        """Close it, which also stops any code that it was waiting for."""
        self._reader.close()
        self.socket.close()

    def is_reusable(self) -> bool:
        """Say whether it can take another request. An idle socket is readable only once closed."""
        return self.headers.get(b"connection") != b"close" and not self._selector.select(0)

    def request(self, method: str, target: str, headers: str, body: Body) -> None:
        """Send a request, and read the head of its reply. headers are whole lines."""
        head = f"{method} {target} HTTP/1.1\r\nHost: {self._host}\r\n{headers}".encode()
        try:
            # A server that refuses an upload answers without reading the rest.
            with suppress(ConnectionError):
                for piece in _framed(head, body):
                    self.socket.sendall(piece)
            self.status = 0
            while self.status < 200:
                self.status = int(self._line()[9:12])
                self.headers = self._fields()
        except (OSError, ValueError) as error:
            raise self._lost(error) from error

    def blocks(self) -> Iterator[bytes]:
        """Yield the reply's body as it arrives."""
        try:
            if self.headers.get(b"transfer-encoding") == b"chunked":
                while size := int(self._line().partition(b";")[0], 16):
                    yield from self._exactly(size)
                    self._line()
                self._fields()
            elif b"content-length" in self.headers:
                yield from self._exactly(int(self.headers[b"content-length"]))
            elif self.status not in (204, 304):
                yield from iter(lambda: self._reader.read1(_BLOCK), b"")
        except (OSError, ValueError) as error:
            raise self._lost(error) from error

    def _exactly(self, size: int) -> Iterator[bytes]:
        while size > 0:
            block = self._reader.read(min(size, _BLOCK))
            if not block:
                raise ValueError("the reply was cut short")
            size -= len(block)
            yield block

    def _line(self) -> bytes:
        line = self._reader.readline(_MAX_LINE)
        if not line.endswith(b"\n"):
            raise ValueError("the reply was cut short")
        return line.rstrip()

    def _fields(self) -> dict[bytes, bytes]:
        """Read headers in lower case: the few that matter here are blind to it."""
        fields = {}
        while line := self._line():
            name, _, value = line.lower().partition(b":")
            fields[name] = value.strip()
        return fields

    def _lost(self, error: Exception) -> TransportError:
        return TransportError(f"no answer from Glovebox at {self._host}: {error}")


def _framed(head: bytes, body: Body) -> Iterator[bytes | memoryview]:
    if isinstance(body, bytes):
        yield b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body)
    elif isinstance(body, list):
        yield b"%bContent-Length: %d\r\n\r\n" % (head, sum(piece.nbytes for piece in body))
        yield from body
    else:
        yield head + b"Transfer-Encoding: chunked\r\n\r\n"
        while block := body.read(_BLOCK):
            yield b"%x\r\n%b\r\n" % (len(block), block)
        yield b"0\r\n\r\n"
