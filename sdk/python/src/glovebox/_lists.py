"""Lists of stored things."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar
from urllib.parse import urlencode

from ._transport import Transport

T = TypeVar("T")


class Page(list[T]):
    """Things, newest first. Pass `next_cursor` as `cursor` for the next page; it is None on the last."""

    def __init__(self, items: Iterable[T], next_cursor: str | None) -> None:
        super().__init__(items)
        self.next_cursor = next_cursor


def fetch_page(
    transport: Transport,
    name: str,
    parse: Callable[[Mapping[str, Any], Transport], T],
    limit: int | None,
    cursor: str | None,
) -> Page[T]:
    """Fetch a page of /v1/NAME."""
    query = {key: value for key, value in (("limit", limit), ("cursor", cursor)) if value is not None}
    reply = transport.call("GET", f"/v1/{name}?{urlencode(query)}")
    return Page((parse(item, transport) for item in reply[name]), reply["next_cursor"])
