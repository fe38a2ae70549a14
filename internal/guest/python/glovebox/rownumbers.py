"""Tells the row numbers of a filtered or sorted table from integer labels, such as years.

The two look alike, so each index that pandas derives from row numbers is marked as it is made.
One that has no mark is taken for labels, which are never left out of a result.
"""

import functools
from collections.abc import Callable
from typing import Any

_MARK = "_glovebox_row_numbers"
# The methods of an index by which pandas selects, reorders, repeats or copies rows.
_SELECTING = ("take", "__getitem__", "_getitem_slice", "delete", "repeat", "sort_values", "_view", "copy")
_COMBINING = ("append", "union", "intersection")


def watch(pandas: Any) -> None:
    """Have pandas pass the mark on."""
    for kind in (pandas.Index, pandas.RangeIndex):
        for name in {*_SELECTING, *_COMBINING} & vars(kind).keys():
            setattr(kind, name, _marking(vars(kind)[name], pandas.Index, combines=name in _COMBINING))


def _marking(method: Callable[..., Any], index_type: type, *, combines: bool) -> Callable[..., Any]:
    @functools.wraps(method)
    def marking(self: Any, *args: Any, **kwargs: Any) -> Any:
        result = method(self, *args, **kwargs)
        made = result[0] if type(result) is tuple and result else result
        if made is not self and isinstance(made, index_type) and (counts_rows(self) or counts_rows(made)):
            others = [*args, *kwargs.values()][0] if combines else []
            sources = [self, *(others if isinstance(others, list | tuple) else [others])]
            mark(made, all(map(counts_rows, sources)))
        return result

    return marking


def mark(index: Any, is_row_numbers: bool) -> None:
    """Say what an index is, where that is known."""
    vars(index)[_MARK] = is_row_numbers


def counts_rows(index: Any) -> bool:
    """Report whether an index is pandas' default one, or a part of it."""
    if getattr(index, "name", "") is not None:
        return False
    if (marked := vars(index).get(_MARK)) is not None:
        return bool(marked) and index.dtype.kind == "i"
    numbers = getattr(index, "_range", None)
    return numbers is not None and numbers == range(len(numbers))
