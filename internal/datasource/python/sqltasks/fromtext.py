"""Columns of text into the types that their database declared.

A column takes the first of its conversions that holds every one of its values, and
otherwise stays text. No value is dropped or cut to make it fit.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sqltasks.fields import Field

# It raises ValueError or OverflowError for a value that it can't hold.
Conversion = Callable[[pa.Array], pa.Array]

_INTERVAL = re.compile(
    r"(?:([+-]?\d+) years? ?)?(?:([+-]?\d+) mons? ?)?(?:([+-]?\d+) days? ?)?"
    r"(?:([+-]?)(\d+):(\d\d):(\d\d(?:\.\d+)?))?"
)
_MOMENT = re.compile(r"(\d+)(-\d\d-\d\d)(?: ([\d:.]+))?(?:([+-])(\d\d):?(\d\d)?:?(\d\d)?)?( BC)?")
_ELEMENT = re.compile(r'"((?:[^"\\]|\\.)*)"|([^,]+)', re.DOTALL)
_SPAN = pa.struct([("months", pa.int32()), ("days", pa.int32()), ("microseconds", pa.int64())])
MOMENTS = {
    "date": pa.date32(),
    "datetime": pa.timestamp("us"),
    "datetime with time zone": pa.timestamp("us", "UTC"),
}


def choose(candidates: list[Conversion], read: Callable[[], Iterable[pa.Array]]) -> Conversion:
    """Return the first candidate that holds all that read yields. The last is taken to hold anything."""
    for conversion in candidates[:-1]:
        try:
            for texts in read():
                conversion(texts)
        except (ValueError, OverflowError):  # as pa.ArrowInvalid is
            continue
        return conversion
    return candidates[-1]


def convert(
    batches: Iterable[list[pa.Array]], conversions: list[Conversion]
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """Return the converted batches, and their schema. Columns are named by their places."""
    nothing = pa.array([], pa.string())
    schema = pa.schema([(str(i), conversion(nothing).type) for i, conversion in enumerate(conversions)])
    return schema, (
        pa.record_batch([f(texts) for f, texts in zip(conversions, columns, strict=True)], schema)
        for columns in batches
    )


def for_server(field: Field, *, copy: bool) -> list[Conversion]:
    """Return the conversions for what a database server sends. A copy's must suit Parquet and DuckDB."""
    kind = field["kind"]
    span = each(_span, _SPAN) if copy else each(_duration, pa.duration("us"))
    if kind == "list":
        elements = {
            "boolean": [lambda texts: pc.equal(texts, "t")],
            **{name: [to(target), TEXT] for name, target in MOMENTS.items()},
        }.get(field["element"]) or for_server({"name": "", "kind": field["element"]}, copy=copy)
        return [*map(_list_of, elements), TEXT]
    if kind in MOMENTS:
        return [_moments(MOMENTS[kind])]
    if kind == "decimal":
        declared = [to(pa.decimal128(38, field["scale"]))] if 0 < field.get("scale", 0) <= 38 else []
        return [*declared, _Decimals(38 if copy else 76), FLOAT]
    return {
        "integer": [INTEGER, to(pa.uint64())] if field.get("unsigned") else [INTEGER],
        "float": [to(pa.float32()) if field.get("single") else FLOAT],
        "boolean": [to(pa.bool_())],
        "time": [time_of_day, span],  # MySQL's times are also spans, of up to 838 hours
        "duration": [span, TEXT],
        "binary": [BYTES],
    }.get(kind, [TEXT])


def to(target: pa.DataType) -> Conversion:
    return lambda texts: texts.cast(target)


def each(parse: Callable[[str], object], target: pa.DataType) -> Conversion:
    return lambda texts: pa.array(
        [None if text is None else parse(text) for text in texts.to_pylist()], target
    )


TEXT, INTEGER, FLOAT = to(pa.string()), to(pa.int64()), to(pa.float64())
BYTES = each(bytes.fromhex, pa.binary())


class _Decimals:
    """Converts to the scale of the longest fraction that it has seen."""

    def __init__(self, most_digits: int) -> None:
        self._most_digits, self._whole, self._scale = most_digits, 0, 0

    def __call__(self, texts: pa.Array) -> pa.Array:
        if pc.any(pc.ends_with(texts, "N")).as_py() or pc.any(pc.ends_with(texts, "y")).as_py():
            raise ValueError("NaN or Infinity")
        digits = pc.ascii_ltrim(texts, "-0")
        length, point = pc.binary_length(digits), pc.find_substring(digits, ".")
        whole = pc.if_else(pc.less(point, 0), length, point)
        self._whole = max(self._whole, pc.max(whole).as_py() or 0)
        self._scale = max(self._scale, (pc.max(pc.subtract(length, whole)).as_py() or 0) - 1)
        if self._whole + self._scale > self._most_digits:
            raise ValueError("too many digits")
        # The full width, as DuckDB would rather overflow a narrow product than widen it.
        wide = self._whole + self._scale > 38
        return texts.cast(pa.decimal256(76, self._scale) if wide else pa.decimal128(38, self._scale))


def time_of_day(texts: pa.Array) -> pa.Array:
    moments = pc.binary_join_element_wise("1970-01-01", texts, " ")
    return moments.cast(pa.timestamp("us")).cast(pa.time64("us"))


def _span(text: str) -> tuple[int, int, int]:
    match = _INTERVAL.fullmatch(text)
    if not match:
        raise ValueError("no finite interval")
    years, months, days, sign, hours, minutes, seconds = match.groups("0")
    micros = (int(hours) * 60 + int(minutes)) * 60 * 10**6 + int(Decimal(seconds) * 10**6)
    return 12 * int(years) + int(months), int(days), -micros if sign == "-" else micros


def _duration(text: str) -> timedelta:
    months, days, micros = _span(text)
    if months:
        raise ValueError("months have no fixed length")
    return timedelta(days=days, microseconds=micros)


def _moments(target: pa.DataType) -> Conversion:
    """Also read what only PostgreSQL writes: infinities, years BC and past 9999, offsets with seconds."""
    unit, storage = ("D", pa.int32()) if target == pa.date32() else ("us", pa.int64())
    infinity: int = 2 ** (storage.bit_width - 1) - 1

    def parse(text: str) -> int:
        if not (match := _MOMENT.fullmatch(text)):
            return -infinity if text.startswith("-") else infinity
        year, day, clock, sign, hours, minutes, seconds, bc = match.groups("")
        offset = (int(hours or 0) * 60 + int(minutes or 0)) * 60 + int(seconds or 0)
        days = int(np.datetime64(f"{1 - int(year) if bc else int(year):05}{day}", "D").astype(np.int64))
        if unit == "D":
            return days
        micros = days * 86_400 * 10**6 + _span(clock)[2] + (offset if sign == "-" else -offset) * 10**6
        return min(micros, infinity)

    def conversion(texts: pa.Array) -> pa.Array:
        try:
            return texts.cast(target)
        except pa.ArrowInvalid:
            odd = pc.match_substring_regex(texts, r"infinity|BC|^\d{5}|[+-]\d\d:\d\d:\d\d$").fill_null(False)
            usual = pc.if_else(odd, None, texts).cast(target)
            return pc.replace_with_mask(usual, odd, each(parse, storage)(texts.filter(odd)).cast(target))

    return conversion


def _list_of(element: Conversion) -> Conversion:
    def conversion(texts: pa.Array) -> pa.Array:
        lists = each(_elements, pa.list_(pa.string()))(texts)
        return pa.ListArray.from_arrays(lists.offsets, element(lists.values), mask=lists.is_null())

    return conversion


def _elements(text: str) -> list[str | None]:
    if text.startswith(("{{", "[")):
        raise ValueError("an array of several dimensions, or with bounds of its own")
    return [
        None if bare == "NULL" else bare or re.sub(r"\\(.)", r"\1", quoted, flags=re.DOTALL)
        for quoted, bare in _ELEMENT.findall(text[1:-1])
    ]
