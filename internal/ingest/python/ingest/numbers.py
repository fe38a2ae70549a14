"""Numbers as people write them: 1,234.5 and 1.234,5, $12, (300), 15%."""

import re
from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from ingest.sheet import NATIVE

# The backslash is the yen sign of Shift-JIS.
CURRENCY = (
    r"(?:US|CA|AU|NZ|HK|NT|MX|[RCAS])?\$|[€£¥￥₹₩₽₺₪₫₴₦₱฿元円원\\]|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?|руб\.?"
    r"|USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HKD|SGD|KRW|ZAR"
    r"|TRY|TL|RUB|UAH|HUF|RON|lei|ILS|AED|SAR|THB|IDR|Rp\.?|MYR|VND|TWD|ARS|CLP|COP|NGN"
)
_NUMBER = re.compile(
    rf"(?P<before>[-+( ]*)(?P<prefix>{CURRENCY})?(?P<inner>[-+( ]*)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?P<stop>\.)?(?P<exponent>[eE][-+]?\d{1,3})?"
    rf"(?P<after>[-) ]*)(?P<suffix>{CURRENCY}|%)?(?P<end>[-) ]*)",
    re.ASCII,
)
# Excel's accounting format shows zero as "$ -", and a price tag has a dash for no cents: 12,-
_ZERO_DASH = rf"^(?:({CURRENCY}) *-|- *({CURRENCY}))$"
_CENTS_DASH = r"(\d[.,])--?( ?[^\d ]*)$"
_SIGNS = ("|", "-|", "+|", "|-", "(|)")  # the bar stands for the digits
_SERIAL = re.compile(r"[A-Z]{2,3}-?\d+")  # CAD123 is a drawing, not an amount
_NATIVE = re.compile(rf"{NATIVE}-?\d+(\.\d+)?(e[-+]\d+)?")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_WITH_UNIT = re.compile(r"-?\d[\d.,]*( ?(k?g|[ckm]?m|m?l|lbs?|°[CF]|[kKM]|[CD][Rr])| [^\W\d]{1,5})")

# The digits, under each decimal mark. The last grouping of the first is India's.
_READINGS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ])\d{3}(\2\d{3})*|[1-9]\d?(,\d\d)+,\d{3})(\.\d+)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ])\d{3}(\2\d{3})*)(,\d+)?"),
}
_INT64_DIGITS = 19
_FLOAT_DIGITS = 15
_PHONE_DIGITS = 9


def traits(shape: str) -> tuple[str, ...]:
    """Describe something like a number. If it is one, the first trait is "number"."""
    if _INFINITY.fullmatch(shape.removeprefix(NATIVE)):
        return ("number", "fits .", "fits ,", "fraction .", "fraction ,")
    if shape.startswith(NATIVE) and not _NATIVE.fullmatch(shape):
        return ()
    if "-" in shape and (spelt := _without_dashes(shape)) != shape:
        return (*plain, "dashed") if (plain := traits(spelt)) else ()
    match = _NUMBER.fullmatch(shape.removeprefix(NATIVE))
    if not match:
        return ("text", "unit") if _WITH_UNIT.fullmatch(shape) else ()
    digits, exponent = match["digits"], match["exponent"] or ""
    signs = "{before}{inner}|{after}{end}".format_map(match.groupdict()).replace(" ", "")
    marks = [mark for mark, reading in _READINGS.items() if reading.fullmatch(digits)]
    units = [unit for unit in match.group("prefix", "suffix") if unit]
    stray_stop = match["stop"] and not digits.isdigit()  # 3504. is Fortran's, but 1.2. is a heading's
    if signs not in _SIGNS or not marks or len(units) + bool(exponent) > 1 or stray_stop:
        return ()
    if _is_code(digits, exponent, signs) or _SERIAL.fullmatch(shape):
        return ("text", "code")

    found = ["number", *(f"unit {unit}" for unit in units), *_size(digits, exponent, marks[0])]
    fractional = bool(exponent) or units == ["%"]
    if shape.startswith(NATIVE):
        fractions = ("fraction .", "fraction ,") if fractional or "." in digits else ()
        return (*found, "fits .", "fits ,", *fractions)
    found += ["bare"] * (not units) + ["stop"] * bool(match["stop"])
    return (*found, *_spelling(shape, digits, marks, fractional=fractional))


def _without_dashes(shape: str) -> str:
    return re.sub(_CENTS_DASH, r"\g<1>0\2", re.sub(_ZERO_DASH, r"\g<1>0\2", shape))


def _size(digits: str, exponent: str, mark: str) -> list[str]:
    whole = digits.partition(mark)[0]
    holds = {
        "huge": sum(map(str.isdigit, digits)) >= _INT64_DIGITS,
        "long": sum(map(str.isdigit, whole)) > _FLOAT_DIGITS,
        "five digits": len(whole) == 5,
        "eight digits": len(digits) == len("YYYYMMDD") and digits.isdigit(),
        "shortened": bool(re.fullmatch(r"[eE]\+[1-9]\d", exponent)),
    }
    return [trait for trait in holds if holds[trait]]


def _spelling(shape: str, digits: str, marks: list[str], *, fractional: bool) -> list[str]:
    found = [f"fits {mark}" for mark in marks]
    found += [f"fraction {mark}" for mark in marks if fractional or mark in digits]
    holds = {
        f"only {marks[0]}": len(marks) == 1,
        f"grouped {marks[0]}": len(marks) == 1 and other_mark(marks[0]) in digits,
        "doubtful": len(marks) > 1 and ("." in digits or "," in digits),
        "dressed": not re.fullmatch(r"-?[\d.]+", shape),
        "list": re.fullmatch(r"9+(,9+)?", shape),  # as in a survey's answers: 1,4
    }
    return found + [trait for trait in holds if holds[trait]]


def other_mark(mark: str) -> str:
    """Return the mark that groups thousands where this one is decimal."""
    return "," if mark == "." else "."


def _is_code(digits: str, exponent: str, signs: str) -> bool:
    """Report whether reading this as a number would lose something."""
    if digits.startswith("0") and digits[1:2].isdigit():
        return True
    if not digits.isdigit():
        return False
    return (
        len(digits) > _INT64_DIGITS
        or (signs == "+|" and len(digits) >= _PHONE_DIGITS)
        or (exponent.startswith("E") and exponent[1].isdigit())  # 12E3 is a part number
    )


def parse(values: pa.Array, mark: str, seen: Collection[str], target: pa.DataType) -> pa.Array:
    """Convert values that are all numbers under mark, and have only the traits seen."""
    text = pc.replace_substring_regex(values, r"(\d)\.(\D|$)", r"\1\2") if "stop" in seen else values
    if "dashed" in seen:
        for dash in (_ZERO_DASH, _CENTS_DASH):
            text = pc.replace_substring_regex(text, dash, r"\10\2")
    if "dressed" in seen or mark == ",":
        units = [trait.removeprefix("unit ") for trait in seen if trait.startswith("unit ")]
        text = _undress(text, mark, units)
    if "native" in seen:
        native = pc.starts_with(values, NATIVE)
        text = pc.if_else(native, pc.utf8_ltrim(values, NATIVE), text)
    return text.cast(target)


def _undress(values: pa.Array, mark: str, units: list[str]) -> pa.Array:
    text = values
    for noise in (*sorted(units, key=len, reverse=True), " ", "'", "+", other_mark(mark)):
        text = pc.replace_substring(text, noise, "")
    if mark == ",":
        text = pc.replace_substring(text, ",", ".")
    signed_behind = pc.or_(pc.ends_with(text, ")"), pc.ends_with(text, "-"))
    if signed_behind.true_count:
        negative = pc.binary_join_element_wise("-", pc.ascii_trim(text, "()-"), "")
        text = pc.if_else(signed_behind, negative, text)
    if "%" in units:
        # An exponent is exact, where a division would turn 1.1% into 0.011000000000000001.
        hundredths = pc.binary_join_element_wise(text, "e-2", "")
        text = pc.if_else(pc.match_substring(values, "%"), hundredths, text)
    return text
