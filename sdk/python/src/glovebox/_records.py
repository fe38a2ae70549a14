"""The server's JSON as dataclasses, whose fields have the API's own names."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable
from datetime import datetime
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

from ._modes import Remote

T = TypeVar("T")
_Parser = Callable[[Any, object], Any]


class Page(list[T]):
    """A part of a list. Pass `next_cursor` as `cursor` for the next page; it is None on the last."""

    def __init__(self, items: Iterable[T], next_cursor: str | None) -> None:
        super().__init__(items)
        self.next_cursor = next_cursor


def parse(kind: Any, data: Any, transport: object = None) -> Any:
    """Build a value of the type kind. What the server left out is empty, or None where that is allowed."""
    return _parser(kind)(data, transport)


@functools.cache
def _parser(kind: Any) -> _Parser:
    origin = get_origin(kind) or kind
    if origin in (Union, UnionType):
        present = _parser(next(option for option in get_args(kind) if option is not NoneType))
        return lambda data, transport: None if data is None else present(data, transport)
    if origin is list:
        item = _parser(get_args(kind)[0])
        return lambda data, transport: [item(each, transport) for each in data or ()]
    if origin in (dict, str, bool):
        return lambda data, _: origin() if data is None else data
    if origin is datetime:
        # Python 3.10 reads neither a Z nor nanoseconds.
        return lambda text, _: datetime.fromisoformat(re.sub(r"\.\d+", "", text).replace("Z", "+00:00"))
    if dataclasses.is_dataclass(origin):
        return _record_parser(origin)
    return lambda data, _: data


def _record_parser(kind: Any) -> _Parser:
    hints = get_type_hints(kind, localns={"Transport": object})
    fields = [(field.name, _parser(hints[field.name])) for field in dataclasses.fields(kind)]

    def build(data: Any, transport: object) -> Any:
        record = kind(*(parse_field(data.get(name), transport) for name, parse_field in fields))
        if isinstance(record, Remote):
            object.__setattr__(record, "_transport", transport)  # it is frozen
        return record

    return build
