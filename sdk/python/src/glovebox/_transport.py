"""Requests over kept-alive connections."""

from __future__ import annotations

import json
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from . import _json
from ._errors import APIError, TransportError
from ._http import Body, Connection

_JSON = "Content-Type: application/json\r\n"
_EVENTS = _JSON + "Accept: text/event-stream\r\n"
_BYTES = "Content-Type: application/octet-stream\r\n"


def segment(text: str) -> str:
    """Escape one part of a path."""
    return quote(text, safe="")


class Transport:
    """A pool of connections to one server. Threads can share it."""

    def __init__(self, url: str, headers: Mapping[str, str], timeout: float | None) -> None:
        self._url = urlsplit(url)
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise ValueError(f"the server's URL must look like http://host:port, not {url!r}")
        for name, value in headers.items():
            if not value.isprintable():
                raise ValueError(f"the value for {name} holds a control character, such as a line break")
        self._prefix = self._url.path.rstrip("/")
        self._headers = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self._timeout = timeout
        self._idle: list[Connection] = []

    def close(self) -> None:
        """Close the idle connections."""
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def call(self, method: str, path: str, fields: Mapping[str, object] | None = None) -> Any:
        """Send fields as JSON, and decode the reply if there is one."""
        body = b"" if fields is None else _json.encode(fields)
        return json.loads(b"".join(self._exchange(method, path, _JSON, body)) or "null")

    def upload(self, method: str, path: str, body: Body) -> Any:
        """Send raw bytes, and decode the reply."""
        return json.loads(b"".join(self._exchange(method, path, _BYTES, body)))

    def fetch(self, path: str) -> bytes:
        """Return the raw bytes at path."""
        return b"".join(self._exchange("GET", path, "", b""))

    def save(self, path: str, target: Path) -> None:
        """Stream a reply of any size to a file, which is replaced only once it is whole."""
        partial = target.with_name(target.name + ".partial")
        try:
            with partial.open("wb") as file:
                file.writelines(self._exchange("GET", path, "", b""))
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def stream(
        self, path: str, fields: Mapping[str, object], last: str, handle: Callable[[str, Any], None]
    ) -> Any:
        """Pass each server-sent event to handle, and return the data of the one called last."""
        result = None
        with closing(self._exchange("POST", path, _EVENTS, _json.encode(fields))) as blocks:
            for name, data in _events(blocks):
                if name == "error":
                    raise APIError(data)
                if name == last:
                    result = data
                else:
                    handle(name, data)
        if result is None:
            raise TransportError(f"the events from {self._url.hostname} ended before the result")
        return result

    @contextmanager
    def signed(self, url: str) -> Iterator[tuple[Transport, str]]:
        """Give a transport and a path for a signed URL. Its host may differ, so it gets no key."""
        parts = urlsplit(url)
        with closing(Transport(f"{parts.scheme}://{parts.netloc}", {}, self._timeout)) as other:
            yield other, f"{parts.path}?{parts.query}"

    def _exchange(self, method: str, path: str, headers: str, body: Body) -> Generator[bytes, None, None]:
        """Yield the reply's body. Only a connection that was read to the end is used again."""
        connection = self._take()
        try:
            connection.request(method, self._prefix + path, self._headers + headers, body)
            if connection.status >= 300:
                raise _refusal(connection)
            yield from connection.blocks()
        except BaseException:
            connection.close()
            raise
        self._idle.append(connection)

    def _take(self) -> Connection:
        # Sending again after a failure could run code twice, so look before sending.
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return Connection(self._url, self._timeout)
            if connection.is_reusable():
                return connection
            connection.close()


def _events(blocks: Iterable[bytes]) -> Iterator[tuple[str, Any]]:
    """Read events as Glovebox writes them: a line for the name, and one line of JSON."""
    name, line = "", bytearray()
    for block in blocks:
        *ends, rest = block.split(b"\n")
        for end in ends:
            line += end
            if line.startswith(b"event:"):
                name = line[6:].strip().decode()
            elif line.startswith(b"data:"):
                yield name, json.loads(line[5:])
            line.clear()
        line += rest


def _refusal(reply: Connection) -> APIError:
    text = b"".join(reply.blocks()).decode(errors="replace")
    try:
        problem = dict(json.loads(text))
    except (ValueError, TypeError):  # a proxy answered, not Glovebox
        problem = {"detail": text.strip()[:200]}
    wait = reply.headers.get(b"retry-after", b"")
    return APIError({**problem, "status": reply.status}, float(wait) if wait.isdigit() else None)
