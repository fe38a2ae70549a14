"""How an index and column labels look where there are only named columns: JSON, CSV, reports."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from glovebox import rownumbers


def text(label: object) -> str:
    """Return a label as a column name: ("amount", "sum") is amount_sum."""
    if isinstance(label, tuple):
        return "_".join(filter(None, map(text, label)))
    if isinstance(label, pd.Timestamp):
        return str(label.isoformat()).removesuffix("T00:00:00")
    return str(label)


def unique(names: Iterable[str]) -> list[str]:
    """Tell repeated names apart as read_csv does: a, a.1, a.2."""
    names = list(names)
    taken, used = set(names), set()
    for position, name in enumerate(names):
        if name in used:
            number = 1
            while f"{name}.{number}" in taken:
                number += 1
            names[position] = f"{name}.{number}"
            taken.add(names[position])
        used.add(name)
    return names


def index_names(names: list[Any], *, numbers_rows: bool) -> list[str | None]:
    """Return the column name of each level of an index, or None if it only numbers the rows."""
    if names == [None]:
        return [None if numbers_rows else "index"]
    return [f"level_{position}" if name is None else text(name) for position, name in enumerate(names)]


def has_labels(index: pd.Index) -> bool:
    """Report whether an index says what each row is about, or may."""
    return len(index) > 0 and not rownumbers.counts_rows(index)


def records(data: pd.DataFrame | pd.Series) -> object:
    """Return a DataFrame as records, and a Series as a list or, if it has labels, a dict."""
    index = data.index
    names = index_names(list(index.names), numbers_rows=not has_labels(index))
    if isinstance(data, pd.Series):
        if names == [None]:
            return data.tolist()
        if index.nlevels == 1 and index.is_unique:
            return dict(zip(index, data.tolist(), strict=True))
        data = data.to_frame("value" if data.name is None else data.name)
    shown = {level: name for level, name in enumerate(names) if name is not None}
    keys = unique([*map(text, data.columns), *shown.values()])
    keys = keys[data.shape[1] :] + keys[: data.shape[1]]
    columns: list[list[Any]] = [index.get_level_values(level).tolist() for level in shown]
    columns += [column.tolist() for _, column in data.items()]
    return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
