"""Images: matplotlib's figures, PIL's pictures, plotly's figures and Altair's charts."""

import sys

from glovebox import hooks
from glovebox.charts import fonts, patches, pictures
from glovebox.charts.collector import gallery

__all__ = ["forget_rehearsal", "gallery", "install", "show"]

_SELDOM_USED = {
    "matplotlib.animation": "movies.adapt_animation",
    "plotly.io._kaleido": "plotly.adapt_export",
    "plotly.io._html": "plotly.adapt_pages",
    "altair": "altair.adapt",
    "altair.utils._importers": "altair.adapt_export",
    "altair.utils.mimebundle": "altair.adapt_drawing",
}
_show_plotly = hooks.lazily("charts.plotly.show")


def install() -> None:
    """Adapt each drawing library when it is imported."""
    hooks.after_import("matplotlib", fonts.use_prepared_cache, during=fonts.without_config_directory)
    hooks.after_import("matplotlib", patches.ignore_window_backends)
    hooks.after_import("matplotlib.font_manager", fonts.fall_back)
    hooks.after_import("matplotlib.text", fonts.watch_texts)
    hooks.after_import("matplotlib._mathtext", fonts.fall_back_in_formulas)
    hooks.after_import("matplotlib.figure", patches.watch_figures)
    hooks.after_import("matplotlib.pyplot", patches.watch_pyplot)
    hooks.after_import("PIL.Image", pictures.watch_pil)
    hooks.after_import("PIL.ImageFont", fonts.fall_back_in_pil)
    hooks.after_import("wordcloud.wordcloud", fonts.keep_words_whole)
    hooks.after_import("plotly.io._renderers", lambda renderers: setattr(renderers, "show", _show_plotly))
    for module, adapter in _SELDOM_USED.items():
        hooks.after_import(module, hooks.lazily(f"charts.{adapter}"))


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
        name = f"{str(kind.__module__).partition('.')[0]}.{kind.__name__}"
        if name in _SHOWERS:
            _SHOWERS[name](value)
            return True
    return False


# By package and class.
_SHOWERS = {
    "matplotlib.Figure": gallery.show,
    "matplotlib.Axes": patches.show_owner,
    "seaborn._BaseGrid": patches.show_owner,
    "seaborn.Plot": patches.show_seaborn_plot,
    "PIL.Image": pictures.show_picture,
    "plotly.BaseFigure": _show_plotly,
    "altair.TopLevelMixin": hooks.lazily("charts.altair.show"),
}
