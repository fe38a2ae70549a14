"""Pictures that don't come from matplotlib."""

import importlib
import io
import itertools
import os
import sys
from typing import Any

from glovebox import source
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
    if gallery.pictures.get(id(picture), (None, None))[1] == png:
        return
    gallery.pictures[id(picture)] = (picture, png)
    if not any(_looks_like(shown, saved) for saved in gallery.pngs):
        gallery.send(png)


def _looks_like(picture: Any, png: bytes) -> bool:
    other = sys.modules["PIL.Image"].open(io.BytesIO(png))
    return bool(
        other.size == picture.size and other.convert("RGB").tobytes() == picture.convert("RGB").tobytes()
    )


def watch_plotly(renderers: Any) -> None:
    """Make plotly's show() write a page, where it would start a server and wait for a browser."""
    renderers.show = show_plotly


def show_plotly(figure: Any, *_args: Any, **_options: Any) -> None:
    """Save a plotly figure as a page that needs no network. A PNG of it would need a browser."""
    if id(figure) in gallery.pictures:
        return
    gallery.pictures[id(figure)] = (figure, b"")
    if gallery.strict:
        sys.stderr.write(
            "plotly figures are files, which the strict policy rules out: draw with matplotlib.\n"
        )
        return
    names = (f"plotly-{number}.html" for number in itertools.count(1))
    name = next(name for name in names if not os.path.exists(f"{source.WORK}/{name}"))
    importlib.import_module("plotly.io").write_html(figure, f"{source.WORK}/{name}", include_plotlyjs=True)
    sys.stderr.write(f"The plotly figure is in the file {name}. For an image, draw with matplotlib.\n")
