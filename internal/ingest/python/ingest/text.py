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
from ingest.choices import Options
from ingest.notes import Notes, quote

_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # chardet's names for text with a byte-order mark
_UNICODE = (*_MARKED, "utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# A table has too little text to tell the Latin code pages apart, so chardet is offered just one.
# A locale that has a code page of its own puts it in place of all these, as Excel does.
_EAST_ASIAN = ("gb18030", "cp932", "cp949", "big5hkscs")
_ALPHABETS = ("cp1251", "cp1253", "cp1255", "cp1256")
# What Windows means by these names has more characters than the standards do.
_SUPERSETS = {"utf-8": "utf-8-sig", "shift_jis": "cp932", "gb2312": "gb18030", "gbk": "gb18030"}
_BLOCK = 64 << 10
_MOST_BLOCKS = 8
_ASCII_WORDS = 10  # speak for a Latin code page, without drowning a few words of another script
# Read as UTF-8, a code page's bytes make a few characters by chance, but not these.
_WORDS = r"[a-z][À-ſ’]|[À-ſ][a-z]|[£€]\d|\d ?€|[а-яα-ωא-תا-ي]{3}|[\u3040-\ud7a3]{2}|[\U0001f300-\U0001faff]"
_SIGNS = r"[\xa0-ſȘ-ț\u1ea0-\u27bf\ufeff]"  # nor these, if the code page is a Latin one
_LATIN = ("cp1250", "cp1252", "cp1254", "cp1257")


def codec_of(path: Path, options: Options, notes: Notes) -> str:
    """Return the codec in which to open a file."""
    sample = _sample(path)
    page = locales.habits(options.locale).code_page
    # Another alphabet has letters in a row. The lone à of Donà would pass for Cyrillic.
    scripts = (*_EAST_ASIAN, *(_ALPHABETS if re.search(rb"[\x80-\xff]{2}", sample) else ()))
    candidates = (*_UNICODE, page, *(scripts if page == "cp1252" else ()))
    found = chardet.detect(
        sample,
        max_bytes=len(sample) + 1,
        include_encodings=candidates,
        compat_names=False,
        no_match_encoding=page,
    )["encoding"]
    if options.encoding and found not in _MARKED:
        return _named(options.encoding)
    if found is None:
        raise Refusal(
            "it is not text in a known encoding, nor Excel, Parquet or Arrow: if it is, set encoding"
        )
    if found not in _UNICODE:
        _refuse_mixture(path, found)
        notes.add(
            f"The text was read as {found}", advice="If its letters look wrong, set locale or encoding."
        )
    return found


def undecodable(path: Path, codec: str) -> Refusal:
    """Return the refusal of a file that codec can't read to its end."""
    with path.open(encoding=codec, errors="replace") as file:
        line = next((number for number, text in enumerate(file, 1) if "\ufffd" in text), 1)
    return Refusal(f"line {line} is not valid {codec.removesuffix('-sig')}: set encoding to the file's own")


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
    return b" ".join([*context, *itertools.filterfalse(bytes.isascii, found)])


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(_BLOCK) + file.readline(16 * _BLOCK), b"")


def _named(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)  # also refuses codecs that are not for text
    except (LookupError, ValueError):
        raise Refusal(f"unknown encoding {quote(name)}: use one such as utf-8, windows-1252 or gbk") from None
    codec = codecs.lookup(name).name
    return _SUPERSETS.get(codec, codec)
