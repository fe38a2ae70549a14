"""A header of several rows, in which groups such as Q1 stand over names such as Revenue."""

import itertools
from collections.abc import Sequence

from ingest import words
from ingest.grid import Grid
from ingest.sheet import Merge


class Levels:
    """Finds the rows of a header, and joins them."""

    def __init__(self, grid: Grid, merges: Sequence[Merge]) -> None:
        self._grid, self._rows = grid, grid.rows
        self._merges = [merge for merge in merges if merge[0][0] < len(grid.rows)]

    def around(self, row: int) -> tuple[int, int]:
        """Return the first and last row of the header that row is part of."""
        top = row
        while top > 0 and self._groups(top - 1, top):
            top -= 1
        bottom = self.extend_by_merges(row)
        while bottom + 1 < len(self._rows) and self._subdivides(top, bottom):
            bottom += 1
        if self.names_index(bottom + 1):
            return min(top, bottom - 1), bottom + 1
        return top, bottom

    def names_index(self, i: int) -> bool:
        """Report whether row i names the leading columns that those above leave empty, as pandas does."""
        if not 1 < i < len(self._rows) or not all(self._rows[i - 2 : i + 1]):
            return False
        leading = set(range(min(self._rows[i - 1] | self._rows[i - 2])))
        return self._rows[i].keys() == leading and self._grid.is_labels(i - 1) and self._grid.is_data(i + 1)

    def _groups(self, upper: int, lower: int) -> bool:
        """Report whether upper names groups of the columns in lower."""
        above, below = self._rows[upper], self._rows[lower]
        for (first_row, left), (last_row, right) in self._merges:
            if first_row <= upper < last_row and len(self._rows[first_row]) > 1:
                return True
            margin = min((c for row in self._rows[lower : lower + 2] for c in row), default=0)
            is_title = len(above) == 1 and left <= margin
            if first_row == last_row == upper and sum(left <= c <= right for c in below) > 1 and not is_title:
                return True
        # Without merges to go by, the sign is that lower can't name the columns alone.
        if len(above) <= 1 or (len(above) == 2 and words.is_detail(self._grid.first_cell(upper))):
            return False
        return len(set(below.values())) < len(below) or bool(above.keys() - below.keys())

    def _subdivides(self, top: int, bottom: int) -> bool:
        names = self.names(top, bottom)
        adds_names = any(c >= len(names) or not names[c] for c in self._rows[bottom + 1])
        repeats = len(set(names) - {""}) < sum(map(bool, names))
        return (
            (adds_names or repeats)
            and self._grid.is_labels(bottom + 1)
            and not self._grid.is_odd_data(bottom + 1)
        )

    def extend_by_merges(self, row: int) -> int:
        """Return the last row of a header that has cells merged across or down from row."""
        while (
            self._merges
            and row + 1 < len(self._rows)
            and self._rows[row + 1]
            and not self._grid.is_data(row + 1)
        ):
            below = self._rows[row + 1]
            # Among text alone, a row with no gap under a name that stands by itself is data.
            spanned = {c for (_, left), (_, right) in self._merges for c in range(left, right + 1)}
            if not self._grid.typed(row) and (self._rows[row].keys() & below.keys()) - spanned:
                break
            if not any(
                top <= row < bottom or (row == bottom and sum(left <= c <= right for c in below) > 1)
                for (top, left), (bottom, right) in self._merges
            ):
                break
            row += 1
        return row

    def names(self, top: int, bottom: int) -> list[str]:
        """Join each column's cells in these rows into its name."""
        finest = bottom - self.names_index(bottom)
        levels = [self._spread(i, finest) for i in range(top, bottom + 1)]
        width = max(*self._grid.lengths[top : bottom + 1], *(max(level, default=0) + 1 for level in levels))
        parts = (itertools.groupby(level.get(c, "") for level in levels) for c in range(width))
        return [" ".join(" ".join(part for part, _ in own).split()) for own in parts]

    def _spread(self, i: int, bottom: int) -> dict[int, str]:
        """Return row i, with the name of each group over all of its columns."""
        row = dict(self._rows[i])
        merges = [merge for merge in self._merges if merge[0][0] <= i <= merge[1][0]]
        for (first_row, left), (_, right) in merges:
            for c in range(left, right + 1):
                if c == left or any(c in later for later in self._rows[i + 1 :]):
                    row[c] = self._rows[first_row].get(left, "")
        if i < bottom and not merges:
            for c in self._rows[bottom]:
                if c not in row and c - 1 in self._rows[bottom] and c - 1 in row:
                    row[c] = row[c - 1]
        return row
