"""The type of a column, decided once all of its values have been seen.

A column gets a type only if every value fits it. Otherwise it stays text, so
nothing is lost, and a warning says which value stood in the way.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from glovebox.tasks.ingest import cells, dates, numbers
from glovebox.tasks.ingest.options import Options, Warnings, quote
from glovebox.tasks.ingest.profile import KINDS, Profile
from glovebox.tasks.ingest.sheet import NATIVE, Sheet

_COUNTED_DATES = {
    r"[2-5]\d{4}([.,]\d+)?": "a spreadsheet's serial date, which counts days from 1899-12-30",
    r"1\d{9}(\.\d+)?": "a time in seconds since 1970",
    r"1\d{12}": "a time in milliseconds since 1970",
}
# In a file with commas between its fields, 1.234 and $1,234 are what they seem.
_EVIDENT = re.compile(r"-?\d+\.\d+|[-(]?[$£¥\\] ?-?\d+,\d+\)?")
_STRAY = 100  # a spelling that is this many times rarer than another may be a slip
_MARKS = {".": "point", ",": "comma"}
_OTHER = {"point": "comma", "comma": "point", "dayfirst": "monthfirst", "monthfirst": "dayfirst"}


@dataclass(frozen=True)
class Column:
    """A column's type, and how its tidy text becomes that."""

    type: pa.DataType
    convert: Callable[[pa.Array], pa.Array]


class _MisfitError(Exception):
    """The column is nearly of some type. The text says why it isn't."""


class Typist:
    """Decides the types of a sheet's columns, each of which can settle a doubt in another."""

    def __init__(
        self, sheet: Sheet, profiles: Sequence[Profile], options: Options, warnings: Warnings
    ) -> None:
        self._sheet, self._options, self._warnings = sheet, options, warnings
        self._proven = {
            convention
            for profile in profiles
            for convention in _OTHER
            if profile.count[f"only {convention}"] and not profile.count["text"]
        }
        self._name = ""

    def decide(self, name: str, profile: Profile) -> Column:
        """Return the type of one column, and warn of what is doubtful in it."""
        self._name = name
        try:
            column = self._typed(profile)
        except _MisfitError as misfit:
            self._warn(f"was kept as text: {misfit}")
            return self._text(profile)
        if column is None:
            self._warn_of_near_twins(profile)
            return self._text(profile)
        if errors := profile.count["error"]:
            first = profile.first["error"]
            self._warn(f"has spreadsheet errors ({errors}, such as {first}), read as missing.")
        return Column(column.type, lambda values: column.convert(_ready(values, profile)))

    def _warn(self, text: str) -> None:
        self._warnings.add(f"Column {quote(self._name)} {text}")

    def _text(self, profile: Profile) -> Column:
        if self._sheet.literal or not profile.count["database null"]:
            return Column(pa.large_string(), _text)
        self._warn(f"has a database's {profile.first['database null']}, read as missing.")
        nulls = pa.array(cells.DATABASE_NULLS)
        return Column(pa.large_string(), lambda v: _text(pc.if_else(pc.is_in(v, nulls), None, v)))

    def _typed(self, profile: Profile) -> Column | None:
        count, first, present = profile.count, profile.first, profile.present()
        if profile.is_named_code and self._is_code(profile):
            return None
        if count["unit"] * 2 > present:
            raise _MisfitError(f"its numbers have units, such as {first['unit']}.")
        kind = max(KINDS, key=count.__getitem__)
        if count["code"] and (count["point fraction"] or count["comma fraction"]) and kind == "number":
            raise _MisfitError(f"most of it is amounts, but {first['code']} looks like a code.")
        if not present or kind == "text" or count["code"]:
            return None
        if count[kind] < present:
            odd = min(first[other] for other in KINDS if other != kind and count[other])
            hint = " If that row is the header, set header_row." if odd < first[kind] else ""
            raise _MisfitError(f"most of it is {kind}s, but {odd} is not one.{hint}")
        if kind == "date":
            return self._date(profile)
        if count["compact date"] == present:
            return Column(pa.date32(), _compact_dates)
        if self._sheet.literal and not count["native"]:
            raise _MisfitError(f"its {kind}s are in quotes, such as {first[kind]}.")
        return self._number(profile) if kind == "number" else Column(pa.bool_(), _booleans)

    def _is_code(self, profile: Profile) -> bool:
        """Report whether a column named like a code needs its spelling: version 3.10 is not 3.1."""
        if profile.count["shortened"]:
            self._warn(
                f"has {profile.first['shortened']}, a long number that a spreadsheet has rounded. "
                "Its last digits are not in the file: export the column as text."
            )
        return bool(profile.count["spelt"] or profile.count["short year"])

    def _number(self, profile: Profile) -> Column:
        count, first = profile.count, profile.first
        units = sorted(first[trait] for trait in count if trait.startswith("unit "))
        if count["unit %"] and count["bare"]:
            units.append(first["bare"])
        if len(units) > 1:
            raise _MisfitError(f"it mixes units or currencies: {units[0]} and {units[1]}.")
        mark = self._decimal_mark(profile)
        if count["overflow"] and not count[f"{mark} fraction"]:
            raise _MisfitError(f"{first['overflow']} doesn't fit in 64 bits.")
        if count["unit %"]:
            self._warn(f"has percentages, such as {units[0]}, read as fractions: 5% is 0.05.")
        if count["long"] and count[f"{mark} fraction"]:
            self._warn(f"was read as floats, which may round the last digits of {first['long']}.")
        for spelling, meaning in _COUNTED_DATES.items():
            if profile.is_named_date and re.fullmatch(spelling, first["number"].text.removeprefix(NATIVE)):
                self._warn(f"was read as numbers, but {first['number']} looks like {meaning}.")
        target = pa.float64() if count[f"{mark} fraction"] else pa.int64()
        return Column(target, lambda values: numbers.parse(values, mark, count.keys()))

    def _decimal_mark(self, profile: Profile) -> str:
        chosen = _MARKS.get(self._options.decimal, "")
        if mark := self._settled(profile, "point", chosen, f"decimal={self._options.decimal}"):
            if not chosen and profile.count[f"only {mark}"]:
                self._warn_of_weak_proof(profile, mark)
            return mark
        if not profile.count["doubtful"]:
            return "point"
        example, separator = profile.first["doubtful"], self._sheet.separator
        mark = "comma" if separator == ";" else "point"
        if separator == "," and "comma" not in self._proven and _EVIDENT.fullmatch(example.text):
            return mark
        is_decimal = ("," in example.text) == (mark == "comma")
        self._warn(
            f"is ambiguous: in {example}, the mark could be decimal or a thousands separator. "
            f"It was read as {'decimal' if is_decimal else 'a thousands separator'}. "
            'Set decimal to "." or "," to settle it.'
        )
        return mark

    def _warn_of_weak_proof(self, profile: Profile, mark: str) -> None:
        count, proof = profile.count, profile.first[f"only {mark}"]
        if mark == "comma" and self._sheet.separator == "," and "point" in self._proven:
            self._warn(
                f"was read with a decimal comma, as in {proof}, but other columns have a decimal "
                'point. If it holds lists, set decimal to "." to keep it as text.'
            )
        elif count["doubtful"] > _STRAY * count[f"only {mark}"]:
            doubtful = profile.first["doubtful"]
            if mark == "comma" or not _EVIDENT.fullmatch(doubtful.text):
                self._warn(
                    f"was read with a decimal {mark}, which decides what {doubtful} means. Only a few "
                    f'values show it, such as {proof}. Set decimal to "." or "," to settle it.'
                )

    def _settled(self, profile: Profile, one: str, chosen: str, option: str) -> str:
        """Return which of two conventions holds: by option, by this column, or by the others."""
        pair = {one, _OTHER[one]}
        needs = {c: profile.first[f"only {c}"] for c in pair if profile.count[f"only {c}"]}
        if len(needs) > 1:
            earlier, later = sorted(needs.values())
            raise _MisfitError(f"{earlier} and {later} follow opposite conventions.")
        if chosen and _OTHER[chosen] in needs:
            raise _MisfitError(f"{needs[_OTHER[chosen]]} doesn't fit {option}.")
        candidates = {chosen} if chosen else set(needs) or pair & self._proven
        return candidates.pop() if len(candidates) == 1 else ""

    def _date(self, profile: Profile) -> Column:
        count, first = profile.count, profile.first
        if count["no date"]:
            raise _MisfitError(f"it looks like dates, but {first['no date']} is not one.")
        if count["zoned"] and count["unzoned"]:
            raise _MisfitError(f"{first['zoned']} has a time zone, but {first['unzoned']} has none.")
        dayfirst = self._dayfirst(profile)
        if count["short year"]:
            self._warn(
                f"has two-digit years, such as {first['short year']}. "
                "The last number was read as a year from 1969 to 2068."
            )
        unswappable = count["only dayfirst"] or count["only monthfirst"]
        if unswappable and count["unordered"] > 1 and not (count["swappable"] or count["unordered, late"]):
            self._warn(
                f"spells its dates one way up to the 12th, as in {first['unordered']}, and another way "
                "after it. A spreadsheet may have swapped the day and the month of the former."
            )
        if count["too fine"]:
            self._warn(f"has times such as {first['too fine']}, which were cut to microseconds.")
        zone = dates.zone_name(profile.offsets) if count["zoned"] else None
        target = pa.timestamp("us", zone) if count["clock"] else pa.date32()
        return Column(target, lambda values: dates.read(values, dayfirst=dayfirst).to_arrow(target))

    def _dayfirst(self, profile: Profile) -> bool:
        option = self._options.dayfirst
        chosen = "" if option is None else "dayfirst" if option else "monthfirst"
        order = self._settled(profile, "dayfirst", chosen, f"dayfirst={str(option).lower()}")
        if order or not profile.count["swappable"]:
            return order == "dayfirst"
        example = profile.first["swappable"]
        # Dots in dates, semicolons and decimal commas are all habits of day-first countries.
        guess = "." in example.text[:3] or self._sheet.separator == ";" or "comma" in self._proven
        self._warn(
            f"is ambiguous: {example} could have the day or the month first. "
            f"It was read with the {'day' if guess else 'month'} first. "
            "Set dayfirst to true or false to settle it."
        )
        return guess

    def _warn_of_near_twins(self, profile: Profile) -> None:
        """Warn of labels that a person takes for one, but a group-by for two."""
        seen: dict[str, str] = {}
        for label in profile.labels or ():
            key = unicodedata.normalize("NFKC", label).casefold().replace("\u2019", "'").strip(". ")
            if len(key) > 1 and seen.setdefault(key, label) != label:
                self._warn(
                    f"has both {quote(seen[key])} and {quote(label)}, which differ only in case, "
                    "spacing or punctuation. They were kept apart."
                )
                return


def _ready(values: pa.Array, profile: Profile) -> pa.Array:
    values = cells.fold(values)
    return cells.nulled(values) if profile.count["missing"] > profile.count["null"] else values


def _text(values: pa.Array) -> pa.Array:
    return pc.utf8_ltrim(values, NATIVE).cast(pa.large_string())


def _compact_dates(values: pa.Array) -> pa.Array:
    return dates.read(pc.utf8_ltrim(values, NATIVE), dayfirst=False).to_arrow(pa.date32())


def _booleans(values: pa.Array) -> pa.Array:
    words = pc.ascii_lower(pc.utf8_ltrim(values, NATIVE))
    return pc.if_else(values.is_valid(), pc.is_in(words, pa.array(cells.TRUE)), None)
