"""What misleads a model in pandas: columns that print() hides, a slow reader, and habits from pandas 2."""

import functools
import os
import sys
import warnings
from types import FrameType
from typing import Any

from glovebox import hooks, rownumbers, source

_IGNORE_ALL = ("ignore", None, Warning, None, 0)
_SHOWN_COLUMNS, _SHOWN_WIDTH = 60, 250
_LARGE_WORKBOOK_BYTES = 2 << 20

_told: set[tuple[str, int]] = set()


def install() -> None:
    """Adapt pandas when it is imported."""
    hooks.after_import("pandas", _adapt)
    hooks.after_import("pandas", rownumbers.watch)
    hooks.after_import(
        "polars", lambda polars: polars.Config(tbl_cols=_SHOWN_COLUMNS, tbl_width_chars=_SHOWN_WIDTH)
    )


def _adapt(pandas: Any) -> None:
    # It appears only because the runtime has calamine, which the code didn't choose.
    warnings.filterwarnings("ignore", "The default engine for reading")
    # pandas would fit tables to a terminal of 80 characters, and there is no terminal.
    pandas.set_option("display.max_columns", _SHOWN_COLUMNS, "display.width", _SHOWN_WIDTH)
    _watch_slow_reader(sys.modules["pandas.io.excel._openpyxl"].OpenpyxlReader)
    if not pandas.__version__.startswith("2."):
        _watch_chained_assignment(pandas.errors.ChainedAssignmentError)
        _watch_comparison_with_object(pandas.StringDtype)


def _watch_slow_reader(reader: Any) -> None:
    """Advise before the reading, since a run that is killed in the middle of it can't."""
    original = reader.load_workbook

    @functools.wraps(original)
    def load_workbook(self: Any, file: Any, *args: Any, **options: Any) -> Any:
        file.seek(0, os.SEEK_END)
        size = file.tell()
        file.seek(0)
        if size > _LARGE_WORKBOOK_BYTES and sys.platform != "emscripten":
            from glovebox import hints

            sys.stderr.write(f"Hint: {hints.SLOW_EXCEL}\n")
        return original(self, file, *args, **options)

    reader.load_workbook = load_workbook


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
