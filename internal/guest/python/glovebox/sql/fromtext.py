"""Columns of text into the types that their database declared.

A column takes the first type that holds every one of its values, and otherwise
stays text. No value is dropped or cut to make it fit.
"""

import re
from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

Conversion = Callable[[pa.ChunkedArray], pa.ChunkedArray]

_DURATION = re.compile(r"(?:([+-]?\d+) days? ?)?(?:([+-]?)(\d+):(\d\d):(\d\d(?:\.\d+)?))?")
_DECIMAL128_DIGITS = 38
_DECIMAL256_DIGITS = 76


def convert(texts: pa.ChunkedArray, kind: str) -> pa.ChunkedArray:
    conversions = _CONVERSIONS.get(kind, [])
    values = texts
    if conversions and kind != "binary":  # SQLite keeps an empty CSV cell as ''
        values = pc.if_else(pc.equal(texts, ""), None, texts)
    for conversion in conversions:
        try:
            return conversion(values)
        except (ValueError, OverflowError):  # as pa.ArrowInvalid is
            continue
    return texts


def _to(target: pa.DataType) -> Conversion:
    return lambda texts: texts.cast(target)


def _decimal(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    parts = pc.extract_regex(texts, r"^-?0*(?P<whole>\d*)\.?(?P<fraction>\d*)$")
    if parts.null_count > texts.null_count:
        raise ValueError("an exponent, an infinity or no number")
    whole, scale = (pc.max(pc.binary_length(digits)).as_py() or 0 for digits in parts.flatten())
    # The full width, as DuckDB would rather overflow a narrow product than widen it.
    if whole + scale <= _DECIMAL128_DIGITS:
        return texts.cast(pa.decimal128(_DECIMAL128_DIGITS, scale))
    if whole + scale <= _DECIMAL256_DIGITS:
        return texts.cast(pa.decimal256(_DECIMAL256_DIGITS, scale))
    raise ValueError("too many digits")


def _time(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    moments = pc.binary_join_element_wise("1970-01-01", texts, " ")
    return moments.cast(pa.timestamp("us")).cast(pa.time64("us"))


def _duration(text: str) -> timedelta:
    match = _DURATION.fullmatch(text)
    if not match:
        raise ValueError("months have no fixed length")
    days, sign, hours, minutes, seconds = match.groups("0")
    clock = timedelta(hours=int(hours), minutes=int(minutes), microseconds=int(Decimal(seconds) * 10**6))
    return timedelta(days=int(days)) + (-clock if sign == "-" else clock)


def _each(parse: Callable[[str], object], target: pa.DataType) -> Conversion:
    return lambda texts: pa.chunked_array(
        [[None if text is None else parse(text) for text in chunk.to_pylist()] for chunk in texts.chunks],
        target,
    )


_INTEGER, _FLOAT = _to(pa.int64()), _to(pa.float64())
_DATETIME, _INSTANT = _to(pa.timestamp("us")), _to(pa.timestamp("us", "UTC"))
_DURATIONS = _each(_duration, pa.duration("us"))
_CONVERSIONS: dict[str, list[Conversion]] = {
    "integer": [_INTEGER, _to(pa.uint64()), _FLOAT],
    "float": [_FLOAT],
    "decimal": [_decimal, _FLOAT],
    "boolean": [_to(pa.bool_()), _INTEGER],
    "date": [_to(pa.date32()), _DATETIME, _INSTANT, _INTEGER, _FLOAT],
    "datetime": [_DATETIME, _INSTANT, _INTEGER, _FLOAT],
    "datetime with time zone": [_INSTANT],
    "time": [_time, _DURATIONS],  # MySQL's times are also spans, of up to 838 hours
    "duration": [_DURATIONS],
    "binary": [_each(bytes.fromhex, pa.binary())],
}
