"""What a column's values show about it. Its size doesn't grow with the column's."""

import functools
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ingest import cells, dates
from ingest.notes import quote
from ingest.sheet import NATIVE, Integers, Mask, mask_of

KINDS = ("number", "date", "boolean", "text")

_SAMPLE = 1000
_SERIAL = rf"^{NATIVE}?[1-6]\d{{4}}([.,]\d+)?$"  # a spreadsheet's count of days, from 1927 to 2091
_ZERO_DATES = pa.array(["0000-00-00", "0000-00-00 00:00:00", "00/00/0000", "00.00.0000"])
_BLANK_WORDS = pa.array([*cells.NOT_AVAILABLE, *cells.DATABASE_NULLS])
_NANOSECOND_YEARS = (1678, 2261)


class Example(NamedTuple):
    """A cell to show in a note or a question."""

    row: int
    text: str

    def __str__(self) -> str:
        return f"{quote(self.text.removeprefix(NATIVE))} in row {self.row}"


class Evidence:
    """A count of the traits of a column's values, with the first example of each."""

    def __init__(self) -> None:
        self.count: Counter[str] = Counter()
        self.first: dict[str, Example] = {}
        self.head: list[pa.Array] = []
        # The distinct days, packed, of those whose order or century the spelling leaves open.
        self.days: dict[int, Example] = {}
        self.moments: set[tuple[int, int, int]] = set()  # some packed days, hours and offsets

    def present(self) -> int:
        """Return how many of the values are not missing."""
        return sum(filter(None, map(self.count.get, KINDS)))

    def kind(self) -> str:
        """Return what most of the values are."""
        return max(KINDS, key=lambda kind: self.count.get(kind, 0)) if self.present() else "text"

    @functools.cached_property
    def sample(self) -> list[str]:
        """The first values."""
        return [value for part in self.head for value in part.to_pylist() if value is not None][:_SAMPLE]


def gather(evidence: Sequence[Evidence], columns: Sequence[pa.Array], rows: Integers) -> None:
    """Count the tidy values of some columns. They go as one array, so that many columns are cheap."""
    if not columns or not len(rows):
        return
    values, height = pa.concat_arrays(columns), len(rows)
    folded = cells.fold(values)
    masks = _traits(folded)
    if "date" in masks:
        parts = dates.read(pc.if_else(masks["date"], folded, None))
        masks |= _date_traits(parts, masks["date"])
        for c in np.flatnonzero(
            (masks["unsettled"] | masks["zoned"]).reshape(-1, height).any(axis=1)
        ).tolist():
            own = dates.Parts(*(field[c * height : (c + 1) * height] for field in parts))
            _remember_days(evidence[c], own, columns[c], rows)
    for trait, mask in masks.items():
        by_column = mask.reshape(-1, height)
        counts = np.count_nonzero(by_column, axis=1)
        having = np.flatnonzero(counts)
        first = by_column.argmax(axis=1)[having]
        examples = map(Example, rows[first].tolist(), values.take(having * height + first).to_pylist())
        for c, count, example in zip(having.tolist(), counts[having].tolist(), examples, strict=True):
            evidence[c].count[trait] = evidence[c].count.get(trait, 0) + count
            evidence[c].first.setdefault(trait, example)
    for own_evidence, column in zip(evidence, columns, strict=True):
        if column.null_count < height and sum(map(len, own_evidence.head)) < _SAMPLE:
            own_evidence.head.append(column[:_SAMPLE])
            vars(own_evidence).pop("sample", None)


def _traits(values: pa.Array) -> dict[str, Mask]:
    shapes, which = cells.shapes(values)
    having: defaultdict[str, Mask] = defaultdict(lambda: np.zeros(len(shapes), np.bool_))
    for index, shape in enumerate(shapes):
        for trait in cells.traits(shape):
            having[trait][index] = True
    having.pop("missing", None)
    masks = {trait: of_shape.take(which) for trait, of_shape in having.items()}
    if "placeholder" in masks:
        masks["blank word"] = mask_of(pc.is_in(values, _BLANK_WORDS))
    if "date" in masks and (zero := mask_of(pc.is_in(values, _ZERO_DATES))).any():
        masks |= {"date": masks["date"] & ~zero, "placeholder": masks.get("placeholder", zero) | zero}
    if "five digits" in masks:
        masks["serial"] = mask_of(pc.match_substring_regex(values, _SERIAL))
    if "eight digits" in masks:
        compact = pc.utf8_ltrim(pc.if_else(masks["eight digits"], values, None), NATIVE)
        masks["compact date"] = dates.days(dates.read(compact).day, "dmy")[1]
    if "huge" in masks:
        digits = pc.ascii_lpad(pc.replace_substring_regex(values, r"\D", ""), cells.LONGEST_TYPED, "0")
        too_large = pc.greater(digits, str(2**63 - 1).zfill(cells.LONGEST_TYPED))
        masks["overflow"] = masks["huge"] & mask_of(too_large)
    return masks


def _date_traits(parts: dates.Parts, spelt: Mask) -> dict[str, Mask]:
    day, month, year = dates.unpack(parts.day)
    fixed = spelt & (parts.day & dates.OPEN == 0)
    return {
        "no date": fixed & ~dates.days(parts.day, "dmy")[1],
        "unsettled": parts.day & (dates.OPEN | dates.SHORT) > 0,
        "fixed, early": fixed & (day <= 12) & (day != month),
        "fixed, late": fixed & (day > 12),
        "clock": (parts.clock > 0) | (parts.zoned > 0),
        "zoned": parts.zoned > 0,
        "unzoned": spelt & (parts.zoned == 0),
        "nanoseconds": parts.clock % 1000 > 0,
        "far": spelt
        & (parts.day & dates.SHORT == 0)
        & ((year < _NANOSECOND_YEARS[0]) | (year > _NANOSECOND_YEARS[1])),
    }


def _remember_days(evidence: Evidence, parts: dates.Parts, values: pa.Array, rows: Integers) -> None:
    distinct, first = np.unique(parts.day, return_index=True)
    for i in np.sort(first[distinct & (dates.OPEN | dates.SHORT) > 0]).tolist():
        if (day := int(parts.day[i])) not in evidence.days:
            evidence.days[day] = Example(int(rows[i]), values[i].as_py())
    if parts.zoned.any():
        # A zone that agrees with the first and last time of each day and offset agrees with those between.
        group = parts.day * 4096 + parts.offset
        order = np.lexsort((parts.clock, group))
        change = np.diff(group[order]) != 0
        ends = order[np.append(change, True) | np.append(True, change)]
        ends = ends[parts.zoned[ends] > 0]
        hours = parts.clock[ends] // (3600 * 10**9)
        evidence.moments.update(
            zip(*(f.tolist() for f in (parts.day[ends], hours, parts.offset[ends])), strict=True)
        )
