"""Finds where a second table begins below the first, as in reports and analytics exports."""

from collections.abc import Sequence

from glovebox.tasks.ingest import cells, totals
from glovebox.tasks.ingest.options import Warnings
from glovebox.tasks.ingest.sheet import Row

_FEWEST_ROWS = 2


def end_of_first(sample: Sequence[Row], skip: int, names: Row, warnings: Warnings) -> int | None:
    """Return how many rows the first table ends after, if a gap and other names follow it."""
    rows = [[cells.tidy_one(cell) for cell in row] for row in sample]
    gap = next((i for i in range(skip, len(rows)) if not any(rows[i])), skip)
    top = next((i for i in range(gap, len(rows) - 1) if sum(map(bool, rows[i])) > 1), None)
    if top is None or gap - skip < _FEWEST_ROWS or not set(filter(None, rows[top])) - set(names):
        return None
    if _typed(rows[top : top + 1]) or not _typed(rows[top + 1 : top + 2]):
        return None
    if not _renames(rows[skip:gap], rows[top], titled=any(map(any, rows[gap:top]))):
        return None
    warnings.add(
        f"Row {top + 1} ({totals.show(rows[top])}) begins a second table, so all below row {gap} was "
        f"left out. Set header_row to {top + 1} to read that one."
    )
    return gap


def _typed(rows: Sequence[Row]) -> set[int]:
    """Return the columns that have numbers, dates or booleans, and no text."""
    kinds = [(c, cells.kind(cell)) for row in rows for c, cell in enumerate(row)]
    return {c for c, kind in kinds if kind != "missing"} - {c for c, kind in kinds if kind == "text"}


def _renames(table: Sequence[Row], row: Row, *, titled: bool) -> bool:
    """Report whether row is other names for a table's columns, and not data with a word for a number."""
    filled = [cell for cell in row if cell]
    is_known = any(cell and cell == old for above in table for cell, old in zip(row, above, strict=False))
    if is_known or len(set(filled)) < len(filled):
        return False
    renamed = [c for c in _typed(table) if c < len(row) and cells.kind(row[c]) == "text"]
    is_resized = len(row) != len(table[0])
    return len(renamed) >= (1 if titled or is_resized else 2)
