"""Tidying of text, and what a cell's spelling says about its type.

A column of millions of values has few shapes: with its digits masked, every
price is "9.99" or "99.99". Arrow finds the shapes, and Python judges each once.
"""

import functools
import itertools
import re
import unicodedata

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

from ingest import dates, numbers, words
from ingest.sheet import NATIVE, Mask, mask_of

TRUE = ("true", "wahr", "vrai", "verdadero")
_BOOLEANS = frozenset((*TRUE, "false", "falsch", "faux", "falso"))

# These are missing values among numbers, dates or booleans. Among text they stay: NA is Namibia.
_MISSING = frozenset(
    ("", "-", "--", "—", ".", "..", "?", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat")
) | {"null", "(null)", "none", "nil", "\\n"}
# These are missing among text too, as they name nothing.
NOT_AVAILABLE = ("N/A", "n/a", "N/a", "#N/A", "#NV", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!")
DATABASE_NULLS = ("NULL", "\\N")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z]{3,8}(/0)?[!?]|###+)")
LONGEST_TYPED = 80

_LOOKALIKES = {
    **{chr(0xFF10 + digit): str(digit) for digit in range(10)},
    **dict(zip("\uff0e\uff0c\uff0d\uff0f\uff1a\uff05", ".,-/:%", strict=True)),
    **dict.fromkeys("\u2212\u2013", "-"),
    "\u2019": "'",
}
_TO_SHAPE = str.maketrans(_LOOKALIKES | dict.fromkeys("12345678", "9"))
_ODD_SPACE = "[\u00a0\u2007\u2009\u202f]"
_JOINER = "[\u0300-\u036f\u1160-\u11ff\u3099\u309a]"
_PADDING = " \t\r\n\f\v\0\x1a\u3000\u200b\ufeff"


def raw(values: pa.Array) -> tuple[npt.NDArray[np.uint8], npt.NDArray[np.int32]]:
    """Return the bytes of all the values, and where each begins, and the last ends."""
    _, offsets, data = values.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(values) + 1, 4 * values.offset)
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0] if bounds[
        0
    ] else bounds


def tidy(values: pa.Array) -> pa.Array:
    """Remove what nobody sees but a comparison does. Empty cells become null."""
    data, bounds = raw(values)
    lowest = data.view(np.int8).min(initial=127)  # below zero, if it is not ASCII
    if lowest < 0:
        if _any_match(values, _ODD_SPACE):
            values = pc.replace_substring_regex(values, _ODD_SPACE, " ")
        values = compose(pc.utf8_trim(values, _PADDING))
    elif lowest <= ord(" ") and min(end.min() for end in _ends(data, bounds)) <= ord(" "):
        values = pc.ascii_trim(values, _PADDING.encode("ascii", "ignore"))
    if lowest <= ord('"') and (data == ord("=")).any():  # how exports stop Excel from dropping zeros
        values = pc.replace_substring_regex(values, r'^="([^"]*)"$', r"\1")
    bounds = raw(values)[1]
    empty = bounds[1:] == bounds[:-1]
    return pc.if_else(empty, None, values) if np.count_nonzero(empty) > values.null_count else values


def _ends(data: npt.NDArray[np.uint8], bounds: npt.NDArray[np.int32]) -> list[npt.NDArray[np.uint8]]:
    """Return each value's first byte and its last. Those of an empty value are its neighbours'."""
    return [data.take(bounds[:-1], mode="clip"), data.take(bounds[1:] - 1, mode="clip")]


def wordy(values: pa.Array) -> Mask:
    """Report quickly which values may be words: those that begin with a letter."""
    data, bounds = raw(values)
    if data.max(initial=0) < ord("A"):
        return np.zeros(len(values), np.bool_)
    first = data.take(bounds[:-1], mode="clip")
    found: Mask = (first >= ord("A")) & (bounds[1:] > bounds[:-1])
    return found & ~mask_of(pc.starts_with(values, NATIVE)) if found.any() else found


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
    data, bounds = raw(values.fill_null(""))
    digit = data - np.uint8(ord("0")) < np.uint8(10)
    # A zero that begins a run of digits stays, as it tells a code from a number.
    follows_digit = np.zeros(len(data) + 1, np.bool_)
    follows_digit[1:] = digit
    follows_digit[bounds] = False
    masked = digit & (follows_digit[:-1] | (data != ord("0")))
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(data + masked * (np.uint8(ord("9")) - data))]
    encoded = pa.Array.from_buffers(pa.string(), len(values), buffers).dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


@functools.lru_cache(maxsize=1 << 14)
def _short_traits(shape: str) -> tuple[str, ...]:
    if not shape:
        return ("missing",)
    if shape.lower() in _MISSING or _SPREADSHEET_ERROR.fullmatch(shape):
        return ("missing", "placeholder")
    native = ("native",) if shape.startswith(NATIVE) else ()
    if shape.removeprefix(NATIVE).lower() in _BOOLEANS:
        return ("boolean", *native)
    if found := numbers.traits(shape):
        return (*found, *native)
    if "9" in shape or "0" in shape:
        return ("date",) if dates.has_shape(shape) else ("text",)
    return ("missing", "placeholder") if words.is_placeholder(shape) else ("text", "word")


def traits(shape: str) -> tuple[str, ...]:
    """Return what a shape is: missing, boolean, number, date or text, and then details."""
    return _short_traits(shape) if len(shape) <= LONGEST_TYPED else ("text",)


def shape_of(cell: str) -> str:
    """Return the shape of one tidy cell."""
    return re.sub(r"(?<=\d)0", "9", cell.translate(_TO_SHAPE))


@functools.lru_cache(maxsize=1 << 14)
def kind(cell: str) -> str:
    """Return the first of one tidy cell's traits."""
    return traits(shape_of(cell))[0]


def only(values: pa.Array, trait: str) -> tuple[pa.Array, set[str]]:
    """Return folded values with null for those that lack a trait, and all the traits of the rest."""
    values = fold(values)
    found, which = shapes(values)
    wanted = np.array([trait in traits(shape) for shape in found], np.bool_)
    seen = {other for shape in itertools.compress(found, wanted) for other in traits(shape)}
    return values if wanted.all() else pc.if_else(wanted[which], values, None), seen


def _is_ascii(values: pa.Array) -> bool:
    return bool(raw(values)[0].view(np.int8).min(initial=0) >= 0)


def _any_match(values: pa.Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(values, pattern).true_count)
