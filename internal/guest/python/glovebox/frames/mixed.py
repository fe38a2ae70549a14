"""Columns whose values differ in type, such as years above an "All" row.

Arrow holds each value's text, and the metadata one character per row that gives its kind.
"""

import ast
import datetime as dt
import json
import uuid
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

_FIRST_CODE = ord("a")


def _interval(text: str, closed: str) -> pd.Interval:
    ends = text[1:-1].split(", ")
    try:
        left, right = (json.loads(end.replace("inf", "Infinity")) for end in ends)
    except ValueError:
        left, right = map(pd.Timestamp, ends)
    return pd.Interval(left, right, closed)


# Each takes the text, and the detail that follows the colon in the kind.
_PARSERS: dict[str, Callable[[str, str], object]] = {
    "str": lambda text, _: text,
    "bool": lambda text, _: text == "True",
    "int": lambda text, _: int(text),
    "float": lambda text, _: float(text),
    "complex": lambda text, _: complex(text),
    "decimal": lambda text, _: Decimal(text),
    "uuid": lambda text, _: uuid.UUID(text),
    "datetime": lambda text, _: pd.Timestamp(text),
    "date": lambda text, _: dt.date.fromisoformat(text),
    "time": lambda text, _: dt.time.fromisoformat(text),
    "timedelta": lambda text, _: pd.Timedelta(text),
    "period": pd.Period,
    "interval": _interval,
    "literal": lambda text, _: ast.literal_eval(text),
}

# In order: a bool is also an int, and a datetime a date.
_KINDS: tuple[tuple[str, Any], ...] = (
    ("str", str),
    ("bool", bool | np.bool_),
    ("timedelta", dt.timedelta | np.timedelta64),
    ("int", int | np.integer),
    ("float", float | np.floating),
    ("complex", complex),
    ("decimal", Decimal),
    ("uuid", uuid.UUID),
    ("datetime", dt.datetime | np.datetime64),
    ("date", dt.date),
    ("time", dt.time),
    ("period", pd.Period),
    ("interval", pd.Interval),
)


def kind_of(kind: type) -> str:
    """Return the family of a type, or its own name if it has none."""
    return next((name for name, types in _KINDS if issubclass(kind, types)), kind.__name__)


def encode(values: pd.Series) -> tuple[list[str | None], dict[str, Any]]:
    """Return the texts and the note. TypeError says which value has no faithful text."""
    texts: list[str | None] = []
    kinds: dict[str, str] = {}
    codes = []
    for value, missing in zip(values, values.isna(), strict=True):
        kind, text = ("str", None) if missing else _describe(value)
        texts.append(text)
        codes.append(kinds.setdefault(kind, chr(_FIRST_CODE + len(kinds))))
    return texts, {"kinds": list(kinds), "codes": "".join(codes)}


def decode(texts: list[str | None], note: dict[str, Any]) -> list[object]:
    """Return the values that encode() was given, or the first of them."""
    kinds = [(_PARSERS[kind.partition(":")[0]], kind.partition(":")[2]) for kind in note["kinds"]]
    values = []
    for text, code in zip(texts, note["codes"][: len(texts)], strict=True):
        parse, detail = kinds[ord(code) - _FIRST_CODE]
        values.append(None if text is None else parse(text, detail))
    return values


def _describe(value: Any) -> tuple[str, str]:
    kind, text = kind_of(type(value)), str(value)
    if kind in ("str", "bool", "int", "float"):
        return kind, text
    detail = value.freqstr if kind == "period" else value.closed if kind == "interval" else ""
    kind = kind if kind in _PARSERS else "literal"
    try:
        faithful = bool(_PARSERS[kind](text, detail) == value)
    except (ValueError, TypeError, SyntaxError):
        faithful = False
    if not faithful:
        raise TypeError(f"it holds a value of type {type(value).__name__}")
    return f"{kind}:{detail}", text
