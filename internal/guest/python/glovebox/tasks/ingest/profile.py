"""A count of the traits of every value in a column."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from glovebox.tasks.ingest import cells, dates
from glovebox.tasks.ingest.options import quote
from glovebox.tasks.ingest.sheet import NATIVE, Mask, mask_of

KINDS = ("number", "date", "boolean", "text")

_PLAINLY_TEXT = 1000  # values, beyond which a column of mostly text needs no closer look
_MAX_LABELS = 200
_LAST_MONTH = 12
# pandas adds ".0" in a column that has gaps, and a spreadsheet may group the thousands.
_PLAIN_INTEGER = rf"^(?:{NATIVE}.*|-?\d+(?:\.0)?|\d{{1,3}}(?:,\d{{3}})+)$"
_DATE_NAME = re.compile(
    r"(?i:(^|[\W_])(date|datum|fecha|timestamp|at)$|^(day|when|created|updated)$"
    r"|^date[\W_](?!key|id))|[a-z]Date$|日期|日付"
)
_CODE_NAME = re.compile(
    r"(?i:(?!.*\b(per|by)\b)(.*[\W_])?(id|code|zip|postcode|sku|ean|upc|gtin|isbn|imei|version"
    r"|(tele)?phone|(phone|account|card|order|part|tracking)[\W_]?(number|no\.?))|section|tel|mobile number)"
    r"|.*[a-z](Id|ID|Code)"
)


def is_named_code(name: str) -> bool:
    """Report whether a column's name says that its digits are labels, and not amounts."""
    return bool(_CODE_NAME.fullmatch(name))


@dataclass(frozen=True, order=True)
class Example:
    """A cell to show in a warning."""

    row: int
    text: str

    def __str__(self) -> str:
        return f"{quote(self.text.removeprefix(NATIVE))} in row {self.row}"


class Profile:
    """What a column holds. Its size doesn't grow with the column's."""

    def __init__(self, name: str) -> None:
        self.is_named_date = bool(_DATE_NAME.search(name))
        self.is_named_code = is_named_code(name)
        self.count: Counter[str] = Counter()
        self.first: dict[str, Example] = {}
        self.offsets: set[int] = set()
        self.labels: dict[str, None] | None = {}  # the distinct values, while they are few
        self.is_empty = True

    def present(self) -> int:
        """Return how many of the values that were counted are not missing."""
        return sum(self.count[kind] for kind in KINDS)

    def add(self, values: pa.Array, rows: npt.NDArray[np.int64]) -> None:
        """Count some tidy values, which are in these rows."""
        if values.null_count == len(values):
            return
        self.is_empty = False
        self._collect_labels(values)
        masks = {"database null": mask_of(pc.is_in(values, pa.array(cells.DATABASE_NULLS)))}
        if self.count["text"] <= max(_PLAINLY_TEXT, self.present() // 2):
            masks |= self._traits(values)
        for trait, mask in masks.items():
            if mask.any():
                self.count[trait] += int(mask.sum())
                index = int(mask.argmax())
                self.first.setdefault(trait, Example(int(rows[index]), values[index].as_py() or ""))

    def _traits(self, values: pa.Array) -> dict[str, Mask]:
        folded = cells.fold(values)
        shapes, which = cells.shapes(folded)
        having: defaultdict[str, Mask] = defaultdict(lambda: np.zeros(len(shapes), np.bool_))
        for index, shape in enumerate(shapes):
            for trait in cells.traits(shape):
                having[trait][index] = True
        masks = {trait: of_shape[which] for trait, of_shape in having.items()}
        masks["null"] = mask_of(values.is_null())
        if "date" in masks:
            masks |= self._date_traits(pc.if_else(masks["date"], folded, None), masks["date"])
        if "eight digits" in masks and self.is_named_date:
            masks["compact date"] = dates.read(pc.utf8_ltrim(folded, NATIVE), dayfirst=False).valid
        if "huge" in masks:
            masks["overflow"] = masks["huge"] & _overflows(folded)
        if self.is_named_code and masks.keys() & {"dressed", "point fraction", "comma fraction"}:
            plain = mask_of(pc.match_substring_regex(folded, _PLAIN_INTEGER))
            masks["spelt"] = masks["number"] & ~plain
        return masks

    def _collect_labels(self, values: pa.Array) -> None:
        if self.labels is not None:
            distinct = values.drop_null().unique()
            self.labels |= dict.fromkeys(distinct[: _MAX_LABELS + 1].to_pylist())
            if len(self.labels) > _MAX_LABELS:
                self.labels = None

    def _date_traits(self, values: pa.Array, spelt: Mask) -> dict[str, Mask]:
        day = dates.read(values, dayfirst=True)
        month = dates.read(values, dayfirst=False) if day.ordered.any() else day
        self.offsets.update(np.unique(day.offset[day.zoned]).tolist())
        return {
            "no date": spelt & ~day.valid & ~month.valid,
            "only dayfirst": day.valid & ~month.valid,
            "only monthfirst": month.valid & ~day.valid,
            "swappable": day.valid & month.valid & (day.local != month.local),
            "unordered": day.valid & ~day.ordered,
            "unordered, late": day.valid & ~day.ordered & (day.days_of_month() > _LAST_MONTH),
            "clock": day.has_clock(),
            "zoned": day.zoned,
            "unzoned": spelt & ~day.zoned,
            "short year": day.short_year,
            "too fine": day.too_fine,
        }


def _overflows(values: pa.Array) -> Mask:
    """Report which values have digits that don't fit in 64 bits, if taken as one integer."""
    digits = pc.ascii_lpad(pc.replace_substring_regex(values, r"\D", ""), cells.LONGEST_TYPED, "0")
    return mask_of(pc.greater(digits, str(2**63 - 1).zfill(cells.LONGEST_TYPED)))
