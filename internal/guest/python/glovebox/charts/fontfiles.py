"""The fonts under /usr/share/fonts. Noto's, for scripts and emoji, are installed when first needed."""

import functools
import os
import re
import sys
import unicodedata
from collections.abc import Iterator

from glovebox import packages
from glovebox.host import ServerError

DIRECTORY = "/usr/share/fonts"
DEJAVU = f"{DIRECTORY}/truetype/dejavu/DejaVuSans.ttf"
CJK = f"{DIRECTORY}/opentype/noto/NotoSansCJK-Regular.ttc"
_NOTO = f"{DIRECTORY}/truetype/noto"
_SIMPLIFIED_CHINESE = 2  # among the faces of CJK

# As Unicode's names for their characters begin.
_SCRIPTS = """
    ARABIC ARMENIAN BENGALI DEVANAGARI ETHIOPIC GEORGIAN GUJARATI GURMUKHI HEBREW KANNADA KHMER LAO
    MALAYALAM MYANMAR ORIYA SINHALA TAMIL TELUGU THAI
"""
_CJK_NAMES = (
    r"(?i)cjk|sim(hei|sun|kai|fang)|ms(yh|jh)|yahei|wqy|pingfang|heiti|song|gothic|mincho|meiryo|malgun|nanum"
    r"|sourcehan|u(kai|ming)|^ipa|(?-i:SC|TC|JP|KR)\b|[^ -~]"
)


def face(path: str) -> int:
    """Return which face of a font file to use."""
    return _SIMPLIFIED_CHINESE if path == CJK else 0


def candidates(character: str) -> Iterator[str]:
    """Yield the fonts that may have a character. Take no more than are needed, since one may be fetched."""
    if not os.path.isdir(DIRECTORY):  # as in Pyodide
        return
    yield DEJAVU
    script = unicodedata.name(character, "").partition(" ")[0]
    if script in _SCRIPTS.split():
        yield from _noto(f"NotoSans{script.title()}")
        return
    if ord(character) in range(0x1F300, 0x1FB00):
        yield from _noto("NotoEmoji")
    yield CJK
    if unicodedata.category(character) not in ("Cc", "Cf", "Co", "Cs"):
        for family in "NotoEmoji", "NotoSans", "NotoSansSymbols":
            yield from _noto(family)


def find(name: object) -> str | None:
    """Return the font that stands in for a file that isn't there, or None if that is there or is no name."""
    if not isinstance(name, str | os.PathLike) or os.path.exists(name) or not os.path.isdir(DIRECTORY):
        return None
    stem = os.path.splitext(re.split(r"[/\\]", os.fsdecode(name))[-1])[0]
    if re.match("(?i)noto", stem) and not re.search(_CJK_NAMES, stem):
        family = re.sub("Serif|Naskh|Kufi|Nastaliq", "Sans", re.sub(r"[-\[].*|Color|UI|Looped| ", "", stem))
        for path in _noto(family.replace("Urdu", "Arabic")):
            return path
    dejavu = os.path.dirname(DEJAVU)
    for file in os.listdir(dejavu):
        if file.lower() == f"{stem.lower()}.ttf":
            return f"{dejavu}/{file}"
    if re.search(_CJK_NAMES, stem):
        return CJK
    family = (
        "SansMono"
        if re.search("(?i)mono|cour|consol", stem)
        else "Serif"
        if re.search("(?i)serif|times", stem)
        else "Sans"
    )
    return f"{dejavu}/DejaVu{family}{'-Bold' if re.search('(?i)bold|bd$', stem) else ''}.ttf"


def prepare_for(text: str) -> bool:
    """Have a text's fonts there for a renderer that finds its own. Report whether Noto's are there."""
    for character in set() if text.isascii() else set(text):
        is_emoji = unicodedata.category(character) == "So" and unicodedata.east_asian_width(character) == "W"
        if is_emoji or unicodedata.name(character, "").partition(" ")[0] in _SCRIPTS.split():
            return _install()
    return os.path.isdir(_NOTO)


def _noto(family: str) -> Iterator[str]:
    if _install() and os.path.exists(path := f"{_NOTO}/{family}-Regular.ttf"):
        yield path


@functools.cache
def _install() -> bool:
    try:
        return os.path.isdir(_NOTO) or bool(packages.installer.fetch("fonts"))
    except ServerError as refusal:
        sys.stderr.write(f"Some text will show as boxes: {refusal}\n")
        return False
