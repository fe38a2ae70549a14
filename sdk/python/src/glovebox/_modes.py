"""How one definition serves both clients.

Every method is written as a coroutine. AsyncClient hands it to the caller. Client's
connections block and never suspend, so its coroutines finish in one step, with no event loop.
The type parameter M tells a type checker which of the two an object came from.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Coroutine, Generator
from types import MethodType
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, overload

from typing_extensions import Self, TypeVar

if TYPE_CHECKING:
    from ._transport import Transport


class Sync:
    """Marks what came from a Client. It is the default, so `Session` means `Session[Sync]`."""


class Async:
    """Marks what came from an AsyncClient, as in `Session[Async]`. Its methods are awaited."""


M = TypeVar("M", default=Sync)
T = TypeVar("T")
P = ParamSpec("P")


class Remote(Generic[M]):
    """Something on the server, with the connections that reach it."""

    _transport: Transport


def _finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    coroutine.close()
    raise RuntimeError("Client can't wait for an event loop: use AsyncClient")


class _Method(Generic[P, T]):
    def __init__(self, method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]) -> None:
        @functools.wraps(method)
        def call(remote: Remote[Any], /, *args: P.args, **kwargs: P.kwargs) -> Any:
            coroutine = method(remote, *args, **kwargs)
            return _finish(coroutine) if remote._transport.io.blocks else self._awaitable(coroutine)

        self._method: Callable[..., Any] = method
        self._call: Callable[..., Any] = call

    def _awaitable(self, coroutine: Coroutine[Any, Any, T]) -> object:
        return coroutine


class operation(_Method[P, T]):
    """Makes a method block in a Client, and be awaited in an AsyncClient."""

    @overload
    def __get__(self, remote: Remote[Sync], owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, remote: Remote[Async], owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    @overload
    def __get__(self, remote: None, owner: type) -> Callable[..., Any]: ...
    def __get__(self, remote: Any, owner: type | None = None) -> Any:
        if remote is None:
            return self._call
        # Frameworks ask whether a method is a coroutine function, so an awaited one gets no wrapper.
        return MethodType(self._call if remote._transport.io.blocks else self._method, remote)


class opener(_Method[P, T]):
    """Makes an operation whose result `async with` can also take, without an `await`."""

    @overload
    def __get__(self, remote: Remote[Sync], owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, remote: Remote[Async], owner: type) -> Callable[P, Opening[T]]: ...
    @overload
    def __get__(self, remote: None, owner: type) -> Callable[..., Any]: ...
    def __get__(self, remote: Any, owner: type | None = None) -> Any:
        return self._call if remote is None else MethodType(self._call, remote)

    def _awaitable(self, coroutine: Coroutine[Any, Any, T]) -> object:
        return Opening(coroutine)


class Opening(Coroutine[Any, Any, T]):
    """A session that is being opened. Await it, or give it to `async with`."""

    def __init__(self, coroutine: Coroutine[Any, Any, T]) -> None:
        self._coroutine = coroutine
        self._opened: Any = None

    def __await__(self) -> Generator[Any, Any, T]:
        return self._coroutine.__await__()

    def send(self, value: Any) -> Any:
        return self._coroutine.send(value)

    def throw(self, *error: Any) -> Any:
        return self._coroutine.throw(*error)

    def close(self) -> None:
        self._coroutine.close()

    async def __aenter__(self) -> T:
        self._opened = opened = await self._coroutine
        return opened

    async def __aexit__(self, *error: object) -> None:
        await self._opened.__aexit__(*error)


class Closing(Remote[M]):
    """Something that `with` closes, or `async with` in an AsyncClient."""

    async def _close(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        if not self._transport.io.blocks:
            raise TypeError(f"this {type(self).__name__} is asynchronous: use `async with`")
        return self

    def __exit__(self, *_: object) -> None:
        _finish(self._close())

    async def __aenter__(self) -> Self:
        if self._transport.io.blocks:
            raise TypeError(f"this {type(self).__name__} blocks: use `with`, or an AsyncClient")
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._transport.io.shield(self._close())
