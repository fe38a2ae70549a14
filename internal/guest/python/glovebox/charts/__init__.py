"""Images: matplotlib's figures, PIL's pictures, and what stands in for plotly's."""

import sys

from glovebox import hooks
from glovebox.charts import fonts, patches, pictures
from glovebox.charts.collector import gallery

__all__ = ["display", "forget_rehearsal", "gallery", "install", "show"]


def install() -> None:
    """Adapt each drawing library when it is imported."""
    hooks.after_import("matplotlib", fonts.use_prepared_cache, during=fonts.without_config_directory)
    hooks.after_import("matplotlib", patches.ignore_window_backends)
    hooks.after_import("matplotlib.font_manager", fonts.fall_back_to_cjk)
    hooks.after_import("matplotlib._mathtext", fonts.fall_back_in_formulas)
    hooks.after_import("matplotlib.figure", patches.watch_figures)
    hooks.after_import("matplotlib.pyplot", patches.watch_pyplot)
    hooks.after_import("PIL.Image", pictures.watch_pil)
    hooks.after_import("PIL.ImageFont", fonts.fall_back_in_pil)
    hooks.after_import("plotly.io._renderers", pictures.watch_plotly)


def forget_rehearsal() -> None:
    """Drop what a template's sample charts have left behind."""
    gallery.close(keep_interpreter=True)
    gallery.last_shown = None
    if font_manager := sys.modules.get("matplotlib.font_manager"):
        # A sandbox inherits no descriptors, and an open font reads from one.
        font_manager._get_font.cache_clear()
        sys.modules["matplotlib.mathtext"].MathTextParser._parse_cached.cache_clear()


def show(value: object) -> bool:
    """Show the value if it is a picture of any kind, and report whether it was."""
    for kind in type(value).__mro__:
        name = f"{kind.__module__}.{kind.__name__}"
        if name in _SHOWERS:
            _SHOWERS[name](value)
            return True
    return False


def display(*values: object, **_options: object) -> None:
    """Show pictures and print anything else, as a notebook's display() does."""
    for value in values:
        if not show(value):
            sys.stdout.write(f"{value if isinstance(value, str) else repr(value)}\n")


_SHOWERS = {
    "matplotlib.figure.Figure": gallery.show,
    "matplotlib.axes._axes.Axes": patches.show_owner,
    "seaborn.axisgrid._BaseGrid": patches.show_owner,
    "seaborn._core.plot.Plot": patches.show_seaborn_plot,
    "PIL.Image.Image": pictures.show_picture,
    "plotly.basedatatypes.BaseFigure": pictures.show_plotly,
}
