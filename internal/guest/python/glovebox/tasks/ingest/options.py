"""What the uploader said about a file, and what they are told in return."""

from dataclasses import dataclass

_MAX_WARNINGS = 50
_MAX_QUOTED = 60


@dataclass(frozen=True)
class Options:
    """Each settles something that is otherwise worked out from the file."""

    sheet: str = ""
    header_row: int | None = None  # from 1; 0 is no header
    encoding: str = ""
    separator: str = ""
    decimal: str = ""
    dayfirst: bool | None = None


class Warnings:
    """Guesses and omissions that could make a frame wrong, each said once."""

    def __init__(self) -> None:
        self.sheet = ""  # named in each warning while it is set
        self._texts: dict[str, None] = {}

    def add(self, text: str) -> None:
        """Record a sentence."""
        self._texts[f"Sheet {quote(self.sheet)}: {text}" if self.sheet else text] = None

    def texts(self) -> list[str]:
        """Return the warnings, in the order that they arose."""
        texts = list(self._texts)
        if len(texts) > _MAX_WARNINGS:
            texts[_MAX_WARNINGS:] = [f"There are {len(texts) - _MAX_WARNINGS} more warnings."]
        return texts


def quote(text: str) -> str:
    """Return text from the file in a form that is short and safe to print."""
    shown = "".join(c if c.isprintable() else " " for c in text[:_MAX_QUOTED]).strip()
    return f'"{shown}…"' if len(text) > _MAX_QUOTED else f'"{shown}"'


def name_rows(first: int, count: int) -> str:
    """Return "Row 7", or "Row 7 (and 2 more)"."""
    return f"Row {first}" + (f" (and {count - 1} more)" if count > 1 else "")
