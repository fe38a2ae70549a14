"""Chinese, Japanese and Korean text in any chart, whatever font or style the code names."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from typing import Any

_CACHE = f"{sys.prefix}/share/matplotlib"  # the font list, built when the runtime is installed
_FAMILY = "Noto Sans CJK SC"
_FAMILY_FILE = ("NotoSansCJK-Regular.ttc", 2)
_FIRST_CJK = 0x1100
_MATH_LETTERS = range(0x1D400, 0x1D800)
_SYMBOLS = range(0x1200, 0x2E80)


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


def fall_back_to_cjk(font_manager: Any) -> None:
    """Put the CJK font behind every other. This is below rcParams, so no style can undo it."""
    # A missing font is normal here, and nothing that the code's author could put right.
    font_manager._log.addFilter(lambda record: not str(record.msg).startswith("findfont:"))
    cjk = _cjk_font()
    if cjk is None:
        return
    manager = font_manager.FontManager
    find_all, find_one = manager._find_fonts_by_props, manager._findfont_cached

    @functools.wraps(find_all)
    def find_fonts(self: Any, prop: Any, fontext: str = "ttf", *args: Any, **options: Any) -> list[Any]:
        found: list[Any] = find_all(self, prop, fontext, *args, **options)
        return [*found, cjk] if fontext == "ttf" and cjk not in found else found

    @functools.lru_cache(1024)
    def find_font(self: Any, prop: Any, *args: Any) -> Any:
        file = font_manager.FontProperties._from_any(prop).get_file()
        if file is not None and not os.path.exists(getattr(file, "path", file)):
            return cjk  # such as C:/Windows/Fonts/simhei.ttf
        return find_one.__wrapped__(self, prop, *args)

    manager._find_fonts_by_props, manager._findfont_cached = find_fonts, find_font


def fall_back_in_formulas(mathtext: Any) -> None:
    """Do the same for a label with $...$ in it, which has a font machinery of its own."""
    for fonts in mathtext.UnicodeFonts, mathtext.BakomaFonts:
        fonts._get_glyph = _with_cjk_glyphs(fonts._get_glyph)


def _with_cjk_glyphs(original: Any) -> Any:
    @functools.wraps(original)
    def get_glyph(self: Any, fontname: str, font_class: str, sym: str) -> Any:
        code = ord(sym) if len(sym) == 1 else 0
        if (
            code >= _FIRST_CJK
            and code not in _SYMBOLS
            and code not in _MATH_LETTERS
            and (path := _cjk_font())
        ):
            font = sys.modules["matplotlib.font_manager"].get_font(path)
            if font.get_char_index(code):
                return font, code, False
        return original(self, fontname, font_class, sym)

    return get_glyph


def fall_back_in_pil(image_font: Any) -> None:
    """Give PIL matplotlib's fonts, by their names or in place of one such as arial.ttf."""
    original = image_font.truetype

    @functools.wraps(original)
    def truetype(font: Any, size: float = 10, index: int = 0, *args: Any, **options: Any) -> Any:
        try:
            return original(font, size, index, *args, **options)
        except OSError:
            is_missing = isinstance(font, str | os.PathLike) and not os.path.exists(font)
            if not (is_missing and (bundled := _bundled_font(os.path.basename(font)))):
                raise
            path, face = bundled
            return original(path, size, face, *args, **options)

    image_font.truetype = truetype


def _bundled_font(name: str) -> tuple[str, int] | None:
    """Return a file and its face, without importing matplotlib, which is slow."""
    spec = PathFinder.find_spec("matplotlib")
    if spec and spec.origin:
        for file, face in (name, 0), _FAMILY_FILE:
            if os.path.isfile(path := f"{os.path.dirname(spec.origin)}/mpl-data/fonts/ttf/{file}"):
                return path, face
    return None


@functools.cache
def _cjk_font() -> Any:
    try:
        return sys.modules["matplotlib.font_manager"].findfont(_FAMILY, fallback_to_default=False)
    except ValueError:
        return None
