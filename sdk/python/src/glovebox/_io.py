"""All that differs between Client and AsyncClient: how they wait."""

from __future__ import annotations

import asyncio
import functools
import inspect
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, closing, contextmanager
from typing import Any, ClassVar, Protocol, TypeVar

import httpx

from ._errors import TransportError

T = TypeVar("T")
Reply = tuple[httpx.Response, AsyncIterator[bytes]]

# A request takes a transport to itself. One pool for all would scan every connection for each
# request, and can close a connection that another thread has just begun to use.
_LIMITS = httpx.Limits(keepalive_expiry=30)


@functools.cache
def _trust() -> ssl.SSLContext:
    """Trust the system's authorities, which httpx's own list would leave out. They are slow to load."""
    return ssl.create_default_context()


@contextmanager
def _reaching(request: httpx.Request) -> Iterator[None]:
    try:
        yield
    except httpx.RequestError as error:
        host, reason = request.url.netloc.decode(), str(error) or type(error).__name__
        raise TransportError(f"no answer from Glovebox at {host}: {reason}") from error


class IO(Protocol):
    """Connections, and the other things that take time."""

    blocks: ClassVar[bool]

    def body(self, pieces: Iterator[bytes]) -> Any:
        """Return pieces as the content of a request."""

    def send(self, request: httpx.Request) -> AbstractAsyncContextManager[Reply]:
        """Give a reply and its body as it arrives. To leave early is to hang up."""

    async def close(self) -> None:
        """Close the idle connections."""

    async def offload(self, work: Callable[[], T]) -> T:
        """Do work that would hold up an event loop."""

    async def resolve(self, value: object) -> object:
        """Wait for what one of the caller's functions returned, if it is awaitable."""

    async def gather(self, work: Sequence[Callable[[], Awaitable[T]]]) -> list[T]:
        """Do several things: side by side on an event loop, and otherwise in order."""

    async def shield(self, tidying: Coroutine[Any, Any, None]) -> None:
        """Tidy up, even if the caller has been cancelled."""


class BlockingIO:
    """Does everything on the calling thread."""

    blocks: ClassVar[bool] = True

    def __init__(self) -> None:
        self._idle: list[httpx.HTTPTransport] = []

    def body(self, pieces: Iterator[bytes]) -> Any:
        return pieces

    @asynccontextmanager
    async def send(self, request: httpx.Request) -> AsyncIterator[Reply]:
        async def blocks() -> AsyncGenerator[bytes, None]:
            with _reaching(request):
                for block in response.iter_bytes():
                    yield block

        try:
            connection = self._idle.pop()
        except IndexError:
            connection = httpx.HTTPTransport(verify=_trust(), limits=_LIMITS)
        try:
            with _reaching(request):
                response = connection.handle_request(request)
            with closing(response):
                async with aclosing(blocks()) as body:
                    yield response, body
        finally:
            self._idle.append(connection)

    async def close(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    async def offload(self, work: Callable[[], T]) -> T:
        return work()

    async def resolve(self, value: object) -> object:
        if inspect.iscoroutine(value):
            value.close()
            raise TypeError(f"{value.__qualname__} is async, so it needs an AsyncClient")
        return value

    async def gather(self, work: Sequence[Callable[[], Awaitable[T]]]) -> list[T]:
        return [await each() for each in work]

    async def shield(self, tidying: Coroutine[Any, Any, None]) -> None:
        await tidying


class AsyncIO:
    """Waits on asyncio's running loop."""

    blocks: ClassVar[bool] = False

    def __init__(self) -> None:
        self._idle: dict[asyncio.AbstractEventLoop, list[httpx.AsyncHTTPTransport]] = {}
        self._tidying: set[asyncio.Task[None]] = set()  # a loop holds its tasks only weakly

    async def body(self, pieces: Iterator[bytes]) -> Any:
        while piece := await asyncio.to_thread(next, pieces, b""):
            yield piece

    @asynccontextmanager
    async def send(self, request: httpx.Request) -> AsyncIterator[Reply]:
        async def blocks() -> AsyncGenerator[bytes, None]:
            with _reaching(request):
                async for block in response.aiter_bytes():
                    yield block

        idle = self._idle_here()
        connection = idle.pop() if idle else httpx.AsyncHTTPTransport(verify=_trust(), limits=_LIMITS)
        try:
            with _reaching(request):
                response = await connection.handle_async_request(request)
            async with aclosing(response), aclosing(blocks()) as body:
                yield response, body
        finally:
            idle.append(connection)

    def _idle_here(self) -> list[httpx.AsyncHTTPTransport]:
        """A connection belongs to its loop, and a serverless function may have a new loop for each call."""
        for loop in list(self._idle):
            if loop.is_closed():
                self._idle.pop(loop, None)
        return self._idle.setdefault(asyncio.get_running_loop(), [])

    async def close(self) -> None:
        idle = self._idle_here()
        while idle:
            await idle.pop().aclose()

    async def offload(self, work: Callable[[], T]) -> T:
        def guarded() -> T:
            try:
                return work()
            except StopIteration as error:  # a future can't hold one, and would never end
                raise RuntimeError("it raised StopIteration") from error

        return await asyncio.to_thread(guarded)

    async def resolve(self, value: object) -> object:
        return await value if inspect.isawaitable(value) else value

    async def gather(self, work: Sequence[Callable[[], Awaitable[T]]]) -> list[T]:
        return await asyncio.gather(*(each() for each in work))

    async def shield(self, tidying: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(tidying)
        self._tidying.add(task)
        task.add_done_callback(self._tidying.discard)
        # A server that doesn't answer must not hold up the caller's own deadline for long.
        if (await asyncio.wait([task], timeout=10))[0]:
            task.result()
