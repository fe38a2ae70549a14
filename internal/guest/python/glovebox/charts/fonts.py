"""Legible text of every script in any chart, whatever font or style the code names."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_CACHE = f"{sys.prefix}/share/matplotlib"  # the font list, built when the runtime is installed
_FAMILY = "Noto Sans CJK SC"
_FIRST_NOT_IN_FORMULAS = 0x530  # after Latin, Greek and Cyrillic
_IN_FORMULAS = (range(0x1D00, 0x2E80), range(0xE000, 0xF900), range(0x1D400, 0x1D800))
# Letters, with the marks that Python's \w leaves out and that Indic scripts and Thai write their vowels with.
_WORD = (
    "[\\w\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0971-\u0eff"
    "\u1000-\u103f\u1780-\u17d3\u200c\u200d']"
)

_fallbacks: list[Any] = []  # the fonts that this process's texts have needed so far, besides the CJK font


@contextmanager
def without_config_directory() -> Iterator[None]:
    """Keep matplotlib from looking for a writable directory, as there may be none."""
    if "MATPLOTLIBRC" in os.environ:
        yield
        return
    os.environ["MATPLOTLIBRC"] = os.devnull
    try:
        yield
    finally:
        del os.environ["MATPLOTLIBRC"]


def use_prepared_cache(matplotlib: Any) -> None:
    """Point matplotlib at the read-only font list, which it would otherwise pass over."""
    if os.path.isdir(_CACHE):
        matplotlib.get_cachedir = matplotlib.get_configdir = lambda: _CACHE


def fall_back(font_manager: Any) -> None:
    """Put the fallbacks behind every other font. This is below rcParams, so no style can undo it."""
    # A missing font is normal here, and nothing that the code's author could put right.
    font_manager._log.addFilter(lambda record: not str(record.msg).startswith("findfont:"))
    cjk = _cjk_font()
    if cjk is None:
        return
    manager = font_manager.FontManager
    find_all, find_one, add_font = manager._find_fonts_by_props, manager._findfont_cached, manager.addfont

    @functools.wraps(find_all)
    def find_fonts(self: Any, prop: Any, fontext: str = "ttf", *args: Any, **options: Any) -> list[Any]:
        found: list[Any] = find_all(self, prop, fontext, *args, **options)
        if fontext != "ttf":
            return found
        return found + [font for font in (cjk, *_fallbacks) if font not in found]

    @functools.lru_cache(1024)
    def find_font(self: Any, prop: Any, *args: Any) -> Any:
        file = font_manager.FontProperties._from_any(prop).get_file()
        if file is not None and not os.path.exists(getattr(file, "path", file)):
            path = _stand_in(getattr(file, "path", file))  # for one such as C:/Windows/Fonts/simhei.ttf
            return path if path and path.endswith(".ttf") else cjk
        return find_one.__wrapped__(self, prop, *args)

    @functools.wraps(add_font)
    def addfont(self: Any, path: Any) -> None:
        add_font(self, _stand_in(path) or path)

    manager._find_fonts_by_props, manager._findfont_cached, manager.addfont = find_fonts, find_font, addfont


def watch_texts(module: Any) -> None:
    """Have a font ready for each character that is about to be drawn."""
    original = module.Text.set_text

    @functools.wraps(original)
    def set_text(self: Any, s: object) -> None:
        original(self, s)
        if not self._text.isascii():
            for character in self._text:
                if not character.isascii() and character != "\N{MINUS SIGN}":  # which most axes have
                    _fallback_for(character)

    module.Text.set_text = set_text


@functools.cache
def _fallback_for(character: str) -> Any:
    """Return the path of a font that has the character, which is among the fallbacks from now on."""
    from glovebox.charts import fontfiles

    get_font = sys.modules["matplotlib.font_manager"].get_font
    for path in fontfiles.candidates(character) if _cjk_font() else ():
        font = _cjk_font() if path == fontfiles.CJK else os.path.realpath(path)
        if get_font(font).get_char_index(ord(character)):
            if font not in _fallbacks:
                _fallbacks.append(font)
            return font
    return None


def _stand_in(name: object) -> str | None:
    from glovebox.charts import fontfiles

    return fontfiles.find(name)


def fall_back_in_formulas(mathtext: Any) -> None:
    """Do the same for a label with $...$ in it, which has a font machinery of its own."""
    for fonts in mathtext.UnicodeFonts, mathtext.BakomaFonts:
        fonts._get_glyph = _with_fallbacks(fonts._get_glyph)


def _with_fallbacks(original: Any) -> Any:
    @functools.wraps(original)
    def get_glyph(self: Any, fontname: str, font_class: str, sym: str) -> Any:
        code = ord(sym) if len(sym) == 1 else 0
        is_foreign = code >= _FIRST_NOT_IN_FORMULAS and not any(code in codes for codes in _IN_FORMULAS)
        if is_foreign and (path := _fallback_for(sym)):
            return sys.modules["matplotlib.font_manager"].get_font(path), code, False
        return original(self, fontname, font_class, sym)

    return get_glyph


def fall_back_in_pil(image_font: Any) -> None:
    """Give PIL a font in place of one such as arial.ttf, and others for what its font lacks."""
    original = image_font.truetype

    @functools.wraps(original)
    def truetype(font: Any, size: float = 10, index: int = 0, *args: Any, **options: Any) -> Any:
        try:
            return original(font, size, index, *args, **options)
        except OSError:
            from glovebox.charts import fontfiles

            if not (path := fontfiles.find(font)):
                raise
            return original(path, size, fontfiles.face(path), *args, **options)

    image_font.truetype = truetype
    if sys.platform != "emscripten":  # which has no other fonts
        for name in "getlength", "getbbox", "getmask2":
            setattr(image_font.FreeTypeFont, name, _in_parts(getattr(image_font.FreeTypeFont, name)))


def _in_parts(original: Any) -> Any:
    @functools.wraps(original)
    def method(self: Any, text: Any, *args: Any, **options: Any) -> Any:
        if isinstance(text, str) and not text.isascii():
            from glovebox.charts import piltext

            if runs := piltext.split(self, text):
                return getattr(piltext, original.__name__)(self, runs, *args, **options)
        return original(self, text, *args, **options)

    return method


def keep_words_whole(module: Any) -> None:
    """Keep a word cloud from cutting words apart at each vowel sign."""
    original = module.WordCloud.process_text

    @functools.wraps(original)
    def process_text(self: Any, text: str) -> Any:
        if self.regexp is None and not text.isascii():
            self.regexp = rf"\w{_WORD}{'*' if self.min_word_length <= 1 else '+'}"
        return original(self, text)

    module.WordCloud.process_text = process_text


@functools.cache
def _cjk_font() -> Any:
    try:
        return sys.modules["matplotlib.font_manager"].findfont(_FAMILY, fallback_to_default=False)
    except ValueError:
        return None
