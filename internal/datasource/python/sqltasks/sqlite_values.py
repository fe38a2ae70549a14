"""The types of SQLite's columns, which may hold anything, whatever was declared."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo

import pyarrow as pa
import pyarrow.compute as pc

from sqltasks import fromtext
from sqltasks.fields import Field
from sqltasks.fromtext import FLOAT, INTEGER, MOMENTS, TEXT, Conversion, each, to

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_JULIAN_DAYS = (1_721_425.5, 5_373_484.5)  # the years 1 to 9999
_JULIAN_EPOCH = 2_440_587.5

# What makes a value one of its declared kind, in a form that SQLite compares as DuckDB does.
_FITS = {
    "integer": "typeof({c}) = 'integer'",
    "float": "typeof({c}) IN ('integer', 'real')",
    "decimal": "typeof({c}) IN ('integer', 'real') AND abs({c} + 0.0) < 1e{digits}"
    " AND {c} = round({c}, {scale}) AND ({c} = 0 OR abs({c} + 0.0) >= 1e-4)",
    "boolean": "{c} IN (0, 1)",
    "string": "typeof({c}) = 'text'",
    "date": "{c} = date({c}, '+0 days')",
    "datetime": "replace(substr({c}, 1, 19), 'T', ' ') = datetime(substr({c}, 1, 19), '+0 days')"
    " AND (length({c}) = 19 OR length({c}) <= 26 AND substr({c}, 20) GLOB '.[0-9]*'"
    " AND substr({c}, 21) NOT GLOB '*[^0-9]*')",
    "time": "{c} = time({c}, '+0 days')",
}


def fits(field: Field, column: str) -> str:
    """Return SQL that is true of a value that the first of the field's conversions holds."""
    scale = field.get("scale", 0)
    return _FITS.get(field["kind"], "0").format(c=column, scale=scale, digits=min(15, 38 - scale))


def text(value: object) -> str | None:
    if value is None:
        return None
    return value.hex() if isinstance(value, bytes) else str(value)


def instant(value: object, zone: tzinfo) -> int | None:
    """Return the microseconds since 1970 of a time in any of SQLite's forms, or None for anything else.

    A text with no offset is in zone. A number is a Julian day, or Unix time in seconds or milliseconds.
    """
    if isinstance(value, str) and not _NUMBER.fullmatch(value):
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            return None
        return ((moment if moment.tzinfo else moment.replace(tzinfo=zone)) - _EPOCH) // _MICROSECOND
    if not isinstance(value, str | int | float):
        return None
    number = float(value)
    if _JULIAN_DAYS[0] <= number < _JULIAN_DAYS[1]:
        return round((number - _JULIAN_EPOCH) * 86_400_000) * 1000
    if 1e7 <= number < 3e7 or not abs(number) < 1e14:  # 20240131 is no second of 1970
        return None
    return round(number * (1000 if abs(number) >= 1e11 else 10**6))


def conversions(field: Field, stored_as: list[str], zone: tzinfo) -> list[Conversion]:
    """Return the conversions to try. stored_as has the storage classes of a column that has no type."""
    kind = field["kind"]
    if kind in ("any", "binary"):
        if stored_as == ["blob"] or (kind == "binary" and not stored_as):
            return [fromtext.BYTES]
        kind = "integer" if stored_as and set(stored_as) <= {"integer", "real"} else "string"
    plain, instants = each(_strictly(_plain_time), MOMENTS["datetime"]), _instants(zone)
    # Numbers alone stay numbers, which is how the source's own SQL treats them.
    times = [to(MOMENTS["datetime"]), INTEGER, FLOAT, plain, to(MOMENTS["datetime with time zone"]), instants]
    candidates: dict[str, list[Conversion]] = {
        "integer": [INTEGER, to(pa.uint64()), FLOAT],
        "float": [FLOAT],
        "decimal": [to(pa.decimal128(38, min(field.get("scale", 0), 38))), FLOAT],  # SQLite doesn't round
        "boolean": [to(pa.bool_()), INTEGER],
        "date": [to(pa.date32()), *times],
        "datetime": times,
        "time": [fromtext.time_of_day],
    }
    return [*map(_blank_as_null, candidates.get(kind, [])), TEXT]


def _blank_as_null(conversion: Conversion) -> Conversion:
    """SQLite keeps an empty cell of an imported CSV as ''."""
    return lambda texts: conversion(pc.if_else(pc.equal(texts, ""), None, texts))


def _plain_time(value: str) -> datetime | None:
    moment = None if _NUMBER.fullmatch(value) else datetime.fromisoformat(value)
    return moment if moment and not moment.tzinfo else None


def _instants(zone: tzinfo) -> Conversion:
    return each(_strictly(lambda value: instant(value, zone)), MOMENTS["datetime with time zone"])


def _strictly(parse: Callable[[str], object]) -> Callable[[str], object]:
    def strict(value: str) -> object:
        if (parsed := parse(value)) is None:
            raise ValueError("no time")
        return parsed

    return strict
