"""Dates and times in their usual spellings."""

import functools
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ingest.sheet import Integers, Mask, mask_of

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
        r"(?P<former>\d\d?)-(?P<latter>\d\d?)-(?P<year>\d\d)",
        r"(?P<former>\d\d)\.(?P<latter>\d\d)\.(?P<year>\d\d)",  # but 1.2.10 is a version
        rf"{_WEEKDAY}{_DAY}(?:[-/ ]| de )?{_NAME}(?:[-/ ]|, | de )?{_YEAR}",
        rf"{_WEEKDAY}{_NAME}(?:[-/]| +){_DAY}(?:[-/ ]|, ?){_YEAR}",
        rf"{_WEEKDAY}{_NAME} +{_DAY}{_TIME} (?P<year>\d{{4}})",  # as Unix's date prints
        rf"(?P<year>\d{{4}})[-/ ]{_NAME}[-/ ]{_DAY}",
        r"(?P<year>[12]\d{3})(?P<month>\d\d)(?P<day>\d\d)",  # only in a column named like a date
    )
)
_FEWEST_DIGITS = 3
POSIX_CENTURY = 1969  # the first of the hundred years that two digits usually mean
DAY_NANOSECONDS = 86_400 * 10**9

# A day as it is written is packed into one integer, so that a column's distinct days are cheap to keep:
# its three numbers, and then these flags.
OPEN = 1  # the order of the numbers is not known. Otherwise it is day, month, year.
SHORT = 2  # the last number has two digits
PADDED = 4  # so has the first, which could then be the year


@functools.cache
def _compiled(index: int) -> re.Pattern[str]:
    return re.compile(_PATTERNS[index], re.ASCII)


def has_shape(shape: str) -> bool:
    """Report whether shape is spelt like a date. It may still be the 31st of February."""
    if shape.count("9") + shape.count("0") < _FEWEST_DIGITS:
        return False
    matches = (_compiled(index).match(shape.lower()) for index in range(len(_PATTERNS)))
    return any(match and match.groupdict().get("name", "jan") in _MONTHS for match in matches)


class Parts(NamedTuple):
    """Dates as they are written. Each field has an entry for each value."""

    day: Integers  # packed; 0 for what is not a date
    clock: Integers  # nanoseconds since midnight
    zoned: Integers  # 1 if it has an offset
    offset: Integers  # in minutes


def unpack(packed: Integers) -> tuple[Integers, Integers, Integers]:
    """Return the three numbers of each day."""
    return packed // 8_000_000, packed // 80_000 % 100, packed // 8 % 10_000


def days(packed: Integers, order: str, century: int = POSIX_CENTURY) -> tuple[Integers, Mask]:
    """Return the days since 1970 under an order such as dmy, and which of them exist."""
    first, second, third = unpack(packed)
    is_open, valid = packed & OPEN > 0, packed > 0
    day, month, year = first, second, third
    if order == "mdy":
        day, month = np.where(is_open, second, first), np.where(is_open, first, second)
    elif order == "ymd":
        day, year = np.where(is_open, third, first), np.where(is_open, first, third)
        valid &= ~is_open | (packed & (SHORT | PADDED) == SHORT | PADDED)
    year = np.where(packed & SHORT, century + (year - century) % 100, year)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    found = months.astype("datetime64[D]") + (day - 1)
    valid &= (year > 0) & (month > 0) & (month < 13) & (found.astype("datetime64[M]") == months)
    return found.astype(np.int64), valid


def read(values: pa.Array) -> Parts:
    """Read each value in whichever spelling it has."""
    encoded = values.fill_null("").dictionary_encode()  # dates repeat a lot
    distinct = pc.utf8_lower(encoded.dictionary)
    fields = np.zeros((len(Parts._fields), len(distinct)), np.int64)
    unread = mask_of(pc.not_equal(distinct, ""))
    for pattern in _PATTERNS:
        if not unread.any():
            break
        parts = pc.extract_regex(distinct.filter(unread), pattern)
        matched = np.flatnonzero(unread)[mask_of(parts.is_valid())]
        if len(matched):
            fields[:, matched] = _assemble(parts.drop_null())
            unread[matched] = False
    return Parts(*fields[:, encoded.indices.to_numpy()])


def _integers(digits: pa.Array) -> Integers:
    integers: Integers = pc.ascii_lpad(digits, 1, "0").cast(pa.int64()).to_numpy()
    return integers


def _assemble(parts: pa.StructArray) -> Parts:
    """Return the parts of values that matched one pattern."""
    text = dict(zip(parts.type.names, parts.flatten(), strict=True))
    flags = SHORT * (pc.binary_length(text["year"]).to_numpy() == 2)
    if "former" in text:
        text["day"], text["month"] = text["former"], text["latter"]
        flags += OPEN + PADDED * (pc.binary_length(text["day"]).to_numpy() == 2)
    if "name" in text:
        which = pc.index_in(text["name"], pa.array(list(_MONTHS)))
        text["month"] = pa.array(map(str, _MONTHS.values())).take(which).fill_null("0")
    day, month, year, hour, minute, second = (
        _integers(text[field]) for field in ("day", "month", "year", "hour", "minute", "second")
    )
    am, pm = (mask_of(pc.equal(text["half"], half)) for half in "ap")
    offset = _offsets(text["zone"])
    possible = (hour < np.where(am, 13, 24)) & (np.maximum(minute, second) < 60) & (abs(offset) < 24 * 60)
    hour = np.where(am | pm, hour % 12 + 12 * pm, hour)
    clock = ((hour * 60 + minute) * 60 + second) * 10**9 + _integers(pc.ascii_rpad(text["fraction"], 9, "0"))
    packed = ((day * 100 + month) * 10_000 + year) * 8 + flags
    return Parts(packed * possible, clock, mask_of(pc.not_equal(text["zone"], "")).astype(np.int64), offset)


def _offsets(zones: pa.Array) -> Integers:
    encoded = zones.dictionary_encode()
    minutes = []
    for zone in encoded.dictionary.to_pylist():
        digits = re.sub(r"\D", "", zone).zfill(2).ljust(4, "0")
        minutes.append((int(digits[:2]) * 60 + int(digits[2:])) * (-1 if "-" in zone else 1))
    offsets: Integers = np.array(minutes, np.int64)[encoded.indices.to_numpy()]
    return offsets
