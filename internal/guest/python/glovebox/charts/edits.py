"""Lets `plt.title(...); plt.savefig(...)` change the chart that was last shown, or that an earlier cell drew.

With no current figure, such a call may as well begin a new chart. So it is made on a new figure, and
made again on the earlier one only if the new one is saved with nothing else drawn on it.
"""

import functools
import weakref
from collections.abc import Callable
from typing import Any

from glovebox.charts.collector import gallery

_FUNCTIONS = """
    title suptitle xlabel ylabel xlim ylim xscale yscale xticks yticks tick_params ticklabel_format
    grid legend margins axhline axvline axhspan axvspan annotate text figtext tight_layout subplots_adjust
"""


class Edits:
    """The calls that began the current figure."""

    def __init__(self, pyplot: Any) -> None:
        self._pyplot = pyplot
        self._calls: list[Callable[[], object]] = []
        self._figure: Callable[[], Any] = lambda: None
        self._parts = 0  # that it had after the last of them
        for name in _FUNCTIONS.split():
            setattr(pyplot, name, self._recorded(getattr(pyplot, name)))

    def _recorded(self, function: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(function)
        def record(*args: Any, **options: Any) -> object:
            begins = gallery.last_shown is not None and not self._pyplot.get_fignums()
            if begins or not self._is_unchanged():
                self._calls, self._figure = [], lambda: None
            value = function(*args, **options)
            if begins or self._calls:
                self._calls.append(functools.partial(function, *args, **options))
                self._figure, self._parts = weakref.ref(self._pyplot.gcf()), _count_parts(self._pyplot.gcf())
            return value

        return record

    def _is_unchanged(self) -> bool:
        if not (self._calls and self._pyplot.get_fignums()):
            return False
        figure = self._pyplot.gcf()
        is_a_page_of_text = not all(axes.axison for axes in figure.axes)
        return figure is self._figure() and _count_parts(figure) == self._parts and not is_a_page_of_text

    def move_to_last_shown(self) -> None:
        """If the current figure has only such calls on it, make them on the earlier chart instead."""
        if self._is_unchanged():
            gallery.discard(self._pyplot.gcf())
            self._pyplot.close()
            self._pyplot.figure(gallery.last_shown)
            for call in self._calls:
                call()
        self._calls = []


def _count_parts(figure: Any) -> int:
    return len(figure.get_children()) + sum(len(axes.get_children()) for axes in figure.axes)
