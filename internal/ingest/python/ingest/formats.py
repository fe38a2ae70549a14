"""The number formats of a workbook that are part of a value: a postcode's zeros, or which currency."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable

from ingest import numbers

BUILT_IN = {str(i): "$0" for i in (5, 6, 7, 8, 42, 44)} | {str(i): "yyyy-mm-dd" for i in (14, 15, 16, 17, 22)}

_SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£"}


def telling(codes: Iterable[str]) -> set[str]:
    """Return those of a workbook's formats that may matter. One currency throughout doesn't."""
    codes = set(codes)
    is_mixed = len(set(map(_currency, codes)) - {""}) > 1
    return {code for code in codes if _mask(code) or (is_mixed and _currency(code))}


def shown(
    formats: dict[tuple[int, int], str], values: Iterable[tuple[int, int]]
) -> dict[tuple[int, int], str]:
    """Return the formats to apply: all masks, and the currencies of a column whose values have several."""
    currencies = defaultdict(set)
    for cell in values:
        currencies[cell[1]].add(_currency(formats[cell]))
    return {
        cell: code for cell, code in formats.items() if _mask(code) or len(currencies[cell[1]] - {""}) > 1
    }


def apply(number: str, code: str) -> str:
    """Return a number with what its format adds, or nothing if the format doesn't suit it."""
    if not (mask := _mask(code)):
        return f"{_currency(code)}{' ' * _currency(code)[-1].isalpha()}{number}"
    if not number.isdecimal():
        return ""
    places = mask.count("0")
    digits = number.zfill(places)
    extra = len(digits) - places + 1  # the first place takes any digits too many
    return mask.replace("0", "{}").format(digits[:extra], *digits[extra:])


@functools.cache
def _mask(code: str) -> str:
    """Return a format without its escapes, if it is only zeros, dashes and a prefix."""
    first = code.partition(";")[0]
    return (
        re.sub(r'["\\]|_.', "", first) if re.fullmatch(r'("[A-Z]+-?")?0(0|(\\?-|"-")0)+(_.)?', first) else ""
    )


@functools.cache
def _currency(code: str) -> str:
    first = code.partition(";")[0]
    if found := re.search(r"\[\$([^-\]]+)(?:-(\w+))?", first):
        dollars = {
            "C09": "A$",
            "1009": "CA$",
            "1409": "NZ$",
            "80A": "MX$",
        }  # by Windows' number for the locale
        symbol = dollars.get(found[2], "$") if found[1] == "$" else found[1]
    else:
        symbol = re.sub(r'\[.*?\]|[_*].|["\\#0?,.() +-]', "", first)
        symbol = symbol if re.fullmatch(numbers.CURRENCY, symbol) else ""
    return _SAME_CURRENCY.get(symbol, symbol)
