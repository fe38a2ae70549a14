"""Requests as JSON, by the rules that the server uses for results."""

from __future__ import annotations

import datetime
import decimal
import json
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
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, decimal.Decimal):
        return str(value)
    if isinstance(value, (set, frozenset)):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays, and Series
        return value.tolist()
    raise TypeError(f"a value of type {kind} can't travel as JSON")


_STRICT = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain)


def parse_time(text: str) -> datetime.datetime:
    """Read one of the server's times to the second. Python 3.10 can't read its Z."""
    return datetime.datetime.fromisoformat(text.replace("Z", "+00:00"))


def encode(fields: Mapping[str, object]) -> bytes:
    """Encode the fields that are not None. NaN and the infinities become null."""
    body = {name: value for name, value in fields.items() if value is not None}
    try:
        return _STRICT.encode(body).encode()
    except ValueError:
        # The encoder has no hook for floats, but the decoder has one for these.
        finite = json.loads(json.dumps(body, default=_plain), parse_constant=lambda _: None)
        return _STRICT.encode(finite).encode()
