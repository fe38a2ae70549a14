"""Recognises rows that are not data: totals, which would double a sum, and footnotes."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glovebox.tasks.ingest import cells
from glovebox.tasks.ingest.options import Warnings, name_rows, quote
from glovebox.tasks.ingest.sheet import NATIVE, Batch, Row, mask_of

_WORD = (
    r"(?:(?:grand|sub|sous)[- ]?)?(?:totals?|totale|totaal|totaux)|sum|suma|somme|soma|razem|итого"
    r"|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|всего|[合总總総小] *[计計]|합계|총계|소계"
)
_LABEL = rf"(?i)^(?:(?:{_WORD})(?: général| general| geral)?(?: ?\(.*\))?[ :\x{{ff1a}}]*|.+ totals?)$"
_LOOSE_LABEL = re.compile(rf"(?i)(?:^|\W)(?:{_WORD})(?:\W|$)")
_NOTE = re.compile(
    r"(?i)[*†©]|# |```|\(?\d+ rows?\b|(sources?|notes?|quelle|注|备注|数据来源|出典) ?[:\uff1a]"
    r"|(generated|exported|printed) (on|at|by)\b|end of (report|file)"
)
_SENTENCE_WORDS = 3
_FEWEST_ADDED = 3


def is_labelled(row: Row) -> bool:
    """Report whether a row calls itself a total, and has a number."""
    kinds = [cells.kind(cell) for cell in row]
    labels = [cell for cell, kind in zip(row, kinds, strict=True) if kind == "text"]
    return "number" in kinds and any(map(_LOOSE_LABEL.search, labels))


def is_note(row: Row, *, set_apart: bool) -> bool:
    """Report whether a row at the foot of a table is a remark on it."""
    if row[0] == "```":
        return True
    filled = [cell for cell in row if cell]
    if len(row) == 1 or len(filled) != 1:
        return False
    return bool(_NOTE.match(filled[0])) or (set_apart and len(filled[0].split()) >= _SENTENCE_WORDS)


def _is_number(values: pa.Array) -> bool:
    return bool(pa.types.is_integer(values.type) or pa.types.is_floating(values.type))


class Totals:
    """Watches a table go by for rows that sum up others."""

    def __init__(self) -> None:
        self._sums: dict[int, float] = {}
        self._rows = 0
        self._last: list[pa.Array] = []
        self._last_number = 0
        self._labelled: list[tuple[int, str]] = []
        self._labelled_count = 0

    def add(self, batch: Batch, typed: Sequence[pa.Array]) -> None:
        """Take in some rows, of which typed is the converted form."""
        if not len(batch):
            return
        self._rows += len(batch)
        self._last, self._last_number = [values[-1:] for values in typed], int(batch.numbers[-1])
        labelled = np.zeros(len(batch), np.bool_)
        for c, values in enumerate(typed):
            if _is_number(values):
                self._sums[c] = self._sums.get(c, 0) + _sum(values)
            elif pa.types.is_large_string(values.type):
                labelled |= mask_of(pc.match_substring_regex(values, _LABEL))
        if labelled.any():
            self._labelled_count += int(labelled.sum())
            index = int(labelled.argmax())
            self._labelled.append((int(batch.numbers[index]), show(batch.row(index))))

    def are_summed_by(self, row: Sequence[float | None]) -> bool:
        """Report whether row has the sums of most of the columns that it has a number for."""
        agree = [_close(row[c], total) for c, total in self._sums.items() if row[c]]
        return self._rows > 1 and any(agree) and 2 * sum(agree) >= len(agree)

    def warn(self, warnings: Warnings) -> None:
        """Warn of the totals that are among the rows."""
        if self._labelled and self._sums and self._labelled_count < self._rows:
            number, text = self._labelled[0]
            warnings.add(kept(name_rows(number, self._labelled_count), text))
        elif self._ends_with_sums():
            warnings.add(kept(f"Row {self._last_number}", "it adds up the rows above it"))

    def _ends_with_sums(self) -> bool:
        last = {c: self._last[c][0].as_py() for c in self._sums}
        agree = [_close(2 * value, self._sums[c]) for c, value in last.items() if value]
        unlabelled = any(values.null_count for values in self._last)
        enough = sum(agree) >= (1 if unlabelled else 2) and 2 * sum(agree) >= len(agree)
        return self._rows > _FEWEST_ADDED - unlabelled and enough


def _sum(values: pa.Array) -> float:
    floats = np.asarray(values.to_numpy(zero_copy_only=False), np.float64)
    return float(floats[np.isfinite(floats)].sum())


def _close(stated: float | None, total: float) -> bool:
    # A total of unrounded amounts is often a cent or two from that of the rounded ones.
    return stated is not None and math.isclose(stated, total, rel_tol=1e-6, abs_tol=0.025)


def show(row: Row) -> str:
    """Quote a row's cells."""
    return quote(", ".join(cell.removeprefix(NATIVE) for cell in row if cell))


def kept(rows: str, reason: str) -> str:
    """Return the warning for a total that is in the frame."""
    return f"{rows} looks like a totals row ({reason}). It was kept: leave it out of any sum."
