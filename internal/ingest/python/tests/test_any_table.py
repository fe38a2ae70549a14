"""A random table, in a random locale and layout, gives the same frame or a question that leads to it."""

import csv
import datetime as dt
import io
import json
import os
import random
from dataclasses import dataclass
from decimal import Decimal

import openpyxl
import pytest
from rig import upload

SEEDS = int(os.environ.get("TABLE_SEEDS", "300"))


@dataclass
class Locale:
    name: str
    separator: str
    decimal: str
    thousands: str
    money: str
    date: str
    total: str
    encoding: str
    words: str


LOCALES = [
    Locale("en-US", ",", ".", ",", "${}", "{m}/{d}/{Y}", "Total", "cp1252", "Zoë"),
    Locale("en-US", "\t", ".", "", "{}", "{m:02}/{d:02}/{y:02}", "Grand Total", "utf-16", "北京"),
    Locale("en-GB", ",", ".", ",", "£{}", "{d:02}/{m:02}/{Y}", "Total", "cp1252", "café"),
    Locale("en-AU", ";", ".", ",", "${}", "{d}/{m:02}/{y:02}", "TOTAL", "utf-8", "Zoë"),
    Locale("de-DE", ";", ",", ".", "{} €", "{d:02}.{m:02}.{Y}", "Summe", "cp1252", "Müller"),
    Locale("de-CH", ";", ".", "'", "CHF {}", "{d:02}.{m:02}.{y:02}", "Total", "utf-8-sig", "Zürich"),
    Locale("fr-FR", ";", ",", "\u00a0", "{} €", "{d:02}/{m:02}/{Y}", "Total général", "cp1252", "Hélène"),
    Locale("pt-BR", ",", ",", ".", "R$ {}", "{d:02}/{m:02}/{Y}", "Total", "utf-8", "São Paulo"),
    Locale("cs-CZ", ";", ",", " ", "{} Kč", "{d}. {m}. {Y}", "Celkem", "cp1250", "Třebíč"),
    Locale("tr-TR", "\t", ",", ".", "{} TL", "{d:02}.{m:02}.{Y}", "Toplam", "cp1254", "Muğla"),
    Locale("nl-NL", "|", ",", ".", "€ {}", "{d}-{m}-{Y}", "Totaal", "utf-8", "IJssel"),
    Locale("ja-JP", ",", ".", ",", "{}円", "{y:02}/{m:02}/{d:02}", "合計", "cp932", "東京の売上データ"),
    Locale("sv-SE", ";", ",", "\u00a0", "{} kr", "{Y}-{m:02}-{d:02}", "Summa", "utf-8", "Åre"),
]
NAMES = ["Alpha", "Bravo", "Delta", "Echo", "Kilo", "Lima", "Oscar", "Tango"]
LABELS = ["Ann", "Smith, Jo", "a;b", "x|y", '5" nail', "two\nlines", "North", "Far South", "Total Recall"]


def random_column(r, kind, rows, locale):
    if kind == "text":
        return [r.choice([*LABELS, locale.words]) for _ in range(rows)]
    if kind == "date":
        start, step = dt.date(2019, 1, 1) + dt.timedelta(r.randrange(1500)), r.choice([0, 0, 1, 7])
        return [start + dt.timedelta(i * step if step else r.randrange(700)) for i in range(rows)]
    places = {"integer": 0, "money": 2, "fine": 3}[kind]
    top, low = 10 ** r.randint(2, 7), r.choice([0, 0, -1])
    return [Decimal(r.randrange(low * top + 1, top)).scaleb(-places) for _ in range(rows)]


def spell(value, kind, locale, grouped):
    if value is None or isinstance(value, str):
        return value or ""
    if kind == "date":
        return locale.date.format(Y=value.year, y=value.year % 100, m=value.month, d=value.day)
    marks = {ord("."): locale.decimal, ord(","): locale.thousands * grouped}
    digits = f"{abs(value):,f}".translate(marks)
    return "-" * (value < 0) + (locale.money.format(digits) if kind == "money" else digits)


def laid_out(r, names, kinds, rows, locale):
    """Return the rows as a report would print them."""
    width, body = len(names), [list(row) for row in rows]

    def total(label, group):
        sums = [
            sum(row[c] or 0 for row in group) if k not in ("text", "date") else None
            for c, k in enumerate(kinds)
        ]
        return [label, *sums[1:]]

    layout = r.choice(["plain", "plain", "last", "first", "groups", "pages", "gaps"])
    if kinds[0] in ("text", "date") and len(rows) > 3 and any(total("", rows)[1:]):
        if layout == "last":
            body.append(total(locale.total, rows))
        elif layout == "first":
            body.insert(0, total(locale.total, rows))
        elif layout == "groups" and all(any(total("", part)[1:]) for part in (rows[:2], rows[2:])):
            parts = [
                [*part, total(f"{name} {locale.total}", part)]
                for name, part in (("A", rows[:2]), ("B", rows[2:]))
            ]
            body = [*parts[0], *parts[1], total(locale.total, rows)]
    if layout in ("pages", "gaps") and len(body) > 1:
        body.insert(r.randrange(1, len(body)), names if layout == "pages" else [])
    above = r.choice(
        [[], [], [["Monthly report"], []], [["Account:", "12345678"], ["Currency:", "EUR"]], [[]]]
    )
    below = r.choice([[], [], [[], ["Source: our own books"]], [[], []]])
    padding = r.choice([0, width])
    return [row + [None] * (padding - len(row)) for row in [*above, names, *body, *below]]


def saved(r, grid, kinds, locale):
    """Return the grid as a file of some format."""
    if r.random() < 0.15:
        book, out = openpyxl.Workbook(), io.BytesIO()
        for row in grid:
            book.active.append(row)
        book.save(out)
        return out.getvalue()
    out, grouped = io.StringIO(), r.random() < 0.6 and (locale.separator, locale.thousands) != (",", ".")
    quoting, end = r.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), r.choice(["\n", "\r\n"])
    writer = csv.writer(out, delimiter=locale.separator, quoting=quoting, lineterminator=end)
    writer.writerows(
        [spell(v, kind, locale, grouped) for v, kind in zip(row, kinds, strict=False)] for row in grid
    )
    return out.getvalue().encode(locale.encoding)


def is_true(choice, locale, header_row):
    order = "".join(field[0].lower() for field in locale.date.split("{")[1:])
    truth = {
        "decimal": locale.decimal,
        "dayfirst": {"dmy": "true", "mdy": "false"}.get(order),
        "yearfirst": "true" if order == "ymd" else None,
        "separator": {",": "comma", ";": "semicolon", "\t": "tab", "|": "pipe"}[locale.separator],
        "header_row": str(header_row),
        "multiline": "true",
        "totals": "drop" if "Total Recall" not in json.dumps(choice) else "keep",
    }
    return truth.get(choice["option"]) == choice["value"]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_same_frame_or_a_question(seed):
    r = random.Random(seed)
    locale, count = r.choice(LOCALES), r.choice([1, 2, 3, 5, 8, 30])
    kinds = [r.choice(["text", "date", "integer", "money", "fine"]) for _ in range(r.randint(2, 6))]
    names, columns = r.sample(NAMES, len(kinds)), [random_column(r, kind, count, locale) for kind in kinds]
    rows = [
        [None if i and c > 1 and r.random() < 0.1 else value for c, value in enumerate(row)]
        for i, row in enumerate(zip(*columns, strict=True))
    ]
    grid = laid_out(r, names, kinds, rows, locale)
    file = saved(r, grid, kinds, locale)
    # Only a locale tells the Latin code pages apart, or says that "1,250" among commas is a fraction.
    options = (
        {"locale": locale.name}
        if locale.name in ("cs-CZ", "tr-TR", "pt-BR", "ja-JP") or r.random() < 0.3
        else {}
    )
    while (got := upload(file, options)).choices:
        true = [choice for choice in got.choices if is_true(choice, locale, grid.index(names) + 1)]
        assert true and true[0]["option"] not in options, (got.refusal, got.choices, file)
        options[true[0]["option"]] = true[0]["value"]
    assert not got.refusal, file
    plain = {Decimal: float, dt.date: str}
    want = [
        {name: plain.get(type(v), lambda v: v)(v) for name, v in zip(names, row, strict=True)} for row in rows
    ]
    assert len(got.tables) == 1 and got.records() == want, (options, file)
