"""Finds the rows that sum up others, and so would double a sum.

A row is a total if it has the sums of the rows next to it, and that can't be chance. The odds
against chance are counted in digits: 687 as the sum of three rows has more than 30 as the sum of
two. A label such as "Total" adds some, and so does a gap where the other rows have a label.

The best reading is an outline, in which every row is in a group and every total adds up. Failing
that, totals are proven one by one, and the labelled ones that are left are a check on the result.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glovebox.task import Refusal
from ingest import outline, words
from ingest.choices import Choice, Clue, choose
from ingest.labels import Labels
from ingest.notes import quote
from ingest.sheet import Batch, Floats, Integers, Mask

_PROOF = 3.3  # digits
_DOUBT = 2.8
_FOOT = 4  # rows of statistics that may follow a total
_MOST_STARTS = 500
_ROUNDS = 4
_SAMPLE = 50  # totals, by which to judge many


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


def find(ledger: Ledger, option: str) -> list[int] | None:
    """Return the entries that are totals, or statistics below them. None means that runs hide some."""
    if option == "keep" or len(ledger.weights) < 2 or not ledger.columns:
        return []
    search = _Search(ledger)
    left = everything = np.arange(len(ledger.weights))
    for _ in range(_ROUNDS):
        found = search.outlined(left) or search.tiling(left) or search.proven(left) or search.scattered(left)
        if not found:
            break
        left = np.setdiff1d(left, found)
        search.has_totals = True
        if len(left) < 2 or search.adds_up:
            break
    left = np.setdiff1d(left, search.statistics(left))
    unexplained, hidden = ([], []) if search.adds_up else search.unexplained(left)
    if unexplained and ledger.weights.max() > 1:
        return None
    if doubtful := unexplained + search.doubtful(left):
        shown = quote(", ".join(filter(None, ledger.rows.row(doubtful[0]))))
        row = f"row {ledger.rows.numbers[doubtful[0]]} ({shown})"
        readings = {
            "drop": Choice("totals", "drop", "it is left out, as a total"),
            "keep": Choice("totals", "keep", "every row is data"),
        }
        is_usual = search.has_totals and not unexplained
        clues = [Clue(option, [option]), Clue(is_usual, ["drop"], "the table has other totals")]
        choose(f"{row} could be a total, or data", readings, clues)
        if hidden is None:
            raise Refusal(
                f"{row} is less than the sum of its rows, so some seem to be subtotals, but it isn't "
                'clear which: label them "Subtotal" or remove them, or set totals to keep'
            )
        left = np.setdiff1d(left, doubtful + hidden)
    found_entries: list[int] = np.setdiff1d(everything, left).tolist()
    return found_entries


class _Search:
    """Each method takes the entries that are left, in the order in which totals would follow their rows."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._weights = ledger, ledger.weights
        self._amounts = np.nan_to_num(ledger.amounts, posinf=0, neginf=0)
        self._single = ledger.weights == 1
        self._units = np.array([_unit(column[self._single][:2000]) for column in self._amounts.T])
        self.has_totals = self.adds_up = False
        self._likely: list[int] = []  # the totals of an outline that falls short of proof
        self._labels = Labels(ledger.rows, ledger.weights, ledger.columns)
        self._called, self._label = self._labels.called, self._labels.of
        self._labelled = np.flatnonzero(self._called)  # even those that turn out to be companies

    def outlined(self, left: Integers) -> list[int]:
        """Return the totals of a table that is all groups, as a pivot table is. Together they prove it."""
        body = left[: len(left) - sum(words.is_statistic(self._label(entry)) for entry in left[-_FOOT:])]
        ranks: dict[tuple[int, ...], tuple[float, ...]] = {}
        columns = defaultdict(set)  # in which each reading holds
        for c, column in enumerate(self._amounts.T):
            entries = body[column[body] != 0]
            for levels in outline.readings(column[entries], self._weights[entries], self._units[c]):
                heads = [entries[[head for head, _, _ in level]] for level in levels]
                if any(len(set(self._called[level])) > 1 for level in heads):
                    continue
                found = tuple(np.sort(np.concatenate(heads)).tolist())
                data, called = np.isin(entries, found, invert=True), self._called[list(found)]
                odds = [sum(self._group_odds(entries, data, *g) for g in level[:_SAMPLE]) for level in levels]
                if max(odds[0], sum(odds)) > _PROOF + (not called.all()):
                    columns[found].add(c)
                    rank = (len(columns[found]), called.sum(), -len(levels), sum(odds))
                    ranks[found] = max(rank, ranks.get(found, rank))
                elif len(levels[0]) > 1 and sum(odds) > _DOUBT and not self.has_totals:
                    self._likely = list(found)
        top = max(ranks.values(), default=())  # which must lead by a digit
        best = [list(found) for found, rank in ranks.items() if (*rank[:-1], rank[-1] + 1) > top]
        self.adds_up = len(best) == 1
        return best[0] if self.adds_up else []

    def tiling(self, left: Integers) -> list[int]:
        """Return totals that follow on from each other at any depth, as those of an income statement do."""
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

    def unexplained(self, left: Integers) -> tuple[list[int], list[int] | None]:
        """Return the labelled totals that sums among their rows could explain, and those sums if they do."""
        called, rest = np.intersect1d(left, self._labelled), np.setdiff1d(left, self._labelled)
        edges = np.concatenate([[0], rest.searchsorted(self._labelled), [len(rest)]])
        labels = Counter(map(self._label, [*self._labelled[:_SAMPLE], *self._labelled[_SAMPLE:][-_SAMPLE:]]))
        # A grand total is a check even if some of its rows proved it.
        for entry in np.intersect1d(self._labelled, [0, len(self._weights) - 1]).tolist():
            label = self._label(entry)
            is_grand = labels[label] == 1 and (words.is_total(label) or words.is_subtotal(label))
            if is_grand and (ways := self._repairs(entry, rest)) is not None and ways != [[]]:
                return [entry], ways[0] if len(ways) == 1 else None
        for side in (0, 1) if len(called) > 1 else ():
            places = enumerate(self._labelled.searchsorted(called[:_MOST_STARTS]) + side)
            tried = {
                int(called[i]): self._repairs(called[i], rest[edges[k] : edges[k + 1]]) for i, k in places
            }
            found = {entry: ways for entry, ways in tried.items() if ways is not None}
            if 2 * len(found) > len(tried):  # a few of a company's rows fit by chance
                is_known = all(len(ways) == 1 for ways in found.values()) and len(tried) == len(called)
                return list(found), [e for ways in found.values() for e in ways[0]] if is_known else None
        return [], []

    def doubtful(self, left: Integers) -> list[int]:
        """Return the rows that have much of a total, but no proof."""
        called = left[self._called[left]]
        if self.adds_up:  # but for the totals of nothing, and subtotals that the grand total counts as data
            proven = [e for e in self.proven(left) if self._called[e]] if len(called) > 1 else []
            empty = called[~self._amounts[called].any(axis=1)].tolist()
            bare = [e for e in empty if words.is_total(self._label(e)) or self._labels.names_group(e, e - 1)]
            named = [e for e in called[:_MOST_STARTS].tolist() if words.is_subtotal(self._label(e))]
            return sorted({*bare, *named, *(proven if len(proven) > 1 else ())})
        if self._likely and not self.has_totals:
            return self._likely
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
                if (
                    is_near
                    or words.is_balance(label)
                    or self._labels.oddness(entry, rest, self.has_totals) >= 2
                ):
                    found.add(int(entry))
        for i in np.flatnonzero(self._called[left])[:_MOST_STARTS].tolist():
            if i > 0 and (
                words.is_subtotal(self._label(left[i])) or self._labels.names_group(left[i], left[i - 1])
            ):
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
                odds = self._odds(order[i], order[begin:i], summed[best], int(added[best]))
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

    def _repairs(self, entry: int, rows: Integers) -> list[list[int]] | None:
        stated, is_sure = self._amounts[entry], words.is_subtotal(self._label(entry))
        ways = outline.repairs(stated, self._amounts[rows], self._weights[rows], self._units, is_sure=is_sure)
        return None if ways is None else [rows[way].tolist() for way in ways]

    def _group_odds(self, entries: Integers, data: Mask, head: int, start: int, stop: int) -> float:
        group, rows = entries[start:stop][:: 1 if head > start else -1], entries[start:stop][data[start:stop]]
        return self._odds(entries[head], group, self._amounts[rows].sum(axis=0), self._weights[rows].sum())

    def _odds(self, entry: int, group: Integers, summed: Floats, added: int) -> float:
        """Return the odds that a row is the total of a group, which ends beside it and has these sums."""
        label = self._label(entry)
        stated, parts = self._amounts[entry], self._amounts[group[self._single[group]][-2000:]]
        agree = self._agree(stated, summed, added)
        oddness = self._labels.oddness(entry, group, self.has_totals)
        is_headed = not self._amounts[group[0]].any()
        is_named = self._labels.names_group(entry, group[-1]) or (
            is_headed and self._labels.names_group(entry, group[0])
        )
        odds = oddness + 1.5 * is_named
        if added <= 1 + (is_headed and self.has_totals):  # two equal rows prove nothing by their digits
            odds += 1 if self.has_totals or (len(self._weights) == 2 and words.is_total(label)) else -1
            odds -= 2 * (~agree & (stated != 0)).any()
        else:
            zeros = (~parts[:, agree].any(axis=1)).sum()  # add nothing to a sum, nor to its odds
            odds += min(2.1, 0.7 * (added - zeros - 2)) + 0.5 * (agree.sum() - 1)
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
        return float(odds + 2.5 * words.is_everything(label) - self._labels.likeness(entry, group[-1]))

    def _digits(self, c: int, parts: Floats, stated: float, summed: float) -> float:
        """Return how many digits of a sum had to be right: one, for 10, 20 and 30."""
        steps = np.round(np.append(parts, stated) / self._units[c]).clip(-1e18, 1e18).astype(np.int64)
        grain = max(np.gcd.reduce(steps) * self._units[c], 5 * abs(stated - summed), 1e-9)
        return max(0.0, math.log10(abs(stated) / grain))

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
        is_odd = self._labels.oddness(entry, data, self.has_totals) >= 1
        if words.is_statistic(label):
            return follows_total or is_odd or (is_mean and len(data) > 2)
        # The last group's rows follow a total too. Then another closes the table, or one opened it.
        is_grouped = data[0] > 0 or last < len(self._weights) - 1
        is_average = is_mean and not is_grouped and (abs(stated - means) <= 0.5)[stated != 0].all()
        return (words.is_balance(label) and is_odd) or (follows_total and (is_average or not stated.any()))


def _unit(values: Floats) -> float:
    """Return the last decimal place that a column uses."""
    return next((10.0**-places for places in range(6) if np.array_equal(values.round(places), values)), 1e-6)
