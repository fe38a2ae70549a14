"""Tells the gallery what the code does with matplotlib's figures.

These wrap the library and are not a backend, since code often chooses a backend of its own.
"""

import functools
import io
import os
import sys
from typing import Any

from glovebox import source
from glovebox.charts.collector import Chart, gallery

_WINDOW_BACKENDS = (
    "tk",
    "qt",
    "gtk",
    "wx",
    "macosx",
    "nbagg",
    "notebook",
    "webagg",
    "inline",
    "module://matplotlib_",
)
_ANIMATION_FORMATS = ("raw", "rgba")
_EMPTY_AXES = (
    "Hint: the saved figure has only empty axes. plt.show() and the end of a cell close a chart, so "
    "plt.gca() begins a new one. Change the earlier one through its own fig and ax, or draw it again.\n"
)


def ignore_window_backends(matplotlib: Any) -> None:
    """Draw off screen, whichever window toolkit the code asks for."""
    original = matplotlib.use
    original("agg")

    @functools.wraps(original)
    def use(backend: str, **options: Any) -> None:
        original("agg" if str(backend).lower().startswith(_WINDOW_BACKENDS) else backend, **options)

    matplotlib.use = use


def watch_figures(module: Any) -> None:
    """Follow every Figure, with or without pyplot."""
    figure_class, axes_class = module.Figure, sys.modules["matplotlib.axes._base"]._AxesBase
    manager_class = sys.modules["matplotlib.backend_bases"].FigureManagerBase
    create, savefig = figure_class.__init__, figure_class.savefig
    clear_figure, clear_axes = figure_class.clear, axes_class.clear

    @functools.wraps(create)
    def init(self: Any, *args: Any, **options: Any) -> None:
        gallery.show_abandoned()
        create(self, *args, **options)
        gallery.track(self)

    @functools.wraps(clear_figure)
    def clear(self: Any, *args: Any, **options: Any) -> None:
        if self.axes or getattr(self, "texts", None) or getattr(self, "images", None):
            gallery.clear(self)
        clear_figure(self, *args, **options)

    @functools.wraps(clear_axes)
    def cla(self: Any) -> None:
        if getattr(self, "_children", None) and self.has_data():  # a new Axes clears itself too
            gallery.clear(self.figure.figure)
        clear_axes(self)

    @functools.wraps(savefig)
    def save(self: Any, fname: Any, **options: Any) -> None:
        _save(savefig, self, fname, options)

    figure_class.__init__, figure_class.clear, figure_class.savefig = init, clear, save
    figure_class.show = lambda self, *_args, **_options: gallery.show(self)
    axes_class.clear = cla
    manager_class.destroy = _after_showing_saved(manager_class.destroy)


def _after_showing_saved(destroy: Any) -> Any:
    @functools.wraps(destroy)
    def close(self: Any) -> None:
        gallery.show_saved(self.canvas.figure)
        destroy(self)

    return close


def watch_pyplot(pyplot: Any) -> None:
    """Make show() send and close the open figures, as it does in a notebook."""
    from glovebox.charts import render
    from glovebox.charts.edits import Edits

    edits = Edits(pyplot)

    @functools.wraps(pyplot.show)
    def show(*_args: Any, **_options: Any) -> None:
        managers = pyplot._pylab_helpers.Gcf.get_all_fig_managers()
        if managers:
            gallery.last_shown = managers[-1].canvas.figure
        try:
            gallery.show_all([manager.canvas.figure for manager in sorted(managers, key=lambda m: m.num)])
        finally:
            pyplot.close("all")

    # The original draws the figure a second time, for a window.
    @functools.wraps(pyplot.savefig)
    def savefig(*args: Any, **options: Any) -> None:
        edits.move_to_last_shown()
        figure = pyplot.gcf()
        if gallery.last_shown is not None and render.is_blank(figure, needs_data=False):
            figure = gallery.last_shown  # show() and then savefig() means that chart, not a blank page
        elif gallery.last_shown is not None and render.is_blank(figure, needs_data=True):
            sys.stderr.write(_EMPTY_AXES)
        figure.savefig(*args, **options)

    pyplot.show, pyplot.savefig = show, savefig


def show_owner(part: Any) -> None:
    """Have the figure of an Axes or a seaborn grid sent when the run ends."""
    gallery.track(part.figure.figure)


def show_seaborn_plot(plot: Any) -> None:
    """Draw a plot of seaborn's objects interface, which until now is only a description."""
    plot.plot()


def _save(savefig: Any, figure: Any, target: Any, options: dict[str, Any]) -> None:
    if options.get("format") in _ANIMATION_FORMATS:
        savefig(figure, target, **options)
        return
    chart = gallery.track(figure)
    is_path = isinstance(target, str | os.PathLike)
    if is_path and gallery.strict:
        # There is nowhere to write, but the point of saving was to be seen.
        target, is_path = io.BytesIO(), False
        options = {key: value for key, value in options.items() if key not in ("metadata", "backend")}
        options["format"] = "png"
    start = target.tell() if isinstance(target, io.BytesIO) else 0
    earlier, figure.stale_callback = chart.png, None
    savefig(figure, target, **options)

    made = b""
    if isinstance(target, io.BytesIO):
        made = target.getvalue()[start:]
    elif is_path:
        made = _note_file(chart, os.path.realpath(target), options)
    chart.saved = True
    if made.startswith(b"\x89PNG"):
        gallery.pngs[:] = [*gallery.pngs[-7:], made]
        earlier = made
    chart.png = earlier
    figure.stale_callback = lambda *_: setattr(chart, "png", b"")


def _note_file(chart: Chart, path: str, options: dict[str, Any]) -> bytes:
    """Record where the chart was saved, and return the file's content if it is a PNG."""
    if not options.get("format") and not os.path.splitext(path)[1]:
        path = path.rstrip(".") + ".png"  # as matplotlib names it by default
    is_png = path.lower().endswith(".png")
    if path.startswith(source.WORK + "/") and (is_png or not chart.saved_as):
        chart.saved_as = os.path.relpath(path, source.WORK)
    if not is_png or not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read()
