"""Random grouped reports give their data or a question, and ordinary tables give every row."""

import itertools
import random
from collections import Counter

import pytest
from rig import upload

SEEDS = 25
GROUPS = ["North", "South", "East", "West", "Coast", "Inland", "Islands", "Capital"]
ITEMS = ["Apples", "Pears", "Plums", "Figs", "Limes", "Dates", "Melons", "Cherries"]
NUMBERS = {
    "one digit": lambda r: r.randint(1, 9),
    "round": lambda r: 100 * r.randint(1, 9),
    "two digits": lambda r: r.randint(10, 99),
    "cents": lambda r: r.randint(100, 99999) / 100,
    "signed": lambda r: r.choice([1, 1, 1, -1]) * r.randint(1, 900),
}
# The labels that the sums of each level may have, from the outermost. With ^, they are above their rows.
GRAND = ["Grand Total", "Total", "^Total"]
CALLED = ["Total", "Subtotal", "{} Total", "Total for {}", "^{} Total"]
REPORTS = {
    "sums above, totals below": {"levels": [["Total {}"], ["^{}"]]},
    "three levels": {"levels": [["Total {}", "^{}"], ["^{}", "", "Subtotal"]], "grand": GRAND},
    "pivot": {"levels": [["^{}"]], "grand": GRAND},
    "unlabelled": {"levels": [["", "{}"]], "grand": GRAND},
    "labelled": {"levels": [CALLED], "grand": [*GRAND, None, None]},
    "one-row groups": {"levels": [["Total"]], "grand": [*GRAND, None, None], "sizes": [1, 1, 1, 1, 2]},
    "headed": {"levels": [CALLED[:4]], "grand": [*GRAND, None, None], "is_headed": True},
    "items called Total": {"levels": [CALLED], "grand": GRAND, "items": [*ITEMS, "Total Eclipse"]},
    "lone rows with no sum": {"levels": [["^{}", "", "Subtotal"]], "grand": GRAND, "fewest": 2},
    "no word for total": {"levels": [["^{}", ""]]},
}


def columns(r):
    return [NUMBERS[name] for name in r.choices(list(NUMBERS), k=r.choice([1, 1, 2]))]


def report(r, levels, grand=(None,), sizes=(1, 2, 2, 3, 3, 4), items=ITEMS, *, is_headed=False, fewest=1):
    """Return a report's rows, and those of them that are data."""
    numbers, labels = columns(r), [r.choice(level) for level in levels]
    names = (f"{name}{'ern' * n}" for n in itertools.count() for name in GROUPS)

    def summed(label, rows, data):
        sums = [round(sum(row[c + 1] or 0 for row in data), 2) for c in range(len(numbers))]
        total = (label.lstrip("^"), *sums)
        return [total, *rows] if label[:1] == "^" else [*rows, total]

    def groups(depth):
        if depth == len(labels):
            data = [(item, *(number(r) for number in numbers)) for item in r.sample(items, r.choice(sizes))]
            return data, data
        rows, data = [], []
        for name in itertools.islice(names, r.randint(2, 5 - len(labels))):
            heading = [(name, *[None] * len(numbers))] * is_headed
            inner, own = groups(depth + 1)
            rows += heading + (summed(labels[depth].format(name), inner, own) if len(own) >= fewest else own)
            data += heading + own
        return rows, data

    rows, data = groups(0)
    return summed(label, rows, data) if (label := r.choice(grand)) else rows, data


def ordinary(r, labels):
    numbers, size = columns(r), r.choice([3, 4, 5, 6, 8, 12, 30])
    rows = [(label, *(number(r) for number in numbers)) for label in itertools.islice(labels, size)]
    return rows, rows


def totalled(r):
    data, _ = ordinary(r, itertools.cycle(ITEMS))
    return [*data, ("Total", *(round(sum(column), 2) for column in list(zip(*data, strict=True))[1:]))], data


KINDS = {name: lambda r, shape=shape: report(r, **shape) for name, shape in REPORTS.items()} | {
    "one total": totalled,
    "no totals": lambda r: ordinary(r, itertools.cycle(ITEMS)),
    "a company": lambda r: ordinary(r, itertools.cycle(["Shell", "Total", "BP", "Eni"])),
    "a film": lambda r: ordinary(r, iter(r.sample([*ITEMS, "Total Recall"], 9))),
}


def outcome(rows, data):
    lines = [("item", "n", "m")[: len(rows[0])], *rows]
    file = "".join(",".join("" if cell is None else str(cell) for cell in line) + "\n" for line in lines)
    got = upload(file, "header_row=1")
    if is_asked := bool(got.choices):
        got = upload(file, "header_row=1&totals=" + ("keep" if rows == data else "drop"))
    if got.refusal:
        return "asked, then refused" if is_asked else "refused"
    is_right = [tuple(row.values()) for row in got.records()] == data
    return (
        ("asked" if is_right else "asked, then misread") if is_asked else "right" if is_right else "misread"
    )


# Every other seed gives the right frame at once. Small sums with no label are too like chance.
OTHERWISE = {"lone rows with no sum": {"asked": 5}, "no word for total": {"asked": 2, "misread": 1}}


@pytest.mark.parametrize("kind", KINDS)
def test_reports(kind):
    got = Counter(outcome(*KINDS[kind](random.Random(f"{kind} {seed}"))) for seed in range(SEEDS))
    del got["right"]
    assert got == OTHERWISE.get(kind, {})
