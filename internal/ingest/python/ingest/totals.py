"""Finds the rows that sum up others, and so would double a sum.

A row is a total if it has the sums of the rows next to it, and that can't be chance. The odds
against chance are counted in digits: 687 as the sum of three rows has more than 30 as the sum of
two. A label such as "Total" adds some, and so does a gap where the other rows have a label.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pyarrow.compute as pc

from ingest import cells, words
from ingest.choices import Choice, Clue, choose
from ingest.notes import quote
from ingest.sheet import Batch, Integers, Mask, mask_of

Floats = npt.NDArray[np.float64]

_PROOF = 3.3  # digits
_DOUBT = 2.8
_FOOT = 4  # rows of statistics that may follow a total
_MOST_STARTS = 500
_ROUNDS = 4


@dataclass(frozen=True)
class Ledger:
    """A table's amounts. In a long table, an entry may stand for a run of unremarkable rows."""

    amounts: Floats  # entries by columns; NaN where there is none
    weights: Integers  # how many rows each entry stands for
    rows: Batch  # the first row of each entry
    columns: list[int]  # which of the table's the amounts are from


@dataclass(frozen=True)
class _Total:
    entry: int
    odds: float


def find(ledger: Ledger, option: str) -> list[int]:
    """Return the entries that are totals, or statistics below them."""
    if option == "keep" or len(ledger.weights) < 2 or not ledger.columns:
        return []
    search = _Search(ledger)
    left = everything = np.arange(len(ledger.weights))
    for _ in range(_ROUNDS):
        found = search.tiling(left) or search.proven(left) or search.scattered(left)
        if not found:
            break
        left = np.setdiff1d(left, found)
        search.has_totals = True
        if len(left) < 2:
            break
    left = np.setdiff1d(left, search.statistics(left))
    if doubtful := search.doubtful(left):
        shown = quote(", ".join(filter(None, search.row(doubtful[0]))))
        doubt = f"row {ledger.rows.numbers[doubtful[0]]} ({shown}) could be a total, or data"
        readings = {
            "drop": Choice("totals", "drop", "it is left out, as a total"),
            "keep": Choice("totals", "keep", "every row is data"),
        }
        clues = [Clue(option, [option]), Clue(search.has_totals, ["drop"], "the table has other totals")]
        choose(doubt, readings, clues)
        left = np.setdiff1d(left, doubtful)
    found_entries: list[int] = np.setdiff1d(everything, left).tolist()
    return found_entries


class _Search:
    """Each method takes the entries that are left, in the order in which totals would follow their rows."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._weights = ledger, ledger.weights
        self._amounts = np.nan_to_num(ledger.amounts, posinf=0, neginf=0)
        self._single = ledger.weights == 1
        self._units = np.array([_unit(column[self._single][:2000]) for column in self._amounts.T])
        self.has_totals = False
        self._called = np.zeros(len(self._weights), np.bool_)
        for values in ledger.rows.columns[:30]:
            if cells.wordy(values).any():
                encoded = values.fill_null("").dictionary_encode()
                maybe = mask_of(pc.match_substring_regex(encoded.dictionary, words.TOTAL, ignore_case=True))
                maybe[maybe] = list(map(words.has_total, encoded.dictionary.filter(maybe).to_pylist()))
                self._called |= maybe[encoded.indices.to_numpy()] & self._single

    def row(self, entry: int) -> list[str]:
        """Return an entry's cells."""
        return self._ledger.rows.row(entry)

    def tiling(self, left: Integers) -> list[int]:
        """Return the subtotals of a table that is all groups, as a pivot table is. Together they prove it."""
        if self._called[left].sum() > (0 if self.has_totals else 2) and self.proven(left):
            return []  # labels are the better guide
        for order in (left, left[::-1], left[1:], left[-2::-1]):
            for fewest in (2, 1):
                found = list(self._scan(order, fewest, -1.0))
                if (
                    len(found) > 1
                    and found[-1].entry == order[-1]
                    and sum(t.odds for t in found) > _PROOF + 1
                ):
                    return [total.entry for total in found]
        return []

    def proven(self, left: Integers) -> list[int]:
        """Return the totals that each prove themselves, all below their rows or all above."""
        scans = (list(self._scan(order, 1, _PROOF)) for order in (left, left[::-1]))
        found = [total.entry for total in max(scans, key=lambda scan: sum(total.odds for total in scan))]
        called = left[self._called[left]][:5000] if found else left[:0]
        labels, matched = Counter(map(self._label, called)), Counter(map(self._label, found))
        # Where Total is a company, a few of its many rows are sums by chance.
        if companies := {label for label in labels if 0 < 2 * matched[label] < labels[label]}:
            self._called[called] = [self._label(entry) not in companies for entry in called]
            return self.proven(left)
        return found

    def scattered(self, left: Integers) -> list[int]:
        """Return the rows called totals if, wherever they are, they add up to the rest."""
        called, rest = left[self._called[left]], left[~self._called[left]]
        if not len(called) or self._weights[rest].sum() < 2 * len(called):
            return []
        stated, summed = self._amounts[called].sum(axis=0), self._amounts[rest].sum(axis=0)
        agree = self._agree(stated, summed, self._weights[rest].sum()) & (abs(stated) > 10 * self._units)
        return (
            list(called)
            if agree.any() and (len(called) > 1 or words.is_total(self._label(called[0])))
            else []
        )

    def statistics(self, left: Integers) -> list[int]:
        """Return the averages, counts and closing balances at the foot."""
        for size in range(min(_FOOT, len(left) - 2), 0, -1):
            data, foot = left[:-size], left[-size:]
            if self._single[foot].all() and all(self._is_statistic(e, data, foot[-1]) for e in foot):
                return list(foot)
        return []

    def doubtful(self, left: Integers) -> list[int]:
        """Return the rows that have much of a total, but no proof."""
        found = {
            t.entry
            for order in (left, left[::-1])
            for t in self._scan(order, 2, _DOUBT)
            if t.entry == order[-1]
        }
        for entry, rest in ((left[-1], left[:-1]), (left[0], left[1:])):
            label = self._label(entry)
            if (
                len(rest) > 1
                and (words.is_total(label) or words.is_balance(label))
                and self._called[rest].sum() < 2
            ):
                stated, summed = self._amounts[entry], self._amounts[rest].sum(axis=0)
                ratio = np.divide(stated, summed, out=np.zeros_like(stated), where=summed != 0)
                is_near = ((ratio > 0.8) & ((ratio < 1.25) | (self._weights[rest].sum() > 2))).any()
                if is_near or words.is_balance(label) or self._oddness(entry, rest[0], rest[-1]) >= 2:
                    found.add(int(entry))
        for i in np.flatnonzero(self._called[left])[:_MOST_STARTS].tolist():
            if i > 0 and (words.is_subtotal(self._label(left[i])) or self._names_group(left[i], left[i - 1])):
                found.add(int(left[i]))
        return sorted(found)

    def _scan(self, order: Integers, fewest: int, threshold: float) -> Iterator[_Total]:
        """Yield each row that has the sums of the rows since the last total, or since an earlier one."""
        amounts, called = self._amounts[order], self._called[order]
        sums = np.vstack([np.zeros_like(amounts[:1]), amounts.cumsum(axis=0)])
        counts = np.append(0, self._weights[order].cumsum())
        # Where each open group begins: its position, and the sums and count of the data before it.
        groups = [(0, sums[0], 0)]
        i, removed, removed_count = 0, sums[0], 0
        while (i := self._next_suspect(order, sums, counts, groups[-1][0], i)) < len(order):
            start = groups[-1][0]
            inner = range(max(start + 1, i - _MOST_STARTS), i) if called[i] else ()
            starts = [
                *groups[::-1][:_MOST_STARTS],
                groups[0],
                *((j, sums[j] - removed, counts[j] - removed_count) for j in inner),
            ]
            summed = sums[i] - removed - np.array([before for _, before, _ in starts])
            added = counts[i] - removed_count - np.array([before for _, _, before in starts])
            agree = self._agree(amounts[i], summed, added[:, None]) & (added[:, None] >= fewest)
            if agree.any() and self._single[order[i]]:
                best = int(agree.sum(axis=1).argmax())
                begin = starts[best][0]
                odds = self._odds(order, begin, i, summed[best], int(added[best]))
                # A group could begin anywhere, unless it follows a total that is already left out.
                if begin > start and abs(order[begin] - order[begin - 1]) == 1:
                    odds -= 2 * math.log10(len(inner) + 1)
                if (
                    threshold > 0
                    and not called[i]
                    and not self._is_last(order, i, summed[best] / added[best])
                ):
                    odds -= 2
                if odds >= threshold:
                    yield _Total(int(order[i]), odds)
                    removed, removed_count = removed + amounts[i], removed_count + 1
                    while groups[-1][0] > begin:
                        groups.pop()
                    groups.append((i + 1, sums[i + 1] - removed, counts[i + 1] - removed_count))
            i += 1

    def _next_suspect(self, order: Integers, sums: Floats, counts: Integers, start: int, i: int) -> int:
        """Return the first position from i that is worth a closer look."""
        size = 32
        while i < len(order) - 1 and not i == start > 0:
            part = slice(i, min(i + size, len(order) - 1))
            agree = self._agree(
                self._amounts[order[part]], sums[part] - sums[start], counts[part, None] - counts[start]
            )
            if (suspect := agree.any(axis=1) | self._called[order[part]]).any():
                return i + int(suspect.argmax())
            i, size = part.stop, 4 * size
        return i

    def _agree(self, stated: Floats, summed: Floats, added: Integers | int) -> Mask:
        """Report which amounts are the sums, but for the rounding of each row."""
        slack = np.minimum(self._units * (added + 1) / 2, abs(stated) / 90) + abs(stated) * 1e-9
        agree: Mask = (abs(stated - summed) <= slack) & (stated != 0)
        return agree

    def _odds(self, order: Integers, begin: int, i: int, summed: Floats, added: int) -> float:
        """Return the odds that the row at i is the total of those from begin, which have these sums."""
        entry, group, label = order[i], order[begin:i], self._label(order[i])
        stated, parts = self._amounts[entry], self._amounts[group[self._single[group]][-2000:]]
        agree = self._agree(stated, summed, added)
        oddness = self._oddness(entry, group[0], group[-1])
        is_headed = not self._amounts[group[0]].any()
        is_named = self._names_group(entry, group[-1]) or (is_headed and self._names_group(entry, group[0]))
        odds = oddness + 1.5 * is_named
        if added <= 1 + (is_headed and self.has_totals):  # two equal rows prove nothing by their digits
            odds += 1 if self.has_totals or (len(order) == 2 and words.is_total(label)) else -1
        else:
            odds += min(2.1, 0.7 * (added - 2)) + 0.5 * (agree.sum() - 1)
            odds += sum(self._digits(c, parts[:, c], stated[c], summed[c]) for c in np.flatnonzero(agree)[:8])
        if words.is_total(label) or words.is_subtotal(label):
            return float(odds + 3 + words.is_subtotal(label))
        # A rate lies among those of its group. Any other number that is no sum speaks for data.
        others = ~agree & (stated != 0)
        is_rate = (stated >= parts).any(axis=0) & (stated <= parts).any(axis=0)
        odds -= min(1.0, 0.3 * (others & is_rate).sum()) + 2 * (others & ~is_rate).sum()
        if self._called[entry]:
            first, _, rest = label.partition(" ")  # Total Eclipse may be a product, unlike Total sales
            return float(odds + (2.6 if words.is_total(first) and not words.names_amount(rest) else 3))
        if oddness < 2:
            odds -= 1.5 * (not np.isclose(stated, summed, rtol=1e-9)[agree].any())
            odds -= 3 * (added > 2 and self._agree(2 * self._amounts[group[-1]], summed, 0)[agree].all())
        return float(odds + 2.5 * words.is_everything(label) - self._likeness(entry, group[-1]))

    def _digits(self, c: int, parts: Floats, stated: float, summed: float) -> float:
        """Return how many digits of a sum had to be right: one, for 10, 20 and 30."""
        steps = np.round(np.append(parts, stated) / self._units[c]).clip(-1e18, 1e18).astype(np.int64)
        grain = max(np.gcd.reduce(steps) * self._units[c], 5 * abs(stated - summed), 1e-9)
        return max(0.0, math.log10(abs(stated) / grain))

    def _oddness(self, entry: int, first: int, last: int) -> float:
        """Return the odds that a row gains by its gaps and its words, next to two rows of data."""
        row, usual = self.row(entry), zip(self.row(first), self.row(last), strict=True)
        filled = {c: cells.kind(pair[1]) for c, pair in enumerate(usual) if all(pair)}
        labels = [c for c in filled if c not in self._ledger.columns]
        if any(kind in ("number", "date") and cells.kind(row[c]) == "text" for c, kind in filled.items()):
            return 3
        if (
            filled
            and not (any(row[c] for c in labels) if labels else row[min(filled)])
            and not self._label(entry)
        ):
            return 2.9
        is_apart = (
            abs(self._ledger.rows.numbers[entry] - self._ledger.rows.numbers[last])
            > self._weights[last] + self.has_totals
        )
        return float(min(2, sum(not row[c] for c in filled)) + 0.5 * is_apart)

    def _likeness(self, entry: int, neighbour: int) -> float:
        """Return the odds that a row loses by having labels like those of data: dates, Item 4, or several."""
        pairs = [
            (a, b)
            for c, (a, b) in enumerate(zip(self.row(entry), self.row(neighbour), strict=True))
            if c not in self._ledger.columns
        ]
        own = [(cells.shape_of(a), cells.shape_of(b)) for a, b in pairs if a and a != b]
        if any(cells.kind(a) == "date" for a, _ in pairs):
            return 4
        if any(a == b or len(a) == len(b) == 1 for a, b in own):
            return 2
        return 1.5 * (len(own) > 1 and all(a or not b for a, b in pairs))

    def _label(self, entry: int) -> str:
        texts = [cell for cell in self.row(entry) if cell and cells.kind(cell) == "text"]
        return next(filter(words.has_total, texts), texts[0] if texts else "")

    def _names_group(self, entry: int, member: int) -> bool:
        """Report whether a row's label is like "North Total", beside a row of North."""
        pairs = zip(self.row(entry), self.row(member), strict=True)
        return any(
            b
            and a != b
            and (a.startswith(f"{b} ") or a.endswith(f" {b}"))
            and words.has_total(a) >= self._called[entry]
            for a, b in pairs
        )

    def _is_last(self, order: Integers, i: int, means: Floats) -> bool:
        """Report whether nothing follows a row but averages and rows with no amounts."""
        rest = order[i + 1 :]
        return len(rest) <= _FOOT and all(
            not self._amounts[e].any() or self._is_mean(e, means) or words.is_statistic(self._label(e))
            for e in rest
        )

    def _is_mean(self, entry: int, means: Floats) -> bool:
        stated = self._amounts[entry]
        return bool(((stated != 0) & (abs(stated - means) <= np.minimum(0.5, abs(means) / 20))).any())

    def _is_statistic(self, entry: int, data: Integers, last: int) -> bool:
        label, amounts = self._label(entry), self._ledger.amounts[data]
        follows_total = entry - data[-1] > 1 and self.has_totals and (entry - data[-1]) <= _FOOT + 1
        counted = (~np.isnan(amounts) * self._weights[data, None]).sum(axis=0)
        stated, means = self._amounts[entry], self._amounts[data].sum(axis=0) / np.maximum(counted, 1)
        is_mean = self._is_mean(entry, means)
        is_odd = self._oddness(entry, data[0], data[-1]) >= 1
        if words.is_statistic(label):
            return follows_total or is_odd or (is_mean and len(data) > 2)
        # The last group's rows follow a total too. Then another closes the table, or one opened it.
        is_grouped = data[0] > 0 or last < len(self._weights) - 1
        is_average = is_mean and not is_grouped and (abs(stated - means) <= 0.5)[stated != 0].all()
        return (words.is_balance(label) and is_odd) or (follows_total and (is_average or not stated.any()))


def _unit(values: Floats) -> float:
    """Return the last decimal place that a column uses."""
    return next((10.0**-places for places in range(6) if np.array_equal(values.round(places), values)), 1e-6)
