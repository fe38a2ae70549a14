"""Some rows of a sheet, and whether each looks like names or like data."""

import functools
import itertools
import re
from collections import Counter
from collections.abc import Sequence

from ingest import cells, numbers, words
from ingest.notes import quote
from ingest.sheet import Row, shown

_WINDOW = 20  # rows below a row, which show what it should be like
_YEAR = re.compile(r"(1[89]|20)\d\d")
_NO_UNIT = re.compile(r"[(\[].{1,20}[)\]]|-+|(?i:str(ing)?|text)")  # what may stand under a column of text
_UNIT = re.compile(
    rf"{_NO_UNIT.pattern}|{numbers.CURRENCY}|[%#]|°[CF]?|in \S{{1,8}}"
    r"|([km]?g|[ckm]?m|m?l|m?s|h|min|k[Ww]h?|[kh]?Pa|pcs|units?|lbs?|[vwVW]|[hH]z|[mgMG][bB])(/\w{1,3})?"
    r"|(?i:int(eger)?\d*|float\d*|double|numeric|decimal|bool(ean)?|datetime)"
)
_RULE_OR_ID = re.compile(r':?-{2,}:?|\{"ImportId".*')  # Markdown's, and Qualtrics'
_ODD_VALUE = re.compile(r"[A-Z]{1,3}|\W.*\d.*|[a-z ]*\d.*")
_VALUE = re.compile(r"[^@ ]+@[^@ ]+|https?://\S+|[A-Z]{1,5}-?\d{3,}|[0-9a-f-]{32,}|\d\d?:\d\d(:\d\d)?")


@functools.lru_cache(maxsize=1 << 14)
def _kind(cell: str) -> str:
    kind = cells.kind(cell)
    if kind != "text":
        return kind
    if cell.isdecimal():
        return "number"  # 007 may stand over 120
    return "value" if _VALUE.fullmatch(cell) else kind


class Grid:
    """Rows, with their filled cells by column."""

    def __init__(self, sample: Sequence[Row]) -> None:
        self.lengths = [len(row) for row in sample]
        self.rows: list[dict[int, str]] = [
            {c: shown(tidy) for c, cell in enumerate(row) if cell and (tidy := cells.tidy_one(cell))}
            for row in sample
        ]
        self.kinds = [
            {c: kind for c, cell in row.items() if (kind := _kind(cell)) != "missing"} for row in self.rows
        ]
        self.used = [i for i, row in enumerate(self.rows) if row]
        self._unremarked = [i for i in self.used if not words.begins_remark(self.first_cell(i))]
        self._typed: dict[int, dict[int, str]] = {}

    def show(self, i: int) -> str:
        """Quote a row's cells."""
        return quote(", ".join(self.rows[i].values()))

    def first_cell(self, i: int) -> str:
        """Return a row's first filled cell."""
        return next(iter(self.rows[i].values()), "")

    def has_values(self, i: int) -> bool:
        """Report whether row i has a number, a date or the like."""
        return any(kind != "text" for kind in self.kinds[i].values())

    def below(self, i: int) -> list[int]:
        """Return the rows of data that follow row i, short of any other table."""
        later = [j for j in self._unremarked if j > i][: 2 * _WINDOW]
        found: list[int] = []
        for j in [j for j in later if len(self.rows[j]) > 1] or later:
            follows_data = len(found) > 1 and self.has_values(found[-1])
            if not self.has_values(j) and (follows_data or (found and not self.rows[j - 1])):
                break
            found.append(j)
        labels = list(itertools.takewhile(lambda j: not self.has_values(j), found))
        return (found[len(labels) :] if len(labels) < min(len(found), 4) else found)[:_WINDOW]

    def typed(self, i: int) -> dict[int, str]:
        """Return the columns that are mostly not text below row i, and what they are."""
        if i not in self._typed:
            rows = [self.kinds[j] for j in self.below(i)]
            totals = Counter(itertools.chain.from_iterable(rows))
            pairs = Counter(itertools.chain.from_iterable(row.items() for row in rows))
            usual = {
                c: kind for (c, kind), count in pairs.items() if kind != "text" and 2 * count >= totals[c]
            }
            self._typed[i] = dict(sorted(usual.items()))
        return self._typed[i]

    def unlike(self, i: int, under: int | None = None) -> list[int]:
        """Return the columns in which row i is not of the kind that is usual below it, or below another."""
        typed = self.typed(i if under is None else under)
        return [c for c, kind in self.kinds[i].items() if typed.get(c, kind) != kind]

    def alike(self, i: int, under: int | None = None) -> list[int]:
        """Return the columns in which row i is of the usual kind, and that is not text."""
        typed = self.typed(i if under is None else under)
        return [c for c, kind in self.kinds[i].items() if typed.get(c) == kind]

    def is_data(self, i: int, under: int | None = None) -> bool:
        """Report whether row i is like the rows below it."""
        if i >= len(self.rows):
            return False
        under = i if under is None and self.below(i) else i - 1 if under is None else under
        return bool(self.alike(i, under)) and not self.unlike(i, under) and not self.has_years(i)

    def is_labels(self, i: int) -> bool:
        """Report whether row i has names where the rows below it have values."""
        return self.has_years(i) or (bool(self.unlike(i)) and not self.alike(i))

    def has_years(self, i: int, fewest: int = 2) -> bool:
        """Report whether row i has different years where the next rows have other numbers."""
        columns = self.alike(i)
        years = {self.rows[i][c] for c in columns}
        if len(years) < max(len(columns), fewest - bool(self.unlike(i)), 1) or not all(
            map(_YEAR.fullmatch, years)
        ):
            return False
        return not any(
            all(_YEAR.fullmatch(self.rows[j].get(c, "")) for j in self.below(i)[:3]) for c in columns
        )

    def is_odd_data(self, i: int) -> bool:
        """Report whether row i's words for numbers are such as data has: XL, <5, or one word for two."""
        found = [self.rows[i][c] for c in self.unlike(i)]
        is_repeated = len(found) == len(self.typed(i)) == 2 and found[0] == found[1]
        return is_repeated or (all(map(_ODD_VALUE.fullmatch, found)) and not self.known_names(i))

    def known_names(self, i: int) -> int:
        """Count the cells of row i that headers often have."""
        return sum(map(words.is_name, itertools.islice(self.rows[i].values(), 50)))

    def describes(self, i: int, above: int) -> bool:
        """Report whether row i gives the units, questions or ids of the names in another."""
        row, names, typed = self.rows[i], self.rows[above], self.typed(i)
        if not row or not row.keys() <= names.keys() or self.alike(i):
            return False
        if len(row) == len(names) > 1 and all(map(_RULE_OR_ID.fullmatch, row.values())):
            return True
        if row.keys().isdisjoint(typed):
            return False
        if all((_UNIT if c in typed else _NO_UNIT).fullmatch(cell) for c, cell in row.items()):
            return True
        if len(row) != len(set(names.values())) or not self.is_labels(i):
            return False
        is_respelt = any(_letters(row[c]) == _letters(names[c]) for c in row)
        is_prose = any(row[c].endswith("?") or " " in row[c] for c in self.unlike(i))
        is_terse = not any(" " in name or words.is_detail(name) for name in names.values())
        is_survey = len(self.unlike(i)) > 1 or any(cell.endswith("?") for cell in row.values())
        return is_respelt or (is_prose and is_terse and is_survey and not self.is_odd_data(i))


def _letters(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell).lower()
