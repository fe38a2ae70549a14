"""Requests to one server, and their replies."""

from __future__ import annotations

import functools
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from contextlib import asynccontextmanager, suppress
from io import TextIOBase
from os import PathLike
from pathlib import Path
from typing import IO as File
from typing import Any, TypeAlias, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import httpx

from . import _json
from ._errors import APIError, GloveboxError, TransportError
from ._io import IO
from ._records import parse

T = TypeVar("T")
Body: TypeAlias = "bytes | str | list[memoryview] | File[bytes]"

_BLOCK = 1 << 20
_JSON = {"Content-Type": "application/json"}


def segment(text: str) -> str:
    """Escape one part of a path. Dots can't be escaped, and would lead to another route."""
    if text in ("", ".", ".."):
        raise ValueError(f"{text!r} can't be an id, or a part of a file's path")
    return quote(text, safe="")


def query(**parameters: object) -> str:
    """Return the query of the parameters that are not None. A list repeats its parameter."""
    given = {
        name: str(value).lower() if isinstance(value, bool) else value
        for name, value in parameters.items()
        if value is not None
    }
    return f"?{urlencode(given, doseq=True)}" if given else ""


def milliseconds(seconds: float | None) -> int | None:
    """Convert a timeout. A tiny one must not become zero, which asks for the default."""
    return None if seconds is None else round(seconds * 1000) or 1


class Transport:
    """Sends each request once: a second try could run code twice."""

    def __init__(self, io: IO, url: str, headers: Mapping[str, str], timeout: float | None) -> None:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError(f"the server's URL must look like http://host:port, not {url!r}")
        for name, value in headers.items():
            if not value.isprintable():
                raise ValueError(f"the value for {name} holds a control character, such as a line break")
        self.io = io
        self._url = url.rstrip("/")
        self._headers = {name: value.strip() for name, value in headers.items()}
        self._extensions = {"timeout": httpx.Timeout(timeout).as_dict()}

    def parse(self, kind: type[T], data: Any) -> T:
        """Build a record whose methods use this transport."""
        result: T = parse(kind, data, self)
        return result

    async def get(self, kind: type[T], path: str) -> T:
        """Fetch a record."""
        return self.parse(kind, await self.call("GET", path))

    async def call(self, method: str, path: str, body: Mapping[str, object] | bytes | None = None) -> Any:
        """Send fields as JSON, and decode the reply if there is one."""
        content = _json.encode(body) if isinstance(body, Mapping) else body
        return _decode(await self._read(method, path, _JSON, content) or b"null")

    async def upload(self, method: str, path: str, body: Body) -> Any:
        """Send raw bytes, and decode the reply."""
        headers = {"Content-Type": "application/octet-stream"}
        content: Any = body
        if isinstance(body, list):
            views = [piece.cast("B") for piece in body if piece.nbytes]
            headers["Content-Length"] = str(sum(map(len, views)))
            blocks: Any = (view[at : at + _BLOCK] for view in views for at in range(0, len(view), _BLOCK))
            content = self.io.body(blocks)
        elif not isinstance(body, (bytes, str)):
            if isinstance(body, TextIOBase):
                raise TypeError("open the file in binary mode, as with open(path, 'rb')")
            content = self.io.body(iter(functools.partial(body.read, _BLOCK), b""))
        return _decode(await self._read(method, path, headers, content))

    async def fetch(self, path: str) -> bytes:
        """Return the raw bytes at a path, or at a signed URL."""
        return await self._read("GET", path, {}, None)

    async def save(self, path: str, to: str | PathLike[str]) -> None:
        """Stream a reply of any size to a file, which is replaced only once it is whole."""
        target = Path(to)
        partial = target.with_name(target.name + ".partial")
        try:
            with partial.open("wb") as file:
                async with self._exchange("GET", path, {}, None) as blocks:
                    async for block in blocks:
                        await self.io.offload(functools.partial(file.write, block))
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    async def stream(
        self,
        method: str,
        path: str,
        fields: Mapping[str, object] | None,
        last: Collection[str],
        handle: Callable[[str, Any], Awaitable[None]],
    ) -> Any:
        """Pass each server-sent event to handle, but return the data of one that is named in last."""
        result, events = None, _Events()
        content = None if fields is None else _json.encode(fields)
        async with self._exchange(method, path, {**_JSON, "Accept": "text/event-stream"}, content) as blocks:
            async for block in blocks:
                for name, data in events.read(block):
                    if name == "error":
                        raise APIError(data)
                    if name in last:
                        result = data
                    else:
                        await handle(name, data)
        if result is None:
            raise TransportError("the events from Glovebox ended before the result")
        return result

    async def discard(self, *paths: str) -> None:
        """Delete what a call leaves behind. A failure to tidy up must not hide its result or error."""

        async def delete() -> None:
            for path in paths:
                with suppress(GloveboxError):
                    await self.call("DELETE", path)

        if paths:
            await self.io.shield(delete())

    async def _read(self, method: str, path: str, headers: Mapping[str, str], content: Any) -> bytes:
        async with self._exchange(method, path, headers, content) as blocks:
            return b"".join([block async for block in blocks])

    @asynccontextmanager
    async def _exchange(
        self, method: str, path: str, headers: Mapping[str, str], content: Any
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        # A signed URL may have another host, so it gets no key.
        url, headers = (
            (self._url + path, {**self._headers, **headers}) if path[:1] == "/" else (path, headers)
        )
        encoded = httpx.Headers(headers, encoding="utf-8")
        request = httpx.Request(method, url, headers=encoded, content=content, extensions=self._extensions)
        async with self.io.send(request) as (response, blocks):
            if not response.is_success:
                raise _refusal(response, b"".join([block async for block in blocks]))
            yield blocks


class _Events:
    """Reads events as Glovebox writes them: a line for the name, and one line of JSON."""

    def __init__(self) -> None:
        self._name = ""
        self._line = bytearray()

    def read(self, block: bytes) -> list[tuple[str, Any]]:
        events = []
        *ends, rest = block.split(b"\n")
        for end in ends:
            self._line += end
            if self._line.startswith(b"event:"):
                self._name = self._line[6:].strip().decode()
            elif self._line.startswith(b"data:"):
                events.append((self._name, _decode(self._line[5:])))
            self._line.clear()
        self._line += rest
        return events


def _decode(reply: bytes | bytearray) -> Any:
    try:
        return _json.loads(reply)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise TransportError(f"something other than Glovebox answered: {bytes(reply[:80])!r}") from error


def _refusal(response: httpx.Response, body: bytes) -> APIError:
    text = body.decode(errors="replace")
    try:
        problem = dict(json.loads(text))
    except (ValueError, TypeError):  # a proxy answered, not Glovebox
        problem = {"detail": text.strip()[:200]}
    wait = response.headers.get("Retry-After", "")
    return APIError({**problem, "status": response.status_code}, float(wait) if wait.isdigit() else None)
