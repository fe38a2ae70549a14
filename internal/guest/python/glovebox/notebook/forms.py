"""What Jupyter's kernel would send for a cell, for clients that expect one. Tables come with their data."""

import functools
import os
import re
import sys
from contextlib import suppress
from typing import Any

from glovebox import charts, display, hooks, source, values
from glovebox.charts import gallery, pictures

TABLE = "application/vnd.glovebox.table+json"
CHART = "application/vnd.glovebox.chart+json"
BOX_PLOTS = "_box_plots"  # an attribute of axes
# A last expression is often there by accident, and its data must not cost more than the cell did.
_MOST_VALUES = 1_000_000


@functools.cache
def install() -> None:
    """Adapt the libraries, for as long as the interpreter lives."""
    hooks.after_import("matplotlib.axes._axes", _remember_box_plots)
    hooks.after_import("PIL.Image", _show_saved_pictures)


def _remember_box_plots(module: Any) -> None:
    """Keep their numbers, which matplotlib has only as lines."""
    original = module.Axes.bxp

    @functools.wraps(original)
    def bxp(self: Any, bxpstats: Any, *args: Any, **options: Any) -> Any:
        drawn = original(self, bxpstats, *args, **options)
        if drawn["medians"]:
            plot = {
                "boxes": list(bxpstats),
                "medians": drawn["medians"],
                "parts": [part for parts in drawn.values() for part in parts],
                "is_upright": options.get("vert") is not False and options.get("orientation") != "horizontal",
            }
            vars(self).setdefault(BOX_PLOTS, []).append(plot)
        return drawn

    module.Axes.bxp = bxp


def _show_saved_pictures(module: Any) -> None:
    original = module.Image.save

    @functools.wraps(original)
    def save(self: Any, fp: Any, *args: Any, **options: Any) -> None:
        original(self, fp, *args, **options)
        # matplotlib saves its figures in this way too, and those are shown as figures.
        if gallery.as_notebook and isinstance(fp, str | os.PathLike) and source.is_users(sys._getframe(1)):
            pictures.show_picture(self)

    module.Image.save = save


def dedent(text: str) -> str:
    """Take the first line's indentation off every line that has it, as IPython does."""
    first = re.search(r"^([ \t]*)[^\s#]", text, re.MULTILINE)
    return re.sub(f"^{first[1]}", "", text, flags=re.MULTILINE) if first and first[1] else text


def show_result(value: object, text: str) -> None:
    """Display a cell's last expression, unless a semicolon ends the cell."""
    if text.rstrip().endswith(";"):
        return
    gallery.showing_result = True
    try:
        if not charts.show(value):
            display.send(of(value))
    finally:
        gallery.showing_result = False


def of(value: Any) -> display.Forms:
    """Return all the forms of a value. One that can't be made costs no other."""
    forms: display.Forms = {"text/plain": value if isinstance(value, str) else values.describe(value)}
    try:
        forms |= display.rich_forms(value)
        room = gallery.most_bytes // 2 - 4 * len(forms["text/plain"])
        with suppress(TypeError, ValueError):  # it has no JSON form, or too large a one
            if data := _data(value):
                values.encode(data, lenient=TABLE in data, limit=room)
                forms |= data
    except Exception as error:
        sys.stderr.write(f"A value could not be displayed in full: {type(error).__name__}: {error}\n")
    return forms


def of_figure(figure: Any) -> bytes:
    """Return the forms that go with a figure's picture, as JSON."""
    from glovebox.charts import data

    forms: display.Forms = {"text/plain": repr(figure)}
    with suppress(Exception):  # the picture is right, whatever odd thing is on it
        chart = data.describe(figure)
        return values.encode({**forms, CHART: chart}, lenient=True, limit=gallery.most_bytes // 4)
    return values.encode(forms, lenient=True, limit=gallery.most_bytes)


def _data(value: Any) -> display.Forms:
    if isinstance(value, list | dict):
        return {"application/json": value}
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.DataFrame) and value.size <= _MOST_VALUES:
        return {TABLE: {str(name): column.tolist() for name, column in value.items()}}
    return {}
