"""Reads a JSON array or JSON Lines one value at a time, so that neither has to fit in memory."""

import json
import re
from collections.abc import Iterator
from typing import NoReturn, TextIO

from glovebox.task import Refusal
from ingest.notes import quote

_BLOCK = 1 << 20
_MARGIN = 64  # a value or a fault this near the end of the buffer may be just a cut
# Between values, comments and the code fences of a chat count as space.
_SPACE = re.compile(r"(?:[ \t\r\n\ufeff]+|//[^\n]*\n|```\w*)*")


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        repeated = next(key for key, kept in zip(keys, [*record, None], strict=False) if key != kept)
        raise Refusal(f"an object has the key {quote(repeated)} twice, so one value would be lost")
    return record


class Stream:
    """One pass over a file."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._decoder = json.JSONDecoder(object_pairs_hook=_unique, strict=False)
        self._text, self._position, self._lines_before = "", 0, 0

    def peek(self) -> str:
        """Return the next character that is not a space, or nothing at the end."""
        while True:
            if space := _SPACE.match(self._text, self._position):
                self._position = space.end()
            if self._position < len(self._text) or not self._read_more():
                return self._text[self._position : self._position + 1]

    def values(self) -> Iterator[object]:
        """Yield the values that follow one another, up to the end."""
        while self.peek():
            yield self.value()
            if self.peek() == ",":
                self._position += 1

    def elements(self) -> Iterator[object]:
        """Yield the elements of the array that is next. A comma may follow the last."""
        self.peek()
        self._position += 1
        while self.peek() != "]":
            yield self.value()
            if self.peek() == ",":
                self._position += 1
            elif self.peek() != "]":
                self._refuse("Expecting ',' or ']'", self._position)
        self._position += 1

    def value(self) -> object:
        """Return the next value."""
        while True:
            try:
                value, end = self._decoder.raw_decode(self._text, self._position)
            except json.JSONDecodeError as error:
                cut = error.pos + _MARGIN > len(self._text) or error.msg.startswith("Unterminated")
                if not (cut and self._read_more()):
                    self._refuse(error.msg, error.pos)
            except ValueError:
                self._refuse("A number has too many digits", self._position)
            else:
                if end + _MARGIN <= len(self._text) or not self._read_more():
                    self._position = end
                    return value

    def _read_more(self) -> bool:
        # Doubling keeps the cost of parsing a large value again and again linear.
        more = self._file.read(max(_BLOCK, len(self._text) - self._position))
        if more:
            self._lines_before += self._text.count("\n", 0, self._position)
            self._text, self._position = self._text[self._position :] + more, 0
        return bool(more)

    def _refuse(self, problem: str, position: int) -> NoReturn:
        line = self._lines_before + self._text.count("\n", 0, position) + 1
        rest = self._text[position : position + 30]
        where = f"at {quote(rest)}" if rest.strip() else "where the file ends"
        raise Refusal(f"line {line} is not valid JSON, {where}: {problem.removesuffix(' at')}")
