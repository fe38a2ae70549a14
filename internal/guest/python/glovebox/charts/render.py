"""Draws a figure as a PNG, once if at all possible."""

import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cbook import _setattr_cm
from matplotlib.layout_engine import PlaceHolderLayoutEngine
from matplotlib.transforms import Bbox

_LONGEST_SIDE = 6000  # pixels
_MARGIN = 0.1  # inches, around what would have been cut off


def is_blank(figure: Any, *, needs_data: bool) -> bool:
    """Report whether there is nothing to see. With needs_data, empty axes are nothing too."""
    if figure.texts or figure.images or figure.artists or figure.patches or figure.lines or figure.legends:
        return False
    if needs_data:
        return not any(axes.has_data() or axes.texts or axes.tables for axes in figure.axes)
    return not figure.axes


def png(figure: Any) -> bytes:
    """Return the figure at its own size, made larger only if labels would be cut off."""
    with _borrowed(figure) as canvas:
        if (side := max(figure.bbox.size)) > _LONGEST_SIDE:
            figure.dpi *= _LONGEST_SIDE / side
        canvas.draw()
        renderer = canvas.get_renderer()
        if _fits(figure, renderer):
            return _encode(np.asarray(canvas.buffer_rgba()))
        whole = Bbox.union([figure.get_tightbbox(renderer).padded(_MARGIN), figure.bbox_inches])
        # A stray annotation far outside its axes must not make the picture enormous.
        area = Bbox.intersection(whole, figure.bbox_inches.expanded(3, 3))
        if figure.get_layout_engine() is None and any(axes.get_axes_locator() for axes in figure.axes):
            # Only with an engine does matplotlib give locators the renderer that those of axes_grid1 need.
            figure._layout_engine = PlaceHolderLayoutEngine(adjust_compatible=True, colorbar_gridspec=True)
        out = io.BytesIO()
        canvas.print_figure(
            out, format="png", dpi=figure.dpi, bbox_inches=area, pil_kwargs={"compress_level": 3}
        )
        return out.getvalue()


@contextmanager
def _borrowed(figure: Any) -> Iterator[Any]:
    """Give a canvas to draw the figure on, so that the code can't tell afterwards that it was drawn."""
    own_canvas, own_dpi, engine = figure.canvas, figure.dpi, figure.get_layout_engine()
    margins = dict(vars(figure.subplotpars))
    places = [(axes, axes.get_position(original=True)) for axes in figure.axes] if engine else []
    canvas: Any = own_canvas if type(own_canvas) is FigureCanvasAgg else FigureCanvasAgg(figure)
    try:
        # An animation starts over at a draw_event, and its moving parts are drawn only when saving.
        with canvas.callbacks.blocked(signal="draw_event"), _setattr_cm(canvas, _is_saving=True):
            yield canvas
    finally:
        figure.set_canvas(own_canvas)
        figure.dpi, figure._layout_engine = own_dpi, engine
        vars(figure.subplotpars).update(margins)
        for axes, place in places:
            axes._set_position(place)


def _fits(figure: Any, renderer: Any) -> bool:
    """A cheap stand-in for bbox_inches="tight", which lays the whole figure out twice."""
    width, height = figure.bbox.size
    for artist in _outermost(figure):
        if artist is not None and artist.get_visible():
            box = artist.get_window_extent(renderer)
            if box.x0 < -1 or box.y0 < -1 or box.x1 > width + 1 or box.y1 > height + 1:
                return False
    return True


def _outermost(figure: Any) -> Iterator[Any]:
    yield from figure.texts
    yield from figure.legends
    for axes in figure.axes:
        yield from (axes.title if axes.title.get_text() else None, axes.get_legend(), *axes.tables)
        yield from (text for text in axes.texts if not text.get_clip_on())
        if axes.axison:
            # An axis label is placed beyond the tick labels even when it is empty.
            yield from (axis.label for axis in (axes.xaxis, axes.yaxis) if axis.get_visible())


def _encode(pixels: Any) -> bytes:
    """Write RGBA pixels with no row filter: flat colours need none, and PIL's choosing one is slow."""
    height, width, _ = pixels.shape
    rows = np.zeros((height, 1 + width * 4), np.uint8)
    rows[:, 1:] = pixels.reshape(height, -1)
    header = struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows.data, 2), b"IEND")
    framed = (
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)
