"""What a row's labels and gaps say about its being a total. Odds are in digits, as in totals.py."""

import numpy as np
import pyarrow.compute as pc

from ingest import cells, words
from ingest.sheet import Batch, Integers, mask_of


class Labels:
    """Those of a ledger's entries, given its rows, weights and columns of amounts."""

    def __init__(self, rows: Batch, weights: Integers, columns: list[int]) -> None:
        self._rows, self._weights, self._columns = rows, weights, columns
        self.called = np.zeros(len(weights), np.bool_)  # which have a word such as Total
        for values in rows.columns[:30]:
            if cells.wordy(values).any():
                encoded = values.fill_null("").dictionary_encode()
                maybe = mask_of(pc.match_substring_regex(encoded.dictionary, words.TOTAL, ignore_case=True))
                maybe[maybe] = list(map(words.has_total, encoded.dictionary.filter(maybe).to_pylist()))
                self.called |= maybe[encoded.indices.to_numpy()] & (weights == 1)

    def oddness(self, entry: int, group: Integers, has_totals: bool) -> float:
        """Return the odds that a row gains by its gaps and its words, next to the ends of a group."""
        first, last = group[0], group[-1]
        row, usual = self._rows.row(entry), zip(self._rows.row(first), self._rows.row(last), strict=True)
        filled = {c: cells.kind(pair[1]) for c, pair in enumerate(usual) if all(pair)}
        labels = [c for c in filled if c not in self._columns]
        if any(kind in ("number", "date") and cells.kind(row[c]) == "text" for c, kind in filled.items()):
            return 3
        if (
            filled
            and not (any(row[c] for c in labels) if labels else row[min(filled)])
            and not self.of(entry)
        ):
            return 2.9
        is_apart = (
            abs(self._rows.numbers[entry] - self._rows.numbers[last]) > self._weights[last] + has_totals
        )
        return float(min(2, sum(not row[c] for c in filled)) + 0.5 * is_apart)

    def likeness(self, entry: int, neighbour: int) -> float:
        """Return the odds that a row loses by having labels like those of data: dates, Item 4, or several."""
        pairs = [
            (a, b)
            for c, (a, b) in enumerate(zip(self._rows.row(entry), self._rows.row(neighbour), strict=True))
            if c not in self._columns
        ]
        own = [(cells.shape_of(a), cells.shape_of(b)) for a, b in pairs if a and a != b]
        if any(cells.kind(a) == "date" for a, _ in pairs):
            return 4
        if any(a == b or len(a) == len(b) == 1 for a, b in own):
            return 2
        return 1.5 * (len(own) > 1 and all(a or not b for a, b in pairs))

    def of(self, entry: int) -> str:
        """Return a row's first text, or the one that calls it a total."""
        texts = [cell for cell in self._rows.row(entry) if cell and cells.kind(cell) == "text"]
        return next(filter(words.has_total, texts), texts[0] if texts else "")

    def names_group(self, entry: int, member: int) -> bool:
        """Report whether a row's label is like "North Total", beside a row of North."""
        pairs = zip(self._rows.row(entry), self._rows.row(member), strict=True)
        return any(
            b
            and a != b
            and (a.startswith(f"{b} ") or a.endswith(f" {b}"))
            and words.has_total(a) >= self.called[entry]
            for a, b in pairs
        )
