"""The ways in which amounts can be read as groups and their sums. Whether that is chance is for totals.py."""

from collections.abc import Iterator

import numpy as np

from ingest.sheet import Floats, Integers

Group = tuple[int, int, int]  # the position of a sum, and where its rows start and stop

_MOST_LEVELS = 4
_FEW = 20


def readings(values: Floats, weights: Integers, unit: float) -> Iterator[list[list[Group]]]:
    """Yield each outline that holds every value, by levels from the outermost.

    A level has its sums all above their rows or all below. What is under a sum adds up to it once
    for each level from there down, which says where the group ends.
    """
    if len(values) > _FEW and (values == values[0]).all():  # a year or a flag fits any outline
        return
    sums = np.append(0, values.cumsum())
    by_sum = sums.argsort(kind="stable")
    ranked = sums[by_sum]

    def split(start: int, stop: int, depth: int, *, above: bool) -> list[Group]:
        groups = []
        while start < stop:
            head = start if above else stop - 1
            stated = depth * values[head]
            goal, reach = sums[head + 1] + stated if above else sums[head] - stated, abs(stated) / 90
            ends = by_sum[ranked.searchsorted(goal - reach) : ranked.searchsorted(goal + reach, "right")]
            ends = ends[(ends > head + 1) & (ends <= stop) if above else (ends < head) & (ends >= start)]
            if weights[head] > 1 or not len(ends):
                return []
            misses = abs(sums[ends] - goal)
            end = int(ends[np.lexsort((abs(ends - head), (misses / unit).round()))[0]])
            first, last = (head + 1, end) if above else (end, head)
            if misses.min() > depth * unit * (weights[first:last].sum() + 1) / 2 + abs(stated) * 1e-9:
                return []
            groups.append((head, first, last))
            start, stop = (end, stop) if above else (start, end)
        return groups

    def levels(spans: list[tuple[int, int]], depth: int) -> Iterator[list[list[Group]]]:
        for above in (False, True):
            level: list[Group] = []
            for start, stop in spans:
                if not (groups := split(start, stop, depth, above=above)):
                    break
                level += groups
            else:
                inner = levels([group[1:] for group in level], depth - 1) if depth > 1 else [[]]
                yield from ([level, *rest] for rest in inner)

    for depth in range(1, _MOST_LEVELS + 1):
        yield from levels([(0, len(values))], depth)


def repairs(
    total: Floats, rows: Floats, weights: Integers, units: Floats, *, is_sure: bool
) -> list[Integers] | None:
    """Return each set of sums without which the rows add up to a total. None if sums aren't the cause.

    If the total is sure to be one, any sum among its rows is a likely cause.
    """
    each = rows / weights[:, None]
    is_largest = (total != 0) & (each <= total).all(axis=0) & (each < total).any(axis=0)  # no rate, no year
    stated = is_largest if is_largest.any() else total != 0
    if not stated.any() or not len(rows):
        return None
    goal, steps = (total / units).round()[stated], (rows / units).round()[:, stated]
    if not (excess := steps.sum(axis=0) - goal).any():
        return [np.zeros(0, np.int64)]
    ways, is_possible = {}, bool(((excess == goal) & (steps != goal).any(axis=0)).any())
    for order in (np.arange(len(rows)), np.arange(len(rows))[::-1]):
        own = steps[order]
        before = own.cumsum(axis=0) - own
        is_sum = np.all([np.isin(b - v, b) for b, v in zip(before.T, own.T, strict=True)], axis=0)
        is_sum &= own.any(axis=1)
        is_enough = (own[is_sum].sum(axis=0) >= excess) | (is_sure and is_sum.any())
        is_possible |= bool(((4 * excess > goal) & is_enough).all())  # a little more is just a wrong total
        is_sum[1:] &= (own[1:] != own[:-1]).any(axis=1)  # which of two equal rows is a sum is unknown
        if (own[is_sum].sum(axis=0) == excess).all():
            ways[tuple(sorted(order[is_sum]))] = order[is_sum]
    return list(ways.values()) if ways or (is_possible and is_largest.any()) else None
