"""PIL draws a text in one font, with boxes for what that lacks. This gives each part a font that has it."""

import functools
import math
import unicodedata
from collections.abc import Callable
from typing import Any

from PIL import Image, ImageFont

from glovebox.charts import fontfiles

_NO_CHARACTER = "\U0010ffff"

Run = tuple[Any, str]
Box = tuple[float, float, float, float]
# FreeTypeFont's own methods, which charts.fonts has wrapped.
_Method = Callable[..., Any]
_getlength: _Method = vars(ImageFont.FreeTypeFont.getlength)["__wrapped__"]
_getbbox: _Method = vars(ImageFont.FreeTypeFont.getbbox)["__wrapped__"]
_getmask2: _Method = vars(ImageFont.FreeTypeFont.getmask2)["__wrapped__"]


def split(font: Any, text: str) -> list[Run]:
    """Return the text's parts from left to right, each with its font. If the font has it all, return none."""
    if all(_has(font, character) for character in set(text) if not _follows(character)):
        return []
    runs: list[Run] = []
    for word in text.split(" "):
        # The letters of a word join, so if it needs another font for one, all that the other has go there.
        needed = [_font_for(font, c) for c in word if not _follows(c) and not _has(font, c)]
        joining = [other for other in needed if "Arabic" in str(other.path)]
        for character in f" {word}" if runs else word or " ":
            if runs and _follows(character) and (character != " " or _has_usual_space(runs[-1][0])):
                chosen = runs[-1][0]
            else:
                choices = (*joining, font, *needed)
                chosen = next((choice for choice in choices if _has(choice, character)), font)
            if runs and runs[-1][0] is chosen:
                runs[-1] = (chosen, runs[-1][1] + character)
            else:
                runs.append((chosen, character))
    directions = (unicodedata.bidirectional(character) for character in text)
    return runs[::-1] if next((d for d in directions if d in ("L", "R", "AL")), "L") != "L" else runs


def _follows(character: str) -> bool:
    """Report whether a character belongs with the one before it: a mark, a joiner or a space."""
    return unicodedata.category(character) in ("Mn", "Mc", "Me", "Cf", "Cc", "Zs")


def _has_usual_space(font: Any) -> bool:
    return "Emoji" not in str(font.path)  # whose space is as wide as an emoji


def _has(font: Any, character: str) -> bool:
    if not isinstance(font.path, str):  # it was read from memory
        known = vars(font).setdefault("_characters", {})
        if character not in known:
            known[character] = _draws(font, character)
        return bool(known[character])
    return _file_has(font.path, font.index, character)


@functools.lru_cache(1 << 16)
def _file_has(path: str, index: int, character: str) -> bool:
    return _draws(_load(path, 24, index), character)


def _draws(font: Any, character: str) -> bool:
    """PIL can't be asked for a font's characters, but all that it lacks look the same."""

    def looks(text: str) -> tuple[object, ...]:
        mask, offset = _getmask2(font, text, "L")
        return mask.size, offset, bytes(mask), _getlength(font, text)

    return character == " " or looks(character) != looks(_NO_CHARACTER)


@functools.lru_cache(32)
def _load(path: str, size: float, index: int) -> Any:
    return ImageFont.FreeTypeFont(path, size, index)


def find_file(character: str) -> str | None:
    """Return a font that has the character."""
    paths = fontfiles.candidates(character)
    return next((path for path in paths if _file_has(path, fontfiles.face(path), character)), None)


def _font_for(font: Any, character: str) -> Any:
    path = find_file(character)
    return _load(path, font.size, fontfiles.face(path)) if path else font


def getlength(_font: Any, runs: list[Run], mode: str = "", *_args: Any, **_options: Any) -> float:
    """Return how far the text moves the pen."""
    return float(sum(_getlength(font, text, mode) for font, text in runs))


def _place(
    font: Any, runs: list[Run], mode: str, stroke_width: float, anchor: str | None
) -> tuple[list[int], int, Box]:
    """Return where each run starts, where the baseline is, and the box around it all, from the anchor."""
    across, down = list(anchor or "la")
    pen = -getlength(font, runs, mode) * {"l": 0, "m": 0.5, "r": 1}[across]
    starts, boxes = [], []
    for own, text in runs:
        starts.append(round(pen))
        left, top, right, bottom = _getbbox(own, text, mode, stroke_width=stroke_width, anchor="ls")
        boxes.append((left + starts[-1], top, right + starts[-1], bottom))
        pen += _getlength(own, text, mode)
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    ascent, descent = font.getmetrics()
    heights = {"a": ascent, "m": (ascent - descent) / 2, "s": 0, "d": -descent}
    baseline = round({**heights, "t": -min(tops) - stroke_width, "b": stroke_width - max(bottoms)}[down])
    return starts, baseline, (min(lefts), min(tops) + baseline, max(rights), max(bottoms) + baseline)


def getbbox(
    font: Any,
    runs: list[Run],
    mode: str = "",
    direction: object = None,
    features: object = None,
    language: object = None,
    stroke_width: float = 0,
    anchor: str | None = None,
) -> Box:
    """Return the box around the text."""
    return _place(font, runs, mode, stroke_width, anchor)[2]


def getmask2(
    font: Any,
    runs: list[Run],
    mode: str = "",
    direction: object = None,
    features: object = None,
    language: object = None,
    stroke_width: float = 0,
    anchor: str | None = None,
    ink: int = 0,
    start: object = None,
    *_args: Any,
    **options: Any,
) -> tuple[Any, tuple[int, int]]:
    """Return the text's bitmap, and its offset from the anchor."""
    starts, baseline, box = _place(font, runs, mode, stroke_width, anchor)
    left, top = math.floor(box[0]), math.floor(box[1])
    whole = Image.new("RGBA" if mode == "RGBA" else "L", (math.ceil(box[2]) - left, math.ceil(box[3]) - top))
    for (own, text), pen in zip(runs, starts, strict=True):
        mask, (x, y) = _getmask2(
            own, text, mode, None, features, language, stroke_width, "ls", ink, **options
        )
        part, corner = whole._new(mask), (pen + x - left, baseline + y - top)
        if mode == "RGBA":
            whole.alpha_composite(part, corner)
        elif part.width and part.height:
            whole.paste(255, corner, part)
    return whole.im, (left, top)
