"""HTTP over kept-alive connections."""

from __future__ import annotations

import json
import selectors
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import IO, Any, TypeAlias
from urllib.parse import quote, urlsplit

from . import _json
from ._errors import APIError, TransportError

Body: TypeAlias = "bytes | IO[bytes] | Iterable[memoryview] | None"

_BLOCK = 1 << 20
_JSON = {"Content-Type": "application/json"}
_EVENTS = {**_JSON, "Accept": "text/event-stream"}
# Unlike epoll, these need no descriptor of their own.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


def segment(text: str) -> str:
    """Escape one part of a path."""
    return quote(text, safe="")


class Transport:
    """A pool of connections to one server. Threads can share it."""

    def __init__(self, url: str, headers: Mapping[str, str], timeout: float | None) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.netloc:
            raise ValueError(f"the server's URL must look like http://host:port, not {url!r}")
        self._connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        self._host = parts.netloc
        self._prefix = parts.path.rstrip("/")
        self._headers = headers
        self._timeout = timeout
        self._idle: list[HTTPConnection] = []

    def close(self) -> None:
        """Close the idle connections."""
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def call(self, method: str, path: str, fields: Mapping[str, object] | None = None) -> Any:
        """Send fields as JSON, and decode the reply if there is one."""
        body = None if fields is None else _json.encode(fields)
        return json.loads(self.fetch(method, path, body, _JSON) or "null")

    def upload(self, method: str, path: str, body: Body, length: int | None = None) -> Any:
        """Send raw bytes, and decode the reply if there is one."""
        headers = {"Content-Type": "application/octet-stream"}
        if length is not None:
            headers["Content-Length"] = str(length)
        return json.loads(self.fetch(method, path, body, headers) or "null")

    def fetch(
        self, method: str, path: str, body: Body = None, headers: Mapping[str, str] | None = None
    ) -> bytes:
        """Return the whole reply."""
        with self._exchange(method, path, body, headers or {}) as reply, self._on_the_wire():
            return reply.read()

    def save(self, path: str, target: Path) -> None:
        """Stream a reply of any size to a file, which is replaced only once it is whole."""
        partial = target.with_name(target.name + ".partial")
        try:
            with self._exchange("GET", path, None, {}) as reply, partial.open("wb") as file:
                while block := self._read(reply.read):
                    file.write(block)
                if reply.length:
                    raise TransportError(f"the reply from {self._host} was cut short")
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    @contextmanager
    def signed(self, url: str) -> Iterator[tuple[Transport, str]]:
        """Give a transport and a path for a signed URL. Its host may differ, so it gets no key."""
        parts = urlsplit(url)
        with closing(Transport(f"{parts.scheme}://{parts.netloc}", {}, self._timeout)) as other:
            yield other, f"{parts.path}?{parts.query}"

    def stream(
        self, path: str, fields: Mapping[str, object], last: str, handle: Callable[[str, Any], None]
    ) -> Any:
        """Pass each server-sent event to handle, and return the data of the one called last."""
        with self._exchange("POST", path, _json.encode(fields), _EVENTS) as reply:
            for name, data in self._events(reply):
                if name == "error":
                    raise APIError(data)
                if name == last:
                    self._read(reply.read)
                    return data
                handle(name, data)
        raise TransportError(f"the events from {self._host} ended before the result")

    def _events(self, reply: HTTPResponse) -> Iterator[tuple[str, Any]]:
        name, data = "", bytearray()
        while line := self._read(reply.readline):
            if line.startswith(b"event:"):
                name = line[6:].strip().decode()
            elif line.startswith(b"data:"):
                data += line[5:]
            elif data and not line.strip():
                yield name, json.loads(data)
                name, data = "", bytearray()
            elif data and not line.startswith(b":"):
                data += line  # the rest of a line longer than a block

    def _read(self, read: Callable[[int], bytes]) -> bytes:
        with self._on_the_wire():
            return read(_BLOCK)

    @contextmanager
    def _exchange(
        self, method: str, path: str, body: Body, headers: Mapping[str, str]
    ) -> Iterator[HTTPResponse]:
        connection = self._take()
        try:
            with self._on_the_wire():
                # A server that refuses an upload answers without reading the rest.
                with suppress(BrokenPipeError, ConnectionResetError):
                    connection.request(
                        method, self._prefix + path, body, {**self._headers, **headers}
                    )
                reply = connection.getresponse()
                if reply.status >= 300:
                    raise _refusal(reply)
            yield reply
        except BaseException:
            # This also stops the code on the server, as after a KeyboardInterrupt.
            connection.close()
            raise
        self._idle.append(connection)

    @contextmanager
    def _on_the_wire(self) -> Iterator[None]:
        try:
            yield
        except (OSError, HTTPException) as error:
            raise TransportError(f"no answer from Glovebox at {self._host}: {error}") from error

    def _take(self) -> HTTPConnection:
        try:
            connection = self._idle.pop()
        except IndexError:
            return self._connect(self._host, timeout=self._timeout, blocksize=_BLOCK)
        # Sending again after a failure could run code twice, so look first: an idle
        # socket is readable only if the server has closed it.
        if connection.sock is not None:
            with _Selector() as selector:
                selector.register(connection.sock, selectors.EVENT_READ)
                if selector.select(0):
                    connection.close()
        return connection


def _refusal(reply: HTTPResponse) -> APIError:
    text = reply.read().decode(errors="replace")
    try:
        problem = dict(json.loads(text))
    except (ValueError, TypeError):  # a proxy answered, not Glovebox
        problem = {"detail": text.strip()[:200] or reply.reason}
    wait = reply.getheader("Retry-After", "")
    return APIError({**problem, "status": reply.status}, float(wait) if wait.isdigit() else None)
