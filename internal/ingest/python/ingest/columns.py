"""The type of a column, and how its text becomes that.

A column gets a type only if each value fits it, or stands for a missing one. Otherwise it
stays text, so that nothing is lost, and a note says which value stood in the way.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ingest import cells, dates, numbers, words
from ingest.choices import Options
from ingest.conventions import LIST, Conventions, MisfitError, has_outline_numbers
from ingest.evidence import KINDS, Evidence
from ingest.notes import Notes, quote
from ingest.sheet import NATIVE, Sheet

# pandas adds ".0" in a column that has gaps, and a spreadsheet may group the thousands.
_PLAIN_INTEGER = re.compile(rf"{NATIVE}.*|-?\d+(\.0)?|\d{{1,3}}(,\d{{3}})+|\D*")
_SERIAL_OF_1970 = 25_569
_EXACT_FLOATS = 1e15
_MOST_STAND_INS = 3
_MOST_LABELS = 200


@dataclass(frozen=True)
class Column:
    """How to read a column. Whatever is not of its kind becomes missing."""

    kind: str
    type: pa.DataType
    blanks: tuple[str, ...] = ()  # what is missing among text
    mark: str = "."
    order: str = "dmy"
    century: int = dates.POSIX_CENTURY
    swapped: bool = False
    counted: str = ""  # what a number among dates is: "serial" or "compact date"

    def convert(self, values: pa.Array) -> pa.Array:
        """Convert tidy values."""
        if (typed := self.convert_plain(values)) is not None:
            return typed
        if self.kind == "number":
            values, seen = cells.only(values, f"fits {self.mark}")
            return numbers.parse(values, self.mark, seen, self.type)
        if self.kind == "boolean":
            spelt = pc.ascii_lower(pc.utf8_ltrim(cells.only(values, "boolean")[0], NATIVE))
            return pc.if_else(spelt.is_valid(), pc.is_in(spelt, pa.array(cells.TRUE)), None)
        return self._dates(values)

    def convert_plain(self, values: pa.Array) -> pa.Array | None:
        """Convert values that are all spelt as programs write them, which Arrow does quickly."""
        data, bounds = cells.raw(values)
        if self.kind == "text":
            return self._text(values, ascii_only=data.max(initial=0) < 128)
        if not len(data) or self.counted or self.swapped or not self._is_plain(values, data, bounds):
            return None
        try:
            values[:20].cast(self.type)  # a cast doesn't stop at its first failure
            typed = values.cast(self.type)
        except pa.ArrowInvalid:
            return None
        return typed

    def _is_plain(self, values: pa.Array, data: np.ndarray, bounds: np.ndarray) -> bool:
        """Rule out what Arrow would take and shouldn't, such as 007, 0x1F and +4915112345678."""
        first = data.take(bounds[:-1], mode="clip")
        if self.kind == "boolean":
            return bool(data.min() >= ord("A"))
        if self.kind == "date":
            zone = getattr(self.type, "tz", None)
            in_utc = zone == "UTC" and pc.ends_with(values, "Z").false_count == 0
            return bool(first.min() > ord("0")) and (not zone or in_utc)
        if first.min() < ord("-") or (data.max() > ord("9") and (data[data > ord("9")] != ord("e")).any()):
            return False
        start = bounds[:-1] + (first == ord("-")) if first.min() == ord("-") else bounds[:-1]
        zeros = np.flatnonzero((data.take(start, mode="clip") == ord("0")) & (bounds[1:] > start + 1))
        return (self.mark == "." or self.type == pa.int64()) and bool(
            (data[start[zeros] + 1] == ord(".")).all()
        )

    def _text(self, values: pa.Array, *, ascii_only: bool) -> pa.Array:
        data = cells.raw(values)[0]
        # Each blank word has one of these bytes, which is much quicker to look for.
        if len(data) and any(map(data.tobytes().__contains__, b"/#\\L")):
            blank = pc.is_in(values, pa.array(self.blanks))
            values = pc.if_else(blank, None, values) if blank.true_count else values
        return (values if ascii_only else pc.utf8_ltrim(values, NATIVE)).cast(self.type)

    def _dates(self, values: pa.Array) -> pa.Array:
        compact = self.counted == "compact date"
        parts = dates.read(
            pc.utf8_ltrim(cells.only(values, "eight digits" if compact else "date")[0], NATIVE)
        )
        packed, clock = parts.day, parts.clock - parts.offset * 60 * 10**9
        if self.swapped:
            day, month, _ = dates.unpack(packed)
            packed = np.where(packed & dates.OPEN, packed, packed + (month - day) * (8_000_000 - 80_000))
        days, valid = dates.days(packed, self.order, self.century)
        if self.counted == "serial":
            serials = Column("number", pa.float64(), mark=self.mark).convert(values).fill_null(0).to_numpy()
            whole, seconds = np.divmod(np.round(serials * 86_400).astype(np.int64), 86_400)
            days, clock = (
                np.where(valid, days, whole - _SERIAL_OF_1970),
                np.where(valid, clock, seconds * 10**9),
            )
            valid |= serials > 0
        if self.type == pa.date32():
            return pa.array(days.astype(np.int32), mask=~valid).cast(self.type)
        step = 1 if self.type.unit == "ns" else 1000
        return pa.array(days * (dates.DAY_NANOSECONDS // step) + clock // step, mask=~valid).cast(self.type)

    def learns_nothing(self, evidence: Evidence, values: pa.Array, typed: pa.Array) -> bool:
        """Report whether values that convert_plain took can't change how the column is read."""
        count = evidence.count
        if self.kind == "text":
            is_settled = count["text"] > _MOST_LABELS and count["text"] > 2 * (
                evidence.present() - count["text"]
            )
            return is_settled and (typed.null_count == values.null_count or "blank word" in count)
        if self.kind == "number":
            if any(trait.startswith("unit ") for trait in count) or {"list", "only ,"} <= count.keys():
                return False
            extremes = pc.min_max(typed).as_py()
            is_short = "long" in count or max(-extremes["min"], extremes["max"]) < _EXACT_FLOATS
            return is_short and (self.type == pa.int64() or "only ." in count)
        return not evidence.days and (self.kind == "boolean" or "fixed, late" in count)


class Typist:
    """Decides how to read the columns of one table."""

    def __init__(self, sheet: Sheet, evidence: Sequence[Evidence], options: Options, notes: Notes) -> None:
        self._notes, self._literal = notes, sheet.literal
        self._conventions = Conventions(evidence, sheet.separator, options, notes)
        blanks = cells.NOT_AVAILABLE + (() if sheet.literal else cells.DATABASE_NULLS)
        self._text = Column("text", pa.large_string(), blanks)

    def decide(self, name: str, evidence: Evidence) -> Column:
        """Return how to read one column, and note what was decided."""
        try:
            column = self._typed(name, evidence)
        except MisfitError as misfit:
            self._notes.add(f"was kept as text, as {misfit.why}", misfit.detail, column=name)
            column = None
        first = evidence.first
        if column is None:
            self._note_near_twins(name, evidence)
            gaps = (
                [first["blank word"]]
                if "blank word" in first and first["blank word"].text in self._text.blanks
                else []
            )
        else:
            gaps = [first[trait] for trait in ("placeholder", "word") if trait in first]
        if gaps:
            self._notes.add("has placeholders, read as missing", " and ".join(map(str, gaps)), column=name)
        return column or self._text

    def _typed(self, name: str, evidence: Evidence) -> Column | None:
        count, first, kind = evidence.count, evidence.first, evidence.kind()
        present = evidence.present()
        if count["unit"] * 2 > present:
            raise MisfitError("its numbers have units", first["unit"])
        if "code" in count and ("fraction ." in count or "fraction ," in count) and kind == "number":
            raise MisfitError("some of its amounts look like codes", first["code"])
        if kind == "text" or "code" in count or self._is_code(name, evidence):
            return None
        counted = _counted(name, evidence) if kind != "boolean" else ""
        kind = "date" if counted else kind
        fitting = count[kind] + (count["number"] if counted else 0)
        if fitting < present and not (fitting + count["word"] == present and _are_stand_ins(name, evidence)):
            odd = min(first[other] for other in KINDS if other != kind and other in count)
            raise MisfitError(f"not all of it is {kind}s", odd)
        if kind == "date":
            return self._date(name, evidence, counted)
        if self._literal and "native" not in count:
            raise MisfitError(f"its {kind}s are in quotes", first[kind])
        return self._number(name, evidence) if kind == "number" else Column(kind, pa.bool_())

    def _is_code(self, name: str, evidence: Evidence) -> bool:
        """Report whether a column needs its spelling: version 3.10 is not 3.1."""
        count = evidence.count
        if (
            not count.keys() & {"dressed", "fraction .", "fraction ,", "unsettled"}
            or count["native"] == evidence.present()
        ):
            return False
        if not words.names_code(name):
            return (
                "only ." in count
                and has_outline_numbers(evidence.sample, ".")
                and not words.names_amount(name)
            )
        if "shortened" in count:
            fact = "has long numbers that a spreadsheet has rounded, so their last digits are not in the file"
            self._notes.add(fact, str(evidence.first["shortened"]), column=name)
        if "date" in count:
            return any(day & dates.SHORT for day in evidence.days)
        return not all(map(_PLAIN_INTEGER.fullmatch, evidence.sample))

    def _number(self, name: str, evidence: Evidence) -> Column:
        count, first = evidence.count, evidence.first
        units = sorted(first[trait] for trait in count if trait.startswith("unit "))
        if "unit %" in count and "bare" in count:
            units.append(first["bare"])
        if len(units) > 1:
            raise MisfitError("it mixes units or currencies", f"{units[0]} and {units[1]}")
        if (mark := self._conventions.decimal_mark(name, evidence)) == LIST:
            raise MisfitError("it holds lists", first["dressed"])
        is_float = f"fraction {mark}" in count
        if too_long := first.get("long" if is_float else "overflow"):
            raise MisfitError("a number would lose its last digits", too_long)
        if "unit %" in count:
            self._notes.add("has percentages, read as fractions: 5% is 0.05", column=name)
        return Column("number", pa.float64() if is_float else pa.int64(), mark=mark)

    def _date(self, name: str, evidence: Evidence, counted: str) -> Column:
        count, first, conventions = evidence.count, evidence.first, self._conventions
        if "no date" in count:
            raise MisfitError("one of its dates doesn't exist", first["no date"])
        if "zoned" in count and (bare := first.get("unzoned") or first.get("number")):
            raise MisfitError("only some of its times have a zone", f"{first['zoned']}, but {bare}")
        if "nanoseconds" in count and "far" in count:
            raise MisfitError("no type holds both its nanoseconds and its years", first["far"])
        order, century, swapped = "dmy", dates.POSIX_CENTURY, False
        if evidence.days:
            order = conventions.date_order(name, evidence)
            century, swapped = (
                conventions.century(name, evidence, order),
                conventions.is_swapped(name, evidence),
            )
        if swapped:
            self._notes.add("had the day and the month swapped back, up to the 12th", column=name)
        mark = "," if "only ," in count else "."
        if counted == "serial":
            self._notes.add(
                "has a spreadsheet's counts of days, read as dates", str(first["serial"]), column=name
            )
        zone = conventions.zone(name, evidence, order, century) if "zoned" in count else None
        unit = "ns" if "nanoseconds" in count else "us"
        target = pa.timestamp(unit, zone) if "clock" in count or f"fraction {mark}" in count else pa.date32()
        return Column("date", target, (), mark, order, century, swapped, counted)

    def _note_near_twins(self, name: str, evidence: Evidence) -> None:
        """Note labels that a person takes for one, but a group-by for two."""
        labels, seen = dict.fromkeys(evidence.sample), dict[str, str]()
        for label in labels if len(labels) <= _MOST_LABELS else ():
            key = unicodedata.normalize("NFKC", label).casefold().replace("\u2019", "'").strip(". ")
            if len(key) > 1 and seen.setdefault(key, label) != label:
                fact = "has labels that differ only in case or punctuation, which were kept apart"
                self._notes.add(fact, f"{quote(seen[key])} and {quote(label)}", column=name)


def _counted(name: str, evidence: Evidence) -> str:
    """Return the way in which all of a column's numbers are dates, if they are."""
    count = evidence.count
    if count["serial"] == count["number"] > 0 and ("date" in count or words.names_date(name)):
        return "serial"
    return "compact date" if count["compact date"] == evidence.present() and words.names_date(name) else ""


def _are_stand_ins(name: str, evidence: Evidence) -> bool:
    """Report whether the few words among amounts or dates stand for missing ones. XL among sizes doesn't."""
    count = evidence.count
    found = {
        value for value in (*evidence.sample, evidence.first["word"].text) if cells.kind(value) == "text"
    }
    if len(found) > _MOST_STAND_INS or 2 * count["word"] >= evidence.present() or "boolean" in count:
        return False
    if words.names_size(name) or words.names_code(name) or any(len(word) < 4 for word in found):
        return False
    return words.names_amount(name) or bool(count.keys() & {"date", "dressed", "fraction .", "fraction ,"})
