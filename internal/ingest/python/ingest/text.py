"""Bytes to text."""

import codecs
import io
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import chardet

from glovebox.task import Refusal
from ingest import locales
from ingest.choices import Choice, Clue, Options, choose
from ingest.notes import Notes, quote

_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # chardet's names for text with a byte-order mark
_UNICODE = (*_MARKED, "utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_LATIN = ("cp1250", "cp1252", "cp1254", "cp1257")
_EAST_ASIAN = ("gb18030", "cp932", "cp949", "big5hkscs")
_ALPHABETS = ("cp1251", "cp1253", "cp1255", "cp1256")
# What Windows means by these names has more characters than the standards do.
_SUPERSETS = {"utf-8": "utf-8-sig", "shift_jis": "cp932", "gb2312": "gb18030", "gbk": "gb18030"}
# By these factors chardet's score for one code page must exceed another's to rule it out.
_TIE = 1.05
_MARGIN = 1.5
_WIDE_MARGIN = 2.5  # over Western, the commonest
# Such as £m, ¼ and cm³, whose signs are letters in other code pages. They say nothing of a language.
_SHORT = re.compile(rb"(?=.{1,3}$)[@-~]*[\x80-\xff][@-~]*")
_BLOCK = 64 << 10
_MOST_BLOCKS = 8
_ASCII_WORDS = 10  # speak for a Latin code page, without drowning a few words of another script
# Read as UTF-8, a code page's bytes make a few characters by chance, but not these.
_WORDS = r"[a-z][À-ſ’]|[À-ſ][a-z]|[£€]\d|\d ?€|[а-яα-ωא-תا-ي]{3}|[\u3040-\ud7a3]{2}|[\U0001f300-\U0001faff]"
_SIGNS = r"[\xa0-ſȘ-ț\u1ea0-\u27bf\ufeff]"  # nor these, if the code page is a Latin one


def codec_of(path: Path, options: Options, notes: Notes) -> str:
    """Return the codec in which to open a file."""
    sample = _sample(path)
    page = locales.habits(options.locale).code_page
    words = [word for word in sample.split() if not word.isascii() and not _SHORT.fullmatch(word)]
    ranking = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=len(sample) + 1,
        include_encodings=(*_UNICODE, *_candidates(page, words)),
        compat_names=False,
        no_match_encoding=page,
    )
    found = ranking[0]["encoding"]
    if options.encoding and found not in _MARKED:
        return _named(options.encoding)
    if found is None:
        raise Refusal(
            "it is not text in a known encoding, nor Excel, Parquet or Arrow: if it is, set encoding"
        )
    if found not in _UNICODE:
        scores = {name: one["confidence"] for one in ranking if (name := one["encoding"])}
        found = _code_page(path, words, {name: scores[name] for name in scores if name not in _UNICODE})
        notes.add(
            f"The text was read as {found}", advice="If its letters look wrong, set locale or encoding."
        )
    return found


def undecodable(path: Path, codec: str) -> Refusal:
    """Return the refusal of a file that codec can't read to its end."""
    with path.open(encoding=codec, errors="replace") as file:
        line = next((number for number, text in enumerate(file, 1) if "\ufffd" in text), 1)
    return Refusal(f"line {line} is not valid {codec.removesuffix('-sig')}: set encoding to the file's own")


def _candidates(page: str, words: list[bytes]) -> tuple[str, ...]:
    """Return the code pages to offer chardet. A locale that has one of its own names it, as in Excel."""
    if page != "cp1252" or not words:
        return (page,)
    # Without a word that has no Latin letter, the à of Donà would pass for Cyrillic.
    alphabets = _ALPHABETS if any(min(word) > 0x7F for word in words) else ()
    return (*_LATIN, *_EAST_ASIAN, *alphabets)


def _code_page(path: Path, words: list[bytes], scores: dict[str, float]) -> str:
    """Return the code page that chardet clearly prefers, or ask. The scores come best first."""
    first, best = next(iter(scores.items()))
    likely = [codec for codec, score in scores.items() if score * _MARGIN >= best]
    western = scores.get("cp1252", 0) if first in _LATIN else 0
    if western and (len(words) == 1 or western * _WIDE_MARGIN >= best):
        likely.append("cp1252")
    likely.sort(key=lambda codec: codec != "cp1252")
    _refuse_mixture(path, likely[0])

    texts = {codec: tuple(word.decode(codec, "replace") for word in words) for codec in likely}
    telling = [at for at, ways in enumerate(zip(*texts.values(), strict=True)) if len(set(ways)) > 1][:3]
    examples = {codec: ", ".join(text[at][:30] for at in telling) for codec, text in texts.items()}
    # Spanish looks much like Czech, and differs in just ñ: the fewer such letters, the more it takes.
    used = b"".join(words)
    letters = set(used.decode("cp1252", "replace").lower()) - set(used.decode(first, "replace").lower())
    margin = max(_MARGIN, _WIDE_MARGIN - (len(letters) - 1) / 2)
    # Turkish has ğ, ı and ş where Western has Icelandic letters, and chardet may score the two alike.
    turkish = ["cp1254"] if scores.get("cp1254", 0) * _TIE >= best else []
    clues = [
        Clue(western * margin >= best, ["cp1252", *turkish]),
        Clue(first == "gb18030", [first]),  # Korean is always close behind it
    ]
    readings = {codec: Choice("encoding", codec, example) for codec, example in examples.items()}
    return choose("its text can be read in several encodings", readings, clues, texts.get)[0]


def _refuse_mixture(path: Path, codec: str) -> None:
    """Refuse a file with some fields in UTF-8, which a code page would garble without an error."""
    telling = re.compile(f"{_WORDS}|{_SIGNS}" if codec in _LATIN else _WORDS)
    with path.open("rb") as file:
        for block in itertools.filterfalse(bytes.isascii, _blocks(file)):
            if block.decode(errors="ignore").isascii():
                continue
            for field in filter(telling.search, re.split(r'[,;|"\t\r\n]', block.decode(errors="replace"))):
                if "\ufffd" not in field:
                    raise Refusal(
                        f"it mixes encodings: {quote(field)} is in UTF-8, but {undecodable(path, 'utf-8')}, "
                        "or if it was joined from several files, save them all as UTF-8"
                    )


def _sample(path: Path) -> bytes:
    """Return the file's words, once each. A table's digits and repeats would only mislead chardet."""
    found: dict[bytes, None] = {}
    with path.open("rb") as file:
        if b"\0" in (start := file.read(_BLOCK)) or start.startswith(codecs.BOM_UTF8):
            return start  # these say what they are, if they are left whole
        file.seek(0)
        for block in itertools.islice(itertools.filterfalse(bytes.isascii, _blocks(file)), _MOST_BLOCKS):
            found |= dict.fromkeys(re.findall(rb"[@-\xff]+", block))
    context = itertools.islice(filter(bytes.isascii, found), _ASCII_WORDS)
    others = list(itertools.filterfalse(bytes.isascii, found))
    words = list(itertools.filterfalse(_SHORT.fullmatch, others)) or others
    # Each ends in a space, or a last é would pass for the start of a UTF-8 character.
    return b"".join(word + b" " for word in (*context, *words))


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(_BLOCK) + file.readline(16 * _BLOCK), b"")


def _named(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)  # also refuses codecs that are not for text
    except (LookupError, ValueError):
        raise Refusal(f"unknown encoding {quote(name)}: use one such as utf-8, windows-1252 or gbk") from None
    codec = codecs.lookup(name).name
    return _SUPERSETS.get(codec, codec)
