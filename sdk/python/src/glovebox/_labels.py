"""Tells the labels in a pandas index from row numbers."""

from typing import Any


def has_labels(data: Any) -> bool:
    """Integers in the index may be years or ids. Only those of a table that is merely sorted can't be."""
    index = data.index
    is_sorted = (
        index.dtype.kind == "i" and index.is_unique and index.min() == 0 == index.max() + 1 - len(index)
    )
    return len(index) > 0 and not is_sorted
