"""Finds the column names among a grid's first rows, below any titles and notes."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from glovebox.task import Refusal
from glovebox.tasks.ingest import cells, numbers, stacked, totals
from glovebox.tasks.ingest.options import Options, Warnings, quote
from glovebox.tasks.ingest.sheet import NATIVE, Row

_SAMPLE_ROWS = 200
_MAX_PREAMBLE = 40
_FEWEST_ROWS = 3
_YEAR = re.compile(r"(19|20)\d\d")
_NO_UNIT = r"[(\[].{1,20}[)\]]|:?-+:?"  # what may stand under a column of text; dashes are Markdown's too
_UNIT = (
    rf"{_NO_UNIT}|{numbers.CURRENCY}|[%#]|°[CF]?|in \S{{1,8}}"
    r"|(k?g|[ckm]?m|m?l|m?s|h|min|kWh?|k?Pa|hPa|pcs|units?|lbs?)(/\w{1,3})?"
)
_VALUES = (
    r"0\d{2,}",
    r"-?[\d.,]*\d[.,]\d\d",
    r"\d+[-/.]\d+[-/.]\d+([ T].*)?",
    r"[^@ ]+@[^@ ]+",
    r"https?://\S+",
    r"[A-Z]{1,5}-?\d{3,}",
    r"[0-9a-f-]{32,}",
)

Cell = tuple[int, int]
Merge = tuple[Cell, Cell]  # its first and last cell, as row and column from 0


@dataclass(frozen=True)
class Header:
    """The columns' names, empty where there is none, and how many rows precede the data."""

    names: list[str]
    skip: int
    stop: int | None = None  # how many rows precede a second table


def sample_size(options: Options) -> int:
    """Return how many of a grid's rows find needs."""
    return _SAMPLE_ROWS + (options.header_row or 0)


def find(sample: Sequence[Row], merges: Sequence[Merge], options: Options, warnings: Warnings) -> Header:
    """Return the header of a grid that has something in its sample."""
    found = _find(sample, merges, options, warnings)
    stop = stacked.end_of_first(sample, found.skip, found.names, warnings)
    return Header(found.names, found.skip, stop)


def _find(sample: Sequence[Row], merges: Sequence[Merge], options: Options, warnings: Warnings) -> Header:
    grid = _Grid(sample, merges)
    if options.header_row == 0:
        return Header([""] * max(map(len, sample)), 0)
    if options.header_row is not None:
        top = options.header_row - 1
        if top >= len(sample) or not grid.filled[top]:
            raise Refusal(f"header_row is {options.header_row}, but that row is empty")
        bottom = grid.extend_by_merges(top)
        return Header(grid.names(top, bottom), bottom + 1)

    top = grid.first_of_table()
    if grid.is_data(top) and grid.names_index(top - 1):
        top -= 2
    elif grid.is_data(top) or (not grid.typed and grid.has_value(top)):
        _warn_of_preamble(grid, top, warnings)
        warnings.add(
            f"Row {top + 1} looks like data, so the columns were named column_1, column_2 and so "
            f"on. If it is the header, set header_row to {top + 1}."
        )
        return Header([""] * max(len(row) for row in sample[top:]), top)
    top, bottom = grid.header_rows(top)
    _warn_of_preamble(grid, top, warnings)
    names = grid.names(top, bottom)
    if bottom > top:
        warnings.add(
            f"Rows {top + 1} to {bottom + 1} were read as one header, with names such as "
            f"{quote(names[-1])}. Set header_row to use one row."
        )
    elif grid.has_value(top) or grid.names_no_numbers(top) or grid.has_lone_year(top):
        warnings.add(
            f"Row {top + 1} ({grid.show(top)}) was read as the header, but could be data. "
            "Set header_row to 0 if there is no header."
        )
    if grid.is_units(bottom + 1):
        bottom += 1
        warnings.add(f"Row {bottom + 1} ({grid.show(bottom)}) was left out as a row of units.")
    return Header(names, bottom + 1)


def _warn_of_preamble(grid: "_Grid", top: int, warnings: Warnings) -> None:
    if above := [i for i in range(top) if grid.filled[i]]:
        warnings.add(
            f"The table was taken to begin at row {top + 1}. What is above it "
            f"({grid.show(above[0])}) was left out. Set header_row if that is wrong."
        )


def _untagged(cell: str) -> str:
    return cell.removeprefix(NATIVE) or cell


class _Grid:
    """The sample, and which of its columns hold numbers, dates or booleans."""

    def __init__(self, sample: Sequence[Row], merges: Sequence[Merge]) -> None:
        self.lengths = [len(row) for row in sample]
        width = max(self.lengths)
        self.rows = [
            [_untagged(cells.tidy_one(cell)) for cell in row] + [""] * (width - len(row)) for row in sample
        ]
        self.filled = [{c for c, cell in enumerate(row) if cell} for row in self.rows]
        self.merges = [merge for merge in merges if merge[0][0] < len(sample)]
        self.used = [i for i, filled in enumerate(self.filled) if filled]
        while len(self.used) > _FEWEST_ROWS and totals.begins_note(self.rows[self.used[-1]][0]):
            self.used.pop()

        # The later rows show what the table is like, unless they are notes below it.
        full = [i for i in self.used if len(self.filled[i]) > 1] or self.used
        body = full[len(full) // 2 :][:50]
        self.width = len(set().union(*(self.filled[i] for i in body)))
        self.length = self.lengths[body[0]]
        self.typed: dict[int, str] = {}
        for c in range(width):
            kinds = Counter(cells.kind(self.rows[i][c]) for i in body)
            del kinds["missing"]
            if kinds and (usual := kinds.most_common(1)[0][0]) != "text":
                self.typed[c] = usual
        if len(full) == 1 and len(self.used) > 1 and full[0] == self.used[0]:
            self.width = 1  # a header over rows that are all but empty

    def show(self, i: int) -> str:
        """Quote a row's cells."""
        return quote(", ".join(filter(None, self.rows[i])))

    def first_of_table(self) -> int:
        """Return the first row that is neither a title nor a detail of the export."""
        early = self.used[:_MAX_PREAMBLE]
        first = next((i for i in early if self._is_wide(i)), None)
        if first is None:
            first = next((i for i in early if len(self.filled[i]) > 1), early[0])
        for i in early[early.index(first) + 1 :]:
            above = [j for j in early if first <= j < i]
            if (self._is_labels(i) or not self.typed) and self._outranks(i, above):
                first = i
            elif self.is_data(i) and len(self.filled[i]) >= max(self.width, 3):
                break
        return first

    def _is_wide(self, i: int) -> bool:
        row, filled = self.rows[i], self.filled[i]
        if re.match(r"# |```", row[0]) and (self.width == 1 or self.lengths[i] != self.length):
            return False
        if self.width == 1:
            return bool(filled)
        if filled == {1} and self.filled[self.used[-1]] == {0, 1}:
            return True  # a Series from pandas, whose index has no name
        return len(filled) > 1 and 2 * len(filled) > self.width

    def _outranks(self, i: int, above: list[int]) -> bool:
        """Report whether a row of labels is a likelier header than those above it."""
        if not self._is_wide(i) or self.rows[i] == self.rows[above[0]]:
            return False
        if all(map(self._is_detail, above)):
            return not self._is_detail(i)
        gap = not self.filled[i - 1]
        narrower = all(len(self.filled[j]) < len(self.filled[i]) for j in above)
        if not self.typed:
            return gap and narrower
        if narrower:
            return True
        return gap and not self.is_data(above[-1]) and self.is_data(i + 1)

    def _is_detail(self, i: int) -> bool:
        """Report whether row i is like "Printed:, Monday"."""
        colons = [cell.endswith((":", "：")) for cell in self.rows[i] if cell]
        return colons[0] and (len(colons) == 1 or not all(colons))

    def _kinds(self, i: int, *, codes: bool = True) -> list[tuple[str, str]]:
        """Return the kind that each typed column has in row i, and the kind that it should."""
        found = [(cells.kind(self.rows[i][c]), self.rows[i][c], usual) for c, usual in self.typed.items()]
        return [
            (kind, usual)
            for kind, cell, usual in found
            if kind != "missing" and (codes or "code" not in cells.traits(cell))
        ]

    def is_data(self, i: int) -> bool:
        """Report whether row i is like the rows below it."""
        if i >= len(self.rows) or self._is_series(i):
            return False
        kinds = self._kinds(i, codes=False)  # 007 may stand over 120
        return bool(kinds) and all(kind == usual for kind, usual in kinds)

    def has_value(self, i: int) -> bool:
        """Report whether a cell of row i is spelt as the values below it are, and as no name is."""
        return any(
            len(column) > 1 and all(re.fullmatch(spelling, cell) for cell in column)
            for column in zip(*self.rows[i : i + 4], strict=True)
            for spelling in _VALUES
        )

    def names_no_numbers(self, i: int) -> bool:
        """Report whether row i is empty over each typed column. The first may be an unnamed index."""
        return bool(self.typed.keys() - {0}) and self.filled[i].isdisjoint(self.typed)

    def has_lone_year(self, i: int) -> bool:
        """Report whether all that tells row i from data is one number that could be a year."""
        return len(self.typed) == 1 and self._is_series(i)

    def names_index(self, i: int) -> bool:
        """Report whether row i names the leading columns that those above leave empty, as pandas does."""
        if not 1 < i < len(self.rows) or not all(self.filled[i - 2 : i + 1]):
            return False
        leading = set(range(min(self.filled[i - 1] | self.filled[i - 2])))
        return self.filled[i] == leading and self._is_labels(i - 1) and self.is_data(i + 1)

    def _is_labels(self, i: int) -> bool:
        kinds = self._kinds(i)
        return self._is_series(i) or (bool(kinds) and all(kind != usual for kind, usual in kinds))

    def _is_series(self, i: int) -> bool:
        """Report whether row i names its columns by years or by a count, unlike the next row."""
        labels = [self.rows[i][c] for c in self.typed if self.rows[i][c]]
        below = [row[c] for row in self.rows[i + 1 : i + 3] for c in self.typed if row[c]]
        if labels and all(map(_YEAR.fullmatch, labels)):
            return not all(map(_YEAR.fullmatch, below))
        counted = [str(n) for n in range(len(labels))]  # as pandas names columns
        return i == self.used[0] and len(labels) > 1 and labels == counted

    def is_units(self, i: int) -> bool:
        """Report whether row i gives the units of the columns."""
        if not self.is_data(i + 1) or self.filled[i].isdisjoint(self.typed):
            return False
        return all(
            re.fullmatch(_UNIT if c in self.typed else _NO_UNIT, self.rows[i][c]) for c in self.filled[i]
        )

    def header_rows(self, row: int) -> tuple[int, int]:
        """Return the first and last row of the header that row is part of."""
        top = row
        while top > 0 and self._groups(top - 1, top):
            top -= 1
        bottom = self.extend_by_merges(row)
        while bottom + 1 < len(self.rows) and self._subdivides(top, bottom):
            bottom += 1
        if self.names_index(bottom + 1):
            return min(top, bottom - 1), bottom + 1
        return top, bottom

    def _groups(self, upper: int, lower: int) -> bool:
        """Report whether upper names groups of the columns in lower."""
        for (first_row, left), (last_row, right) in self.merges:
            if first_row <= upper < last_row and len(self.filled[first_row]) > 1:
                return True
            spanned = self.filled[lower] & set(range(left, right + 1))
            margin = min((c for filled in self.filled[lower : lower + 2] for c in filled), default=0)
            is_title = len(self.filled[upper]) == 1 and left <= margin
            if first_row == last_row == upper and len(spanned) > 1 and not is_title:
                return True
        # Without merges to go by, the sign is that lower can't name the columns alone.
        if len(self.filled[upper]) <= 1:
            return False
        return self._repeats(self.rows[lower]) or bool(self.filled[upper] - self.filled[lower])

    def _subdivides(self, top: int, bottom: int) -> bool:
        names = self.names(top, bottom)
        adds_names = any(not names[c] for c in self.filled[bottom + 1] if c < len(names))
        return (adds_names or self._repeats(names)) and self._is_labels(bottom + 1)

    @staticmethod
    def _repeats(names: Row) -> bool:
        return len(set(names) - {""}) < sum(map(bool, names))

    def extend_by_merges(self, row: int) -> int:
        """Return the last row of a header that has cells merged across or down from row."""
        while row + 1 < len(self.rows) and self.filled[row + 1] and not self.is_data(row + 1):
            # Among text alone, a row with no gap under a name that stands by itself is data.
            spanned = {c for (_, left), (_, right) in self.merges for c in range(left, right + 1)}
            if not self.typed and (self.filled[row] & self.filled[row + 1]) - spanned:
                break
            if not any(
                top <= row < bottom
                or (row == bottom and len(self.filled[row + 1] & set(range(left, right + 1))) > 1)
                for (top, left), (bottom, right) in self.merges
            ):
                break
            row += 1
        return row

    def names(self, top: int, bottom: int) -> list[str]:
        """Join each column's cells in these rows into its name."""
        finest = bottom - self.names_index(bottom)
        levels = [self._spread(i, finest) for i in range(top, bottom + 1)]
        width = max(self.lengths[top : bottom + 1])
        return [
            " ".join(" ".join(part for part, _ in itertools.groupby(parts)).split())
            for parts in itertools.islice(zip(*levels, strict=True), width)
        ]

    def _spread(self, i: int, bottom: int) -> Row:
        """Return row i, with the name of each group over all of its columns."""
        row = list(self.rows[i])
        for (first_row, left), (last_row, right) in self.merges:
            if first_row <= i <= last_row and left < len(row):
                for c in range(left, min(right + 1, len(row))):
                    if i < bottom or c == left or any(c in filled for filled in self.filled[i + 1 :]):
                        row[c] = self.rows[first_row][left]
        if i < bottom and not any(first[0] <= i <= last[0] for first, last in self.merges):
            for c in range(1, len(row)):
                if not row[c] and self.rows[bottom][c] and self.rows[bottom][c - 1]:
                    row[c] = row[c - 1]
        return row
