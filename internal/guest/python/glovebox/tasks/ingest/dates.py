"""Dates and times in their usual spellings."""

import functools
import re
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from glovebox.tasks.ingest.sheet import Mask, mask_of

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "jan january januar jän janv janvier ene enero gen gennaio janeiro januari",
    "feb february februar févr fév février febrero febbraio fev fevereiro februari",
    "mar march mär märz mrz mars marzo março mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo mag maggio maio mei",
    "jun june juni juin junio giu giugno junho",
    "jul july juli juil juillet julio lug luglio julho",
    "aug august août ago agosto augustus",
    "sep sept september septembre septiembre set settembre setembro",
    "oct october okt oktober octobre octubre ott ottobre out outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dicembre dezembro",
)
_MONTHS = {name: i + 1 for i, names in enumerate(_MONTH_NAMES) for name in names.split()}

# These patterns are read by both Python, on shapes, and Arrow, on values.
_NAME = r"(?P<name>[a-zäçéû]{3,10})\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"(?:(?:t|:|,? +| at )(?P<hour>\d\d?)[:.](?P<minute>\d\d)"
    r"(?:[:.](?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r" ?(?:(?P<half>[ap])\.? ?m\.?)? ?"
    r"(?P<zone>z|utc|gmt|(?:utc|gmt)[-+]\d|(?:utc|gmt)?[-+]\d\d(?::?\d\d)?)?(?: \([a-z ]+ time\))?)?"
)
_PATTERNS = tuple(
    f"^{date}$" if _TIME in date else f"^{date}{_TIME}$"
    for date in (
        r"(?P<year>\d{4})[-/.年년] ?(?P<month>\d\d?)[-/.月월] ?(?P<day>\d\d?)[日일.]?",
        r"(?P<former>\d\d?)(?:[-/]|\. ?)(?P<latter>\d\d?)(?:[-/]|\. ?)(?P<year>\d{4})",
        r"(?P<former>\d\d?)/(?P<latter>\d\d?)/(?P<year>\d\d)",
        r"(?P<former>\d\d)[-.](?P<latter>\d\d)[-.](?P<year>\d\d)",  # but 1.2.10 is a version
        rf"{_WEEKDAY}{_DAY}(?:[-/ ]| de )?{_NAME}(?:[-/ ]|, | de )?{_YEAR}",
        rf"{_WEEKDAY}{_NAME}(?:[-/]| +){_DAY}(?:[-/ ]|, ?){_YEAR}",
        rf"{_WEEKDAY}{_NAME} +{_DAY}{_TIME} (?P<year>\d{{4}})",  # as Unix's date prints
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
        r"(?P<year>[12]\d{3})(?P<month>\d\d)(?P<day>\d\d)",  # only in a column named like a date
    )
)
_FEWEST_DIGITS = 3
_CENTURY_PIVOT = 69  # as in POSIX: 69 is 1969, and 68 is 2068
_DAY_MICROSECONDS = 86_400_000_000
_YEAR_ONE = -719_162 * _DAY_MICROSECONDS

Integers = npt.NDArray[np.int64]


@functools.cache
def _compiled(index: int) -> re.Pattern[str]:
    return re.compile(_PATTERNS[index], re.ASCII)


def has_shape(shape: str) -> bool:
    """Report whether shape is spelt like a date. It may still be the 31st of February."""
    if sum(map(str.isdigit, shape)) < _FEWEST_DIGITS:
        return False
    matches = (_compiled(index).match(shape.lower()) for index in range(len(_PATTERNS)))
    return any(match and match.groupdict().get("name", "jan") in _MONTHS for match in matches)


@dataclass
class Reading:
    """Values read as dates, with the day and the month in one order. Each field is per value."""

    valid: Mask
    local: Integers  # microseconds since 1970, on the writer's clock
    zoned: Mask
    offset: Integers  # of the zone, in minutes
    ordered: Mask  # the spelling leaves the order of day and month open
    short_year: Mask
    too_fine: Mask  # has digits beyond the microsecond

    def has_clock(self) -> Mask:
        """Report which values are more than a day."""
        clock: Mask = self.zoned | (self.local % _DAY_MICROSECONDS != 0)
        return clock

    def days_of_month(self) -> Integers:
        """Return each value's day, from 1."""
        days = (self.local // _DAY_MICROSECONDS).astype("datetime64[D]")
        elapsed: Integers = (days - days.astype("datetime64[M]")).astype(np.int64)
        return elapsed + 1

    def to_arrow(self, target: pa.DataType) -> pa.Array:
        """Return the dates as target, with null for what is not valid."""
        if target == pa.date32():
            days = (self.local // _DAY_MICROSECONDS).astype(np.int32)
            return pa.array(days, mask=~self.valid).cast(target)
        return pa.array(self.local - self.offset * 60_000_000, mask=~self.valid).cast(target)


def read(values: pa.Array, *, dayfirst: bool) -> Reading:
    """Read each value in whichever spelling it has."""
    if (reading := _read_iso(values)) is not None:
        return reading
    encoded = values.fill_null("").dictionary_encode()  # dates repeat a lot
    distinct = pc.utf8_lower(encoded.dictionary)
    fields = np.zeros((7, len(distinct)), np.int64)
    unread = mask_of(pc.not_equal(distinct, ""))
    for pattern in _PATTERNS:
        if not unread.any():
            break
        parts = pc.extract_regex(distinct.filter(unread), pattern)
        matched = np.flatnonzero(unread)[mask_of(parts.is_valid())]
        if len(matched):
            fields[:, matched] = _assemble(parts.drop_null(), dayfirst=dayfirst)
            unread[matched] = False
    valid, local, zoned, offset, ordered, short, fine = fields[:, encoded.indices.to_numpy()]
    return Reading(valid > 0, local, zoned > 0, offset, ordered > 0, short > 0, fine > 0)


def _read_iso(values: pa.Array) -> Reading | None:
    """Read values that are all ISO 8601, in UTC or no zone: the usual case, for which Arrow has a parser."""
    valid, never = mask_of(values.is_valid()), np.zeros(len(values), np.bool_)
    utc = pc.ends_with(values, "Z").true_count == valid.sum()
    target = pa.timestamp("us", "UTC" if utc else None)
    try:
        values.drop_null()[:1].cast(target)  # a cast doesn't stop at its first failure
        local = values.cast(target).cast(pa.int64()).fill_null(0).to_numpy()
    except pa.ArrowInvalid:
        return None
    valid &= local >= _YEAR_ONE
    return Reading(valid, local, valid if utc else never, np.zeros_like(local), never, never, never)


def _integers(digits: pa.Array) -> Integers:
    integers: Integers = pc.ascii_lpad(digits, 1, "0").cast(pa.int64()).to_numpy()
    return integers


def _assemble(parts: pa.StructArray, *, dayfirst: bool) -> Integers:
    """Return the fields of a Reading, in order, for values that matched one pattern."""
    text = dict(zip(parts.type.names, parts.flatten(), strict=True))
    if "former" in text:
        text["day"], text["month"] = (text["former"], text["latter"])[:: 1 if dayfirst else -1]
    if "name" in text:
        which = pc.index_in(text["name"], pa.array(list(_MONTHS)))
        text["month"] = pa.array(map(str, _MONTHS.values())).take(which).fill_null("0")
    year, month, day = (_integers(text[field]) for field in ("year", "month", "day"))
    short = mask_of(pc.equal(pc.binary_length(text["year"]), 2))
    year = year + short * np.where(year < _CENTURY_PIVOT, 2000, 1900)

    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    valid = (year > 0) & np.isin(month, range(1, 13)) & (days.astype("datetime64[M]") == months)

    clock_valid, clock = _clock(text)
    zoned = mask_of(pc.not_equal(text["zone"], ""))
    offset = _offsets(text["zone"])
    valid &= clock_valid & (abs(offset) < 24 * 60)
    local = days.astype(np.int64) * _DAY_MICROSECONDS + clock // 1000
    ordered = np.full(len(parts), "former" in text)
    return np.array([valid, local, zoned, offset, ordered, short, clock % 1000], np.int64)


def _clock(text: dict[str, pa.Array]) -> tuple[Mask, Integers]:
    """Return which times of day are possible, and their nanoseconds."""
    hour, minute, second = (_integers(text[field]) for field in ("hour", "minute", "second"))
    am, pm = (mask_of(pc.equal(text["half"], half)) for half in "ap")
    valid = (hour < np.where(am, 13, 24)) & (np.maximum(minute, second) // 60 == 0)
    hour = np.where(am | pm, hour % 12 + 12 * pm, hour)
    nanoseconds = _integers(pc.ascii_rpad(text["fraction"], 9, "0"))
    return valid, ((hour * 60 + minute) * 60 + second) * 10**9 + nanoseconds


def _offsets(zones: pa.Array) -> Integers:
    encoded = zones.dictionary_encode()
    minutes = []
    for zone in encoded.dictionary.to_pylist():
        digits = re.sub(r"\D", "", zone).zfill(2).ljust(4, "0")
        minutes.append((int(digits[:2]) * 60 + int(digits[2:])) * (-1 if "-" in zone else 1))
    offsets: Integers = np.array(minutes, np.int64)[encoded.indices.to_numpy()]
    return offsets


def zone_name(offsets: set[int]) -> str:
    """Return the zone for a column: its own offset if it has just one, so that days stay whole."""
    offset = next(iter(offsets)) if len(offsets) == 1 else 0
    if offset == 0:
        return "UTC"
    return f"{'-' if offset < 0 else '+'}{abs(offset) // 60:02}:{abs(offset) % 60:02}"
