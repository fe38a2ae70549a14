"""The values in the first rows of a table."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, TypedDict


class Sample(TypedDict):
    rows: int | None  # None if there are more than were read
    values: list[list[str]]


def limited(sql: str, size: dict[str, int]) -> str:
    """Ask for one row too many, which shows whether the table ends."""
    return f"{sql} LIMIT {size['rows'] + 1}"


def summarise(rows: Sequence[Sequence[Any]], size: dict[str, int]) -> Sample:
    """List the short values of each column, the most frequent first."""
    values = []
    for column in zip(*rows, strict=True):
        texts = (str(value) for value in column if not isinstance(value, bytes | list | dict | None))
        counts = Counter(text for text in texts if 0 < len(text) <= size["length"])
        values.append(sorted(counts, key=lambda text: (-counts[text], text))[: size["values"]])
    return {"rows": len(rows) if len(rows) <= size["rows"] else None, "values": values}
