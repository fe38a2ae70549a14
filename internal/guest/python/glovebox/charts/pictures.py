"""PIL's pictures."""

import io
import sys
from typing import Any

from glovebox.charts.collector import gallery

_PNG_MODES = ("1", "L", "LA", "I;16", "P", "RGB", "RGBA")


def watch_pil(module: Any) -> None:
    """Make Image.show() send the picture."""
    module.Image.show = lambda self, title=None: show_picture(self)


def show_picture(picture: Any) -> None:
    """Send a PIL image, unless this run already has it, perhaps as a saved figure."""
    if not picture.width or not picture.height:
        return
    shown = picture if picture.mode in _PNG_MODES else picture.convert("RGB")
    out = io.BytesIO()
    shown.save(out, "png", compress_level=3)
    png = out.getvalue()
    if gallery.is_new(picture, png) and not any(_looks_like(shown, saved) for saved in gallery.pngs):
        gallery.send(png)


def _looks_like(picture: Any, png: bytes) -> bool:
    other = sys.modules["PIL.Image"].open(io.BytesIO(png))
    return bool(
        other.size == picture.size and other.convert("RGB").tobytes() == picture.convert("RGB").tobytes()
    )
