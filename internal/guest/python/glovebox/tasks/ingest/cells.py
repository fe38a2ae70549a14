"""Tidying of text, and what a cell's spelling says about its type.

A column of millions of values has few shapes: with its digits masked, every
price is "9.99" or "99.99". Arrow finds the shapes, and Python judges each once.
"""

import functools
import re
import unicodedata

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from glovebox.tasks.ingest import dates, numbers
from glovebox.tasks.ingest.sheet import NATIVE, mask_of

TRUE = ("true", "wahr", "vrai", "verdadero")
_BOOLEANS = frozenset((*TRUE, "false", "falsch", "faux", "falso"))

# These are missing values among numbers, dates or booleans. Among text they stay: NA is Namibia.
_MISSING = frozenset(
    ("", "-", "--", "—", ".", "..", "?", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat")
) | {"null", "(null)", "none", "nil", "\\n"}
# These are missing among text too, as only a database writes them.
DATABASE_NULLS = ("NULL", "\\N")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z]{3,8}(/0)?[!?]|###+)")
LONGEST_TYPED = 80

_LOOKALIKES = {
    **{chr(0xFF10 + digit): str(digit) for digit in range(10)},
    **dict(zip("\uff0e\uff0c\uff0d\uff0f\uff1a\uff05", ".,-/:%", strict=True)),
    **dict.fromkeys("\u2212\u2013", "-"),
    "\u2019": "'",
}
_FOLDING = str.maketrans(_LOOKALIKES)
_ODD_SPACE = "[\u00a0\u2007\u2009\u202f]"
_JOINER = "[\u0300-\u036f\u1160-\u11ff\u3099\u309a]"
_PADDING = " \t\r\n\f\v\0\x1a\u3000\u200b\ufeff"


def tidy(values: pa.Array) -> pa.Array:
    """Remove what nobody sees but a comparison does. Empty cells become null."""
    if _is_ascii(values):
        values = pc.ascii_trim(values, _PADDING.encode("ascii", "ignore"))
    else:
        if _any_match(values, _ODD_SPACE):
            values = pc.replace_substring_regex(values, _ODD_SPACE, " ")
        values = compose(pc.utf8_trim(values, _PADDING))
    if pc.starts_with(values, '="').true_count:  # how exports stop Excel from dropping zeros
        values = pc.replace_substring_regex(values, r'^="([^"]*)"$', r"\1")
    empty = pc.equal(values, "")
    return pc.if_else(empty, None, values) if empty.true_count else values


def tidy_one(text: str) -> str:
    """Return what tidy makes of one cell, but empty for null."""
    if not text.isascii():
        text = _compose_one(re.sub(_ODD_SPACE, " ", text))
    return text.strip(_PADDING)


def compose(values: pa.Array) -> pa.Array:
    """Join accents to their letters, as macOS doesn't."""
    if _is_ascii(values):
        return values
    loose = pc.match_substring_regex(values, _JOINER)
    if not loose.true_count:
        return values
    joined = pa.array(map(_compose_one, values.filter(loose).to_pylist()), pa.string())
    return pc.replace_with_mask(values, loose.fill_null(False), joined)


def _compose_one(text: str) -> str:
    # Only at the joins, since NFC also replaces variant ideographs that names depend on.
    return re.sub(f".{_JOINER}+", lambda join: unicodedata.normalize("NFC", join[0]), text)


def fold(values: pa.Array) -> pa.Array:
    """Replace full-width digits and typographic signs, in values that may be numbers or dates."""
    if not _is_ascii(values) and _any_match(values, f"[{''.join(_LOOKALIKES)}]"):
        for lookalike, plain in _LOOKALIKES.items():
            values = pc.replace_substring(values, lookalike, plain)
    return values


def shapes(values: pa.Array) -> tuple[list[str], npt.NDArray[np.int32]]:
    """Return the distinct shapes, and which one each value has. Null is the empty shape."""
    values = values.fill_null("")
    _, offset_buffer, data_buffer = values.buffers()
    data = np.frombuffer(data_buffer or b"", np.uint8)
    digit = data - np.uint8(ord("0")) < np.uint8(10)
    # A zero that begins a run of digits stays, as it tells a code from a number.
    follows_digit = np.zeros(len(data) + 1, np.bool_)
    follows_digit[1:] = digit
    follows_digit[np.frombuffer(offset_buffer, np.int32, len(values) + 1, 4 * values.offset)] = 0
    masked = digit & (follows_digit[:-1] | (data != ord("0")))
    buffers = [None, offset_buffer, pa.py_buffer(np.where(masked, np.uint8(ord("9")), data))]
    encoded = pa.Array.from_buffers(pa.string(), len(values), buffers, offset=values.offset)
    encoded = encoded.dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


@functools.lru_cache(maxsize=1 << 14)
def _short_traits(shape: str) -> tuple[str, ...]:
    if shape.lower() in _MISSING:
        return ("missing",)
    if _SPREADSHEET_ERROR.fullmatch(shape):
        return ("missing", "error")
    native = ("native",) if shape.startswith(NATIVE) else ()
    if shape.removeprefix(NATIVE).lower() in _BOOLEANS:
        return ("boolean", *native)
    if found := numbers.traits(shape):
        return (*found, *native)
    return ("date",) if dates.has_shape(shape) else ("text",)


def traits(shape: str) -> tuple[str, ...]:
    """Return what a cell or its shape is: missing, boolean, number, date or text, then details."""
    return _short_traits(shape) if len(shape) <= LONGEST_TYPED else ("text",)


def kind(cell: str) -> str:
    """Return the first of one tidy cell's traits."""
    return traits(cell.translate(_FOLDING))[0]


def nulled(values: pa.Array) -> pa.Array:
    """Return values with null for each spelling of "missing"."""
    found, which = shapes(values)
    missing = np.array([traits(shape)[0] == "missing" for shape in found], np.bool_)
    return pc.if_else(missing[which], None, values)


def _is_ascii(values: pa.Array) -> bool:
    return bool(np.frombuffer(values.buffers()[2] or b"", np.int8).min(initial=0) >= 0)


def _any_match(values: pa.Array, pattern: str) -> bool:
    return bool(mask_of(pc.match_substring_regex(values, pattern)).any())
