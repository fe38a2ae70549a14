"""Works out a text file's encoding from all of its bytes."""

import codecs
import io
import re
from collections.abc import Iterator
from pathlib import Path

from glovebox.task import Refusal
from glovebox.tasks.ingest import legacy
from glovebox.tasks.ingest.options import Options, Warnings, quote

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # ahead of UTF-16's, which it begins with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# What Windows means by these names has more characters than the standards do.
_SUPERSETS = {"utf-8": "utf-8-sig", "shift_jis": "cp932", "gb2312": "gb18030", "gbk": "gb18030"}
_BLOCK = 1 << 20
_SAMPLE_WORDS = 2000
_PLAUSIBLE = 0.6
# No legacy encoding uses a byte below "0" inside a character.
_FOREIGN_WORD = re.compile(rb"(?<![0-\xff])[0-\x7f]*+[\x80-\xff][0-\xff]*+")


def detect(path: Path, options: Options, warnings: Warnings) -> str:
    """Return the name of a codec that reads the whole file."""
    with path.open("rb") as file:
        head = file.read(4096)
    marked = next((codec for bom, codec in _BOMS if head.startswith(bom)), "")
    if known := marked or (_named(options.encoding) if options.encoding else _unmarked_utf16(head)):
        if (line := _first_bad_line(path, known)) is not None:
            raise Refusal(f"line {line} is not valid {marked or options.encoding or known}: check encoding")
        return known
    if sum(byte < ord("\t") and byte != 1 for byte in head) * 20 > len(head):  # 1 is Hive's separator
        raise Refusal("it is not text, nor Excel, Parquet or Arrow")
    line = _first_bad_line(path, "utf-8")
    return "utf-8" if line is None else _guess(path, line, warnings)


def _named(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)  # also refuses codecs that are not for text
    except (LookupError, ValueError):
        raise Refusal(
            f"unknown encoding {quote(name)}: use one such as utf-8, utf-16, windows-1252, gbk or shift-jis"
        ) from None
    codec = codecs.lookup(name).name
    return _SUPERSETS.get(codec, codec)


def _unmarked_utf16(head: bytes) -> str:
    """Recognise UTF-16 by the zero half of each digit and separator."""
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) * 10 < len(head) or min(even, odd) * 4 >= max(even, odd):
        return ""
    return "utf-16-be" if even > odd else "utf-16-le"


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(_BLOCK) + file.readline(_BLOCK):
            yield block


def _first_bad_line(path: Path, codec: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(codec)(), 1
    try:
        for block in _blocks(path):
            line += decoder.decode(block).count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object[: error.start].count(b"\n")
    except UnicodeError:
        return line
    return None


def _guess(path: Path, bad_line: int, warnings: Warnings) -> str:
    words: dict[bytes, None] = {}
    for block in _blocks(path):
        if not block.isascii():
            words |= dict.fromkeys(word[:4096] for word in _FOREIGN_WORD.findall(block))
        if len(words) > _SAMPLE_WORDS:
            break
    sample = list(words)[:_SAMPLE_WORDS]
    if 2 * sum("\ufffd" not in word.decode(errors="replace") for word in sample) > len(sample):
        raise Refusal(f"most of it is UTF-8, but line {bad_line} is not: save the file in one encoding")
    for codec in _candidates(b" ".join(sample)):
        if _first_bad_line(path, codec) is None:
            name = legacy.name(codec)
            warnings.add(
                f"The file is not UTF-8, and was read as {name}, which gives text such as "
                f"{quote(sample[0].decode(codec, 'replace'))}. Set encoding if that looks wrong."
            )
            return codec
    raise Refusal(f"line {bad_line} is not UTF-8, and its encoding is unclear: set encoding")


def _candidates(sample: bytes) -> Iterator[str]:
    scores = legacy.scores(sample)
    ranked = sorted(scores, key=lambda codec: -round(scores[codec], 3))
    yield from (codec for codec in ranked if scores[codec] >= _PLAUSIBLE)
    import charset_normalizer

    yield from (match.encoding for match in charset_normalizer.from_bytes(sample))
    yield from ranked
