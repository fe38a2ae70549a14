"""Recognises rows that are not data: totals, which would double a sum, and footnotes."""

import math
import re
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from glovebox.tasks.ingest import cells
from glovebox.tasks.ingest.options import Warnings, name_rows, quote
from glovebox.tasks.ingest.sheet import NATIVE, Batch, Row, mask_of

_WORD = (
    r"(?:(?:grand|sub|sous)[- ]?)?(?:totals?|totale|totaal|totaux)|sum|suma|somme|soma|razem|итого"
    r"|(?:gesamt|zwischen)?summe|(?:gesamt|teil)ergebnis|(?:ins)?gesamt|всего"
    r"|汇总|集計|[合总總総小] *[计計]|합계|총계|소계"
)
_LABEL = rf"(?i)^(?:(?:{_WORD})(?: général| general| geral)?(?: ?\(.*\))?[ :\x{{ff1a}}]*|.+ totals?)$"
# These prove nothing without the arithmetic: Total Recall is a film.
_LOOSE_LABEL = rf"(?i)(?:^|\W)(?:{_WORD}|ergebnis)(?:\W|$)|^(?:all|overall)(?: |$)"
_SUMMARY = re.compile(
    r"(?i)(average|avg\.?|mean|median|durchschnitt|mittelwert|moyenne|promedio|平均值?"
    r"|(closing|ending) balance\b.*|kontostand|endsaldo|saldo final|solde final) ?:?"
)
_NOTE = re.compile(
    r"(?i)[*†©]|# |```|\(?\d+ rows?\b|(sources?|notes?|quelle|注|备注|数据来源|出典) ?[:\uff1a]"
    r"|(generated|exported|printed) (on|at|by)\b|end of (report|file)|page \d+ of|copyright\b"
)
_SENTENCE_WORDS = 3
_FEWEST_ADDED = 3
_TOO_MANY_FOR_CHANCE = 8
_ROUNDED_WHOLE = 500
_MAX_GROUP = 5000
_MAX_CHECKED = 200  # rows that may be subtotals


def is_labelled(row: Row) -> bool:
    """Report whether a row calls itself a total, and has a number."""
    kinds = [cells.kind(cell) for cell in row]
    labels = [cell for cell, kind in zip(row, kinds, strict=True) if kind == "text"]
    return "number" in kinds and any(re.search(_LOOSE_LABEL, label) for label in labels)


def is_summary(row: Row) -> bool:
    """Report whether a row calls itself an average or a balance, and has a number."""
    return any(map(_SUMMARY.fullmatch, row)) and "number" in map(cells.kind, row)


def begins_note(text: str) -> bool:
    """Report whether text begins as a footnote does."""
    return bool(_NOTE.match(text))


def is_note(row: Row, *, set_apart: bool) -> bool:
    """Report whether a row at the foot of a table is a remark on it."""
    if row[0] == "```":
        return True
    filled = [cell for cell in row if cell]
    if len(row) == 1 or len(filled) != 1:
        return False
    return begins_note(filled[0]) or (set_apart and len(filled[0].split()) >= _SENTENCE_WORDS)


def _is_number(values: pa.Array) -> bool:
    return bool(pa.types.is_integer(values.type) or pa.types.is_floating(values.type))


class Totals:
    """Watches a table go by for rows that sum up others."""

    def __init__(self) -> None:
        self._sums: dict[int, float] = {}
        self._rows = 0
        self._ends: dict[str, tuple[int, list[pa.Array]]] = {}  # the first row and the last
        self._checked = 0
        self._labelled: list[tuple[int, str]] = []
        self._labelled_count = 0

    def add(self, batch: Batch, typed: Sequence[pa.Array]) -> None:
        """Take in some rows, of which typed is the converted form."""
        if not len(batch):
            return
        self._rows += len(batch)
        self._ends["above"] = (int(batch.numbers[-1]), [values[-1:] for values in typed])
        self._ends.setdefault("below", (int(batch.numbers[0]), [values.take([0]) for values in typed]))
        labelled, suspect = np.zeros((2, len(batch)), np.bool_)
        for c, values in enumerate(typed):
            if _is_number(values):
                self._sums[c] = self._sums.get(c, 0) + float(_floats(values).sum())
            elif pa.types.is_large_string(values.type):
                loose = mask_of(pc.match_substring_regex(values, _LOOSE_LABEL))
                labelled[loose] |= mask_of(pc.match_substring_regex(values.filter(loose), _LABEL))
                suspect |= loose
        amounts = [values for values in typed if _is_number(values)]
        checked = np.flatnonzero(suspect & ~labelled)[: _MAX_CHECKED - self._checked]
        self._checked += len(checked)
        subtotals = [row for row in checked.tolist() if _is_subtotal(amounts, row)]
        if 2 * len(subtotals) > len(checked):  # or it is chance
            labelled[subtotals] = True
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
            return
        for side, (number, row) in self._ends.items():
            if self._sums_the_rest(row):
                warnings.add(kept(f"Row {number}", f"it adds up the rows {side} it"))

    def _sums_the_rest(self, row: list[pa.Array]) -> bool:
        stated = {c: row[c][0].as_py() for c in self._sums}
        agree = [_close(2 * value, self._sums[c]) for c, value in stated.items() if value]
        labels = [values[0].as_py() for values in row if pa.types.is_large_string(values.type)]
        hinted = any(values.null_count for values in row) or any(re.search(_LOOSE_LABEL, x) for x in labels)
        fewest = 1 if hinted or self._rows > _TOO_MANY_FOR_CHANCE else 2
        enough = sum(agree) >= fewest and 2 * sum(agree) >= len(agree)
        return self._rows > _FEWEST_ADDED - hinted and enough


def _is_subtotal(amounts: list[pa.Array], row: int) -> bool:
    """Report whether a row's numbers, or two of them, are the sums of the same rows, just above it."""
    top = max(0, row - _MAX_GROUP)
    votes, voters = np.zeros(row - top, np.int64), 0
    for values in amounts:
        if stated := values[row].as_py():
            sums = _floats(values[top:row])[::-1].cumsum()
            votes += np.isclose(sums, stated, rtol=1e-9, atol=_slack(stated))
            voters += 1
    return voters > 0 and int(votes[1:].max(initial=0)) >= min(voters, 2)


def _floats(values: pa.Array) -> npt.NDArray[np.float64]:
    floats = np.asarray(values.to_numpy(zero_copy_only=False), np.float64)
    return np.where(np.isfinite(floats), floats, 0)


def _slack(stated: float) -> float:
    """Return how far a total of unrounded amounts may be from that of the rounded ones."""
    if abs(stated) >= _ROUNDED_WHOLE and stated % 1 == 0:
        return 2
    return min(0.025, abs(stated) / 100)


def _close(stated: float | None, total: float) -> bool:
    return stated is not None and math.isclose(stated, total, rel_tol=1e-6, abs_tol=_slack(stated))


def show(row: Row) -> str:
    """Quote a row's cells."""
    return quote(", ".join(cell.removeprefix(NATIVE) for cell in row if cell))


def kept(rows: str, reason: str) -> str:
    """Return the warning for a total that is in the frame."""
    return f"{rows} looks like a totals row ({reason}). It was kept: leave it out of any sum."
