"""Rates the usual legacy encodings by how ordinary a sample looks in each.

Statistical detectors need prose, and a table may have just one accented name in it.
"""

import re
from collections.abc import Callable

# A judge rates a run of non-ASCII characters from 0 to 1, given the character on each side.
Judge = Callable[[str, str, str], float]

# Signs, by where they can stand in relation to a word.
_OPENING = "«“„‘¿¡€£¥©§µ°•"
_CLOSING = "»«”“®™©²³ºª°€…"
_JOINING = "’´–—·×\u00a0"
_SIGNS = _OPENING + _CLOSING + _JOINING + "±¼½¾÷№"
_LONGEST_ACCENTED_RUN = 3
_ENOUGH_HANGUL = 8


def scores(sample: bytes) -> dict[str, float]:
    """Return each codec's score from 0 to 1, the one to prefer in a tie first."""
    return {codec: _score(sample.decode(codec, "replace"), codec) for codec in _CODECS}


def name(codec: str) -> str:
    """Return what people call a codec."""
    return _CODECS[codec][0] if codec in _CODECS else codec


def _score(text: str, codec: str) -> float:
    text, judge = f" {text} ", _CODECS[codec][1]
    total = weight = 0.0
    for run in re.finditer(r"[^\0-\x7f]+", text):
        weight += len(run[0])
        if "\ufffd" not in run[0]:
            total += len(run[0]) * judge(text[run.start() - 1], run[0], text[run.end()])
    # Hangul's bytes are all common Chinese too, but not the reverse: the more, the likelier.
    if codec == "cp949" and len(set(re.findall("[가-힣]", text))) < _ENOUGH_HANGUL:
        total *= 0.99
    return total / max(weight, 1)


def _latin(before: str, run: str, after: str) -> float:
    if len(run) > _LONGEST_ACCENTED_RUN:
        return 0
    word = before + run + after
    for left, character, right in zip(word, run, word[2:], strict=False):
        if character not in _SIGNS:
            if not character.isalpha() or character == "ƒ":
                return 0
        elif character not in _JOINING and (
            (_is_letter(left) and character not in _CLOSING)
            or (_is_letter(right) and character not in _OPENING)
        ):
            return 0.3
    letters = sum(map(_is_letter, run))
    if not letters:
        return 1 if len(run) == 1 or not set(run).isdisjoint(_JOINING) else 0.8
    return 1 if before.isalpha() or after.isalpha() else 0.9 if letters == 1 else 0.4


def _is_letter(character: str) -> bool:
    return character.isalpha() and character not in _SIGNS


def _cyrillic(before: str, run: str, after: str) -> float:
    word = run.strip(_SIGNS)
    if before.isalpha() or after.isalpha() or not re.fullmatch("[А-яЁёЄєІіЇї]*", word):
        return 0
    return 0.97 if word.islower() or word.istitle() else 0.9 if word.isupper() else 0.2


def _double_byte(codec: str, *everyday: tuple[int, int]) -> Judge:
    """Return a judge that knows where codec keeps its punctuation and everyday characters."""

    def judge(before: str, run: str, after: str) -> float:
        codes = [int.from_bytes(character.encode(codec, "replace")) for character in run]
        usual = sum(any(low <= code <= high for low, high in everyday) for code in codes)
        share = (usual + 0.4 * (len(run) - usual)) / len(run)
        return share * (0.7 if len(run) == 1 and (before.isalpha() or after.isalpha()) else 1)

    return judge


_CODECS: dict[str, tuple[str, Judge]] = {
    "cp1252": ("Windows-1252", _latin),
    "cp949": ("EUC-KR", _double_byte("euc_kr", (0xA1A1, 0xA1FE), (0xB0A1, 0xC8FE))),
    "gb18030": ("GBK", _double_byte("gb2312", (0xA1A1, 0xA3FE), (0xB0A1, 0xD7F9))),
    "cp932": ("Shift-JIS", _double_byte("cp932", (0x8140, 0x8396), (0x8740, 0x9872))),
    "cp950": ("Big5", _double_byte("cp950", (0xA140, 0xC67E))),
    "cp1251": ("Windows-1251", _cyrillic),
    "cp1250": ("Windows-1250", _latin),
}
