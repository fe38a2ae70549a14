"""JSON both ways. Requests follow the rules that the server uses for results."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import enum
import json
import uuid
from collections.abc import Mapping
from typing import Any


def _plain(value: Any) -> object:
    kind = type(value).__name__
    if kind in ("NAType", "NaTType"):
        return None
    if kind == "DataFrame":
        raise TypeError("a DataFrame can't travel as JSON: pass it in frames={'name': df}")
    if kind == "datetime64":
        return None if str(value) == "NaT" else str(value)
    if kind == "ndarray" and value.dtype.name == "datetime64[ns]":  # tolist() would give plain integers
        return list(value) if value.ndim else value[()]
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, (decimal.Decimal, uuid.UUID)):
        return str(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (set, frozenset)):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):  # Pydantic's models
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays, and Series
        return value.tolist()
    raise TypeError(f"a value of type {kind} can't travel as JSON")


_STRICT = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain)


def dumps(value: object) -> str:
    """Encode a value. NaN and the infinities become null."""
    try:
        return _STRICT.encode(value)
    except ValueError:
        # The encoder has no hook for floats, but the decoder has one for these.
        return _STRICT.encode(json.loads(json.dumps(value, default=_plain), parse_constant=lambda _: None))


def loads(text: bytes | bytearray) -> Any:
    """Decode a reply. An integer that is too long for Python to parse, such as 5000!, is a Decimal."""
    try:
        return json.loads(text)
    except ValueError:
        return json.loads(text, parse_int=_integer)


def _integer(digits: str) -> int | decimal.Decimal:
    try:
        return int(digits)
    except ValueError:  # that would take quadratic time, and the code chooses the length
        return decimal.Decimal(digits)


def encode(fields: Mapping[str, object]) -> bytes:
    """Encode the fields that are not None."""
    return dumps({name: value for name, value in fields.items() if value is not None}).encode()
