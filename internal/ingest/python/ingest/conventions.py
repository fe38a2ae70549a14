"""The choices that a column's values can leave open: decimal mark, date order, century and zone."""

import datetime as dt
import re
import zoneinfo
from collections.abc import Iterator, Sequence

import numpy as np

from ingest import dates, locales, numbers, words
from ingest.choices import Choice, Clue, Options, choose
from ingest.evidence import Evidence
from ingest.notes import Notes, quote
from ingest.sheet import Integers

LIST = "list"  # in place of a decimal mark: 1,2 is two answers

_ORDERS = {"dmy": ("dayfirst", "true"), "mdy": ("dayfirst", "false"), "ymd": ("yearfirst", "true")}
_ORDER_NAMES = {"dmy": "day", "mdy": "month", "ymd": "year"}
# The currencies of countries that put the day first, and of those that group thousands with each mark.
_DAY_FIRST_MONEY = re.compile(r"unit ([£€₹₽₺]|R\$|A\$|kr\.?|zł|Kč|GBP|EUR|CHF|AUD|NZD|INR|BRL)")
_GROUPS_MONEY = {
    ",": re.compile(r"unit (US\$|[$£¥￥₹₩円元\\]|USD|GBP|JPY|CNY|INR)"),
    ".": re.compile(r"unit ([€₺₫]|R\$|kr\.?|Rp\.?|EUR|TL)"),
}
_LISTED = re.compile(r"\d+(,\d+)*|\D*")
_USUAL_ZONES = (
    "Europe/Berlin Europe/London Europe/Athens America/New_York America/Chicago America/Denver "
    "America/Los_Angeles Australia/Sydney Pacific/Auckland"
)
_EPOCH = dt.date(1970, 1, 1)


class MisfitError(Exception):
    """A column is nearly of some type. The text says why it isn't, and the detail shows a cell."""

    def __init__(self, why: str, detail: object) -> None:
        self.why, self.detail = why, str(detail)


class Conventions:
    """Decides for the columns of one table, each of which can settle a doubt in another."""

    def __init__(
        self, columns: Sequence[Evidence], separator: str | None, options: Options, notes: Notes
    ) -> None:
        self._separator, self._options, self._notes = separator, options, notes
        self._habits = locales.habits(options.locale)
        self._seen: set[str] = set()  # the traits of the columns of numbers
        self._orders: set[str] = set()  # those that columns of dates prove
        for column in columns:
            if (kind := column.kind()) == "number":
                may_be_lists = separator == "," and column.count["list"] == column.count["number"]
                self._seen.update(column.count.keys() - ({"only ,"} if may_be_lists else set()))
            elif kind == "date" and column.days and len(orders := _orders_of(column).keys() - {"ymd"}) == 1:
                self._orders |= orders
        self._marks = {mark for mark in ".," if f"only {mark}" in self._seen}

    def decimal_mark(self, name: str, column: Evidence) -> str:
        """Return the column's decimal mark, or LIST."""
        count, first = column.count, column.first
        if "only ." in count and "only ," in count:
            raise MisfitError("it has both decimal marks", f"{first['only .']} and {first['only ,']}")
        is_listed = "dressed" in count and words.names_list(name) and self._options.decimal != ","
        if is_listed and all(map(_LISTED.fullmatch, column.sample)):
            return LIST
        if "only ," in count and count["list"] == count["number"]:
            text = first["only ,"].text
            doubt = f"in column {quote(name)}, {first['only ,']} could be a decimal or a list"
            readings = {
                ",": Choice("decimal", ",", text.replace(",", ".")),
                LIST: Choice("decimal", ".", quote(text)),
            }
            return choose(doubt, readings, self._list_clues(name, column))[0]
        if "only ," in count or "only ." in count or "doubtful" not in count:
            return "," if "only ," in count else "."
        example = first["doubtful"]
        digits = re.search(r"\d+[.,]\d+", example.text.translate({0xFF0E: ".", 0xFF0C: ","}))
        spelt = digits[0] if digits else example.text
        values = {mark: spelt.replace(numbers.other_mark(mark), "").replace(",", ".") for mark in ".,"}
        doubt = f"in column {quote(name)}, the mark in {example} could be decimal or group thousands"
        sign = "," if "," in spelt else "."
        readings = {mark: Choice("decimal", mark, f"{float(value):g}") for mark, value in values.items()}
        mark, reason = choose(doubt, readings, self._mark_clues(name, column, sign))
        if reason:
            meaning = "a decimal mark" if mark == sign else "grouping thousands"
            self._notes.add(f'was read with "{sign}" as {meaning}, {reason}', str(example), column=name)
        return mark

    def _mark_clues(self, name: str, column: Evidence, sign: str) -> Iterator[Clue]:
        as_decimal, as_grouping, among_commas = [sign], [numbers.other_mark(sign)], self._separator == ","
        is_money = any(map(_GROUPS_MONEY[sign].fullmatch, column.count))
        wholes = [int(value) for value in column.sample if value.isdecimal()]
        by_locale = Clue(self._habits.decimal, [self._habits.decimal], "as in the locale")
        yield Clue(self._options.decimal, [self._options.decimal])
        yield Clue("unit %" in column.count or words.names_fraction(name), as_decimal, "as suits its values")
        yield Clue(self._marks in ({sign}, {"."}), self._marks)
        if self._marks == {","}:
            # Coordinates and readings are often pasted among decimal commas with their points.
            is_amount = is_money or wholes or words.names_count(name) or words.names_amount(name)
            is_grouped = "grouped ," in self._seen or (is_amount and not among_commas)
            yield from (Clue(is_grouped, [","], "as in the other columns"), by_locale)
            return
        yield Clue(among_commas and sign == "." and not is_money, ["."])
        yield Clue(is_money and not (among_commas and sign == "."), as_grouping, "as suits its currency")
        yield Clue(words.names_count(name) and wholes, as_grouping, "as it holds counts")
        yield by_locale
        is_padded = any(value.endswith("0") and sign in value for value in column.sample)
        yield Clue(is_padded and max(wholes, default=0) > 99, as_grouping, "as its other numbers are whole")
        yield Clue((among_commas and sign == ",") or self._orders == {"mdy"}, ["."], "as is usual")

    def _list_clues(self, name: str, column: Evidence) -> Iterator[Clue]:
        def having(mark: str) -> list[str]:
            return ["," if mark == "," else LIST]

        yield Clue(self._options.decimal, having(self._options.decimal))
        yield Clue(words.names_amount(name) or words.names_fraction(name), [","])
        yield Clue(has_outline_numbers(column.sample, ","), [LIST])
        if self._separator != ",":
            yield Clue(self._separator == ";" or "." not in self._marks, [","])
            return
        cents = [int(value[-2:]) for value in column.sample if re.fullmatch(r"\d+,\d\d", value)]
        yield Clue(self._marks, having(min(self._marks, default="")))
        yield Clue(len(cents) == len(column.sample) > 1 and max(cents) > 31, [","])
        yield Clue(self._habits.decimal, having(self._habits.decimal))

    def date_order(self, name: str, column: Evidence) -> str:
        """Return the order of the numbers in the column's dates, such as dmy."""
        examples = [example for day, example in column.days.items() if day & dates.OPEN]
        if not examples:
            return "dmy"
        if not (readings := _orders_of(column)):
            packed = np.array([day for day in column.days if day & dates.OPEN])
            odd = {examples[dates.days(packed, order)[1].argmin()] for order in ("dmy", "mdy")}
            raise MisfitError(
                "no order of day and month fits all its dates", " and ".join(map(str, sorted(odd)))
            )
        stacked = np.array(list(readings.values()))
        differs = (stacked != stacked[0]).sum(axis=0)
        at = int(differs.argmax())
        choices = {order: Choice(*_ORDERS[order], _say(days[at])) for order, days in readings.items()}
        doubt = f"in column {quote(name)}, {examples[at]} could be more than one date"
        clues = self._order_clues(name, readings, examples[0].text)
        order, reason = choose(doubt, choices, clues, lambda order: readings[order].tobytes())
        if reason:
            fact = f"was read with the {_ORDER_NAMES[order]} first, {reason}"
            self._notes.add(fact, f"{examples[at]} is {choices[order].example}", column=name)
        return order

    def _order_clues(self, name: str, readings: dict[str, Integers], text: str) -> Iterator[Clue]:
        options, year_last = self._options, ("dmy", "mdy")
        yield Clue(options.yearfirst is not None, ["ymd"] if options.yearfirst else year_last)
        yield Clue(options.dayfirst is not None, ["dmy" if options.dayfirst else "mdy"])
        if spelt := re.search(r"\b(d+\W?m+\W?y+|m+\W?d+\W?y+|y+\W?m+\W?d+)\b", name.lower()):
            yield Clue(True, [re.sub(r"\W|(\w)\1+", r"\1", spelt[0])], "as its name says")
        # A column that has the day first may as well have the year first, so that alone is no help.
        proven = self._orders | ({"ymd"} if "dmy" in self._orders else set())
        yield Clue(len(self._orders) == 1, proven, "as in the other columns")
        yield Clue(True, [order for order, days in readings.items() if _is_regular(days)], "for even steps")
        yield Clue("ymd" in readings and _is_year_last(readings), year_last, "as the year changes least")
        yield Clue("." in text[:3] and self._habits.date_order != "ymd", ["dmy"], "as is usual with dots")
        monthly = [order for order, days in readings.items() if len(set(_months(days))) == len(days) > 1]
        yield Clue(words.names_month(name), monthly, "as it holds months")
        # A locale may be only the browser's, so it doesn't overrule the file: the two must agree.
        abroad = self._marks == {","} or any(map(_DAY_FIRST_MONEY.fullmatch, self._seen))
        local = {self._habits.date_order} & readings.keys()
        yield Clue(local, local | ({"dmy"} if abroad else set()), "as in the locale")
        yield Clue(abroad and not local, ["dmy"], "as suits the table's currency or decimal commas")

    def is_swapped(self, name: str, column: Evidence) -> bool:
        """Report whether a spreadsheet has swapped day and month in those dates where it could."""
        packed = np.array([day for day in column.days if day & dates.OPEN], np.int64)
        first, second, _ = dates.unpack(packed)
        early = column.first.get("fixed, early")
        is_split = (
            len(packed) and "fixed, late" not in column.count and (np.maximum(first, second) > 12).all()
        )
        if not (is_split and early and (numeric := re.match(r"(\d{4})\D(\d+)\D(\d+)", early.text))):
            return False
        year, month, day = map(int, numeric.groups())
        readings = {
            False: Choice("swapped", "false", _say((dt.date(year, month, day) - _EPOCH).days)),
            True: Choice("swapped", "true", _say((dt.date(year, day, month) - _EPOCH).days)),
        }
        doubt = (
            f"column {quote(name)} spells its dates one way up to the 12th and another way after it, "
            f"so a spreadsheet may have swapped the day and the month of {early}"
        )
        return choose(doubt, readings, [Clue(self._options.swapped is not None, [self._options.swapped])])[0]

    def century(self, name: str, column: Evidence, order: str) -> int:
        """Return the first of the hundred years that the column's two-digit years fall in."""
        packed = np.array([day for day in column.days if day & dates.SHORT], np.int64)
        if not len(packed):
            return dates.POSIX_CENTURY
        today = dt.date.today()
        past, coming = today.year - 99, today.year - 30
        readings = {century: dates.days(packed, order, century)[0] for century in (past, coming)}
        at = int((readings[coming] - readings[past]).argmax())
        example = column.days[int(packed[at])]
        ahead = (readings[coming][at] - (today - _EPOCH).days) / 365
        span = {century: np.ptp(days) for century, days in readings.items()}
        clues = [
            Clue(words.names_past(name), [past]),
            Clue(words.names_future(name), [coming]),
            Clue(True, [century for century in span if 2 * span[century] < max(span.values())]),
            Clue(ahead < 10 and span[coming] <= span[past], [coming]),
        ]
        choices = {
            century: Choice("century", str(century), _say(days[at])) for century, days in readings.items()
        }
        doubt = f"in column {quote(name)}, {example} could be in either century"
        century = self._options.century or choose(doubt, choices, clues, lambda c: readings[c][at])[0]
        meaning = _say(dates.days(packed, order, century)[0][at])
        self._notes.add(
            f"has two-digit years, read as {century} to {century + 99}",
            f"{example} is {meaning}",
            column=name,
        )
        return century

    def zone(self, name: str, column: Evidence, order: str, century: int) -> str:
        """Return a time zone in which each of the column's times shows the clock that it was written with."""
        packed, hours, offsets = np.array(list(column.moments)).T
        if offsets.any() and "far" in column.count:
            raise MisfitError("a year is too far off for a time zone", column.first["far"])
        if len(set(offsets)) == 1:
            return (
                "UTC"
                if not offsets[0]
                else f"{'-+'[int(offsets[0] > 0)]}{abs(offsets[0]) // 60:02}:{abs(offsets[0]) % 60:02}"
            )
        minutes = (dates.days(packed, order, century)[0] * 24 + hours) * 60 - offsets
        moments = list(
            zip((minutes * 60).tolist(), (dt.timedelta(minutes=m) for m in offsets.tolist()), strict=True)
        )
        for zone in _zones() if np.ptp(offsets) <= 60 else ():
            rules = zoneinfo.ZoneInfo(zone)
            if all(
                dt.datetime.fromtimestamp(second, rules).utcoffset() == offset for second, offset in moments
            ):
                self._notes.add(
                    "changes its offset, and was given a time zone that does the same", zone, column=name
                )
                return zone
        raise MisfitError("no one time zone has all of its offsets", column.first["zoned"])


def has_outline_numbers(values: Sequence[str], mark: str) -> bool:
    """Report whether values are like 1.9 and 1.10, in which what follows the mark is a count."""
    if not any(value.endswith("0") and mark in value[:-2] for value in values):
        return False
    found = [
        re.fullmatch(rf"(\d+)(?:\{mark}(0|[1-9]\d*))?", value) for value in values if value[:1].isdigit()
    ]
    if not (pairs := [(int(match[1]), int(match[2] or 0)) for match in found if match]) or not all(found):
        return False
    tens = {(whole, part) for whole, part in pairs if part and part % 10 == 0}
    is_twin = any((whole, part // 10) in pairs for whole, part in tens)
    counts_on = any((whole, part - 1) in pairs for whole, part in tens)
    parts = [part for _, part in pairs if part]
    return bool(tens) and min(parts) < 10 and (counts_on or max(parts) <= (30 if is_twin else 12))


def _zones() -> Iterator[str]:
    yield from _USUAL_ZONES.split()
    yield from sorted(zone for zone in zoneinfo.available_timezones() if "/" in zone)


def _orders_of(column: Evidence) -> dict[str, Integers]:
    """Return the distinct days under each order that fits all of them."""
    packed = np.array([day for day in column.days if day & dates.OPEN], np.int64)
    found = {order: dates.days(packed, order) for order in _ORDERS}
    return {order: days for order, (days, valid) in found.items() if valid.all()}


def _months(days: Integers) -> Integers:
    return days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)


def _is_regular(days: Integers) -> bool:
    """Report whether three days or more are evenly spaced, by days or by months."""
    days = np.unique(days)
    months = _months(days)
    within = days - months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    is_monthly = np.ptp(within) == 0 or within.min() >= 27
    return len(days) > 2 and bool(np.ptp(np.diff(months if is_monthly else days)) == 0)


def _is_year_last(readings: dict[str, Integers]) -> bool:
    """Report whether reading the year first would scatter the dates, or put them well ahead."""
    first, rest = readings["ymd"], [days for order, days in readings.items() if order != "ymd"]
    soon = (dt.date.today() - _EPOCH).days + 366
    if not rest or (first.max() > soon and rest[0].max() <= soon and np.ptp(first) >= np.ptp(rest[0])):
        return True
    in_order = [bool((np.diff(days) > 0).all() or (np.diff(days) < 0).all()) for days in (first, *rest)]
    return bool(np.ptp(first) > 2 * min(map(np.ptp, rest))) and (any(in_order[1:]) or not in_order[0])


def _say(day: int) -> str:
    return f"{_EPOCH + dt.timedelta(int(day)):%-d %B %Y}"
