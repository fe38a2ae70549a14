"""Warnings for pandas 2 habits that pandas 3 accepts, but that no longer do what they did."""

import functools
import sys
import warnings
from types import FrameType
from typing import Any

from glovebox import hooks, rownumbers, source

_IGNORE_ALL = ("ignore", None, Warning, None, 0)
_told: set[tuple[str, int]] = set()


def install() -> None:
    """Adapt pandas when it is imported."""
    hooks.after_import("pandas", _adapt)
    hooks.after_import("pandas", rownumbers.watch)


def _adapt(pandas: Any) -> None:
    # It appears only because the runtime has calamine, which the code didn't choose.
    warnings.filterwarnings("ignore", "The default engine for reading")
    if not pandas.__version__.startswith("2."):
        _watch_chained_assignment(pandas.errors.ChainedAssignmentError)
        _watch_comparison_with_object(pandas.StringDtype)


def _watch_chained_assignment(warning: Any) -> None:
    """pandas warns of this itself, but models like to begin by ignoring all warnings."""

    def init(self: Warning, *args: object) -> None:
        Warning.__init__(self, *args)
        if _IGNORE_ALL in warnings.filters:
            _tell(
                sys._getframe(1).f_back,
                "this chained assignment changed nothing, as in pandas 3 it works on a copy. "
                "Use df.loc[rows, col] = value, or df[col] = df[col].method(...)",
            )

    warning.__init__ = init


def _watch_comparison_with_object(dtype: Any) -> None:
    equals = dtype.__eq__

    @functools.wraps(equals)
    def eq(self: Any, other: object) -> Any:
        if other is object or (type(other) is str and other in ("object", "O")):
            caller = sys._getframe(1)
            _tell(
                caller.f_back if caller.f_code.co_name == "__ne__" else caller,
                "in pandas 3 text has the dtype str, which doesn't equal object. "
                "Use pd.api.types.is_string_dtype(column)",
            )
        return equals(self, other)

    dtype.__eq__ = eq


def _tell(frame: FrameType | None, advice: str) -> None:
    if frame is None or frame.f_code.co_filename not in source.cells:
        return
    place = (frame.f_code.co_filename, frame.f_lineno)
    if place not in _told:
        _told.add(place)
        sys.stderr.write(f"Hint for line {frame.f_lineno}: {advice}.\n")
