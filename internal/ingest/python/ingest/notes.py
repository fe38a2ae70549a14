"""What was decided or left out, for whoever uses the frame."""

from collections.abc import Collection

_MAX_NOTES = 40
_MAX_QUOTED = 60
_MAX_LISTED = 8


class Notes:
    """The notes on one table, or on the whole file."""

    def __init__(self) -> None:
        self._notes: dict[tuple[str, str], dict[str, str]] = {}

    def add(self, fact: str, detail: str = "", *, column: str = "", advice: str = "") -> None:
        """Record a fact, once. Only the detail may come from the file's rows: a role isn't shown it."""
        gist = f"Column {quote(column)} {fact}" if column else fact
        text = f"{gist} ({detail})." if detail else f"{gist}."
        note = {"text": f"{text} {advice}".strip(), "gist": f"{gist}.", "column": column}
        self._notes.setdefault((column, fact), note)

    def take(self) -> list[dict[str, str]]:
        """Return the notes, those on rows first, and start afresh."""
        notes = sorted(self._notes.values(), key=lambda note: bool(note["column"]))
        self._notes = {}
        if len(notes) > _MAX_NOTES:
            self.add("There are more notes on columns", f"{len(notes) - _MAX_NOTES} more")
            return notes[:_MAX_NOTES] + self.take()
        return notes


def quote(text: str) -> str:
    """Return text from the file in a form that is short and safe to print."""
    shown = "".join(c if c.isprintable() else " " for c in text[:_MAX_QUOTED]).strip()
    return f'"{shown}…"' if len(text) > _MAX_QUOTED else f'"{shown}"'


def name_rows(numbers: Collection[int]) -> str:
    """Return "row 7" or "rows 7, 9", and count those that are too many to list."""
    more = f" and {len(numbers) - _MAX_LISTED} more" if len(numbers) > _MAX_LISTED else ""
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, list(numbers)[:_MAX_LISTED]))}{more}"
