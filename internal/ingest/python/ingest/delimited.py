"""Reads CSV and its relatives.

Arrow's parser is quick but forgives broken quotes in silence, so it gets only
chunks that are proven regular. Python's takes the rest, row by row.
"""

import csv
import io
import itertools
import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ingest import cells, separator
from ingest.choices import Choice, Clue, Options, choose
from ingest.notes import Notes, quote
from ingest.sheet import Batch, Header, Row, Sheet, in_batches

_FIRST_CHUNK = 96 << 10  # small, since its values get a closer look than the rest
_CHUNK = 2 << 20
_MAX_FIELD = 16 << 20
_SNIFFED = 256 << 10
_NO_SEPARATOR = "\x1f"  # for a file of one column


@dataclass(frozen=True)
class _Dialect:
    separator: str
    wrapped: bool  # each line is in quotes, as one field
    multiline: bool | None


def read(path: Path, codec: str, options: Options, notes: Notes) -> Sheet:
    """Return the file's one sheet."""
    csv.field_size_limit(_MAX_FIELD)
    with path.open(encoding=codec, newline="") as file:
        start = file.read(_SNIFFED)
    inner = separator.unwrapped(start)
    between = options.separator or separator.find(inner or start, notes)
    dialect = _Dialect(between or _NO_SEPARATOR, bool(between) and between in inner, options.multiline)
    if dialect.wrapped:
        notes.add("Each line was in quotes, which were taken off")

    def rows() -> Iterator[Row]:
        with path.open(encoding=codec, newline="") as file:
            yield from _Reader(file, dialect, Notes()).rows()

    def batches(header: Header) -> Iterator[Batch]:
        with path.open(encoding=codec, newline="") as file:
            yield from _Reader(file, dialect, notes).batches(header.skip, len(header.names))

    has_bare_commas = not between and re.search(r'(?m)^[^"\n]*,', start)
    return Sheet("", rows, batches, separator=between or ("" if has_bare_commas else ","))


class _Reader:
    """One pass over a file."""

    def __init__(self, file: TextIO, dialect: _Dialect, notes: Notes) -> None:
        self._file, self._dialect, self._notes = file, dialect, notes
        self._separator = dialect.separator
        self._waiting: deque[str] = deque()  # lines taken from the file and not yet parsed
        self._number = 0  # of the last row that was read
        self._width = 0  # of the table, or of the last row above it

        stop = f"\\x{ord(self._separator):02x}" if self._separator.isascii() else self._separator
        field = rf'(?:"(?:[^"]|"")*"|(?: *[^" \r\n{stop}][^\r\n{stop}]*| *))'
        self._regular = rf"^(?:{field}[{stop}\r\n])*{field}$"
        self._loose_field = re.compile(rf' *"((?:\\"|""|[^"])*)" *(?={stop}|$)|([^{stop}]*)')

    def rows(self) -> Iterator[Row]:
        """Yield rows one by one, reading no further than each needs."""
        record: list[str] = []

        def lines() -> Iterator[str]:
            while line := self._waiting.popleft() if self._waiting else self._file.readline():
                record.append(line)
                yield line

        while True:
            try:
                for row in csv.reader(lines(), delimiter=self._separator, skipinitialspace=True, strict=True):
                    if len(record) > 1 and not self._is_one_row(record):
                        raise csv.Error
                    yield self._finish(row, record[0])
                    record.clear()
            except csv.Error:
                self._waiting.extendleft(reversed(record[1:]))
                row = self._split_loosely(record[0])
                if stray := next((cell for cell in row if cell.lstrip().startswith('"')), ""):
                    fact = "Quotes that don't enclose a field were kept as text"
                    self._notes.add(fact, f"first {quote(stray)} in row {self._number + 1}")
                yield self._finish(row, record[0])
                record.clear()
            else:
                return

    def _finish(self, row: Row, line: str) -> Row:
        self._number += 1
        if line.startswith('"') and (self._dialect.wrapped or len(row) == 1 < self._width):
            # A spreadsheet that took each line for one cell puts quotes around those that need them.
            inner = self._split_loosely(re.sub(r'^"|"[;,\t]*\s*$', "", line).replace('""', '"'))
            row = inner if self._dialect.wrapped or len(inner) == self._width else row
        if separator.is_rule(row) or (self._number == 1 and re.fullmatch(r"sep=.?", "".join(row).strip())):
            return []
        self._width = max(self._width, len(row))
        return row

    def _is_one_row(self, lines: list[str]) -> bool:
        """Report whether quotes enclose line breaks, or are two stray ones with rows between them."""
        if self._dialect.multiline is not None:
            return self._dialect.multiline
        rows = [self._split_loosely(line) for line in lines if line.strip()]
        whole = [row for row in rows if len(row) == self._width]
        if (
            len(rows) < 2
            or self._width < 2
            or not (len(rows[0]) == len(rows[-1]) == self._width)
            or 2 * len(whole) < len(rows)
        ):
            return True
        kinds = [[cells.kind(cell.strip(' "')) for cell in column] for column in zip(*whole, strict=True)]
        is_torn = any(
            own[0] != own[-1] and "text" in (own[0], own[-1]) and "missing" not in (own[0], own[-1])
            for own in kinds
        )
        has_values = any(set(own) <= {"number", "date"} for own in kinds)
        is_prose = not has_values and re.search(r"[,;]\s", "".join(lines[:-1]) + lines[-1].rstrip())
        readings = {
            True: Choice("multiline", "true", f"one field has all of {quote(''.join(lines))}"),
            False: Choice("multiline", "false", f"they are {len(rows)} rows, and the quotes are text"),
        }
        doubt = f"the quote in row {self._number + 1} closes on a later line, but the lines look like rows"
        is_escaped = any('""' in cell for cell in (rows[0][-1], rows[-1][0]))
        return choose(doubt, readings, [Clue(is_escaped or is_torn or is_prose, [True])])[0]

    def _split_loosely(self, line: str) -> Row:
        """Split a line whose quotes may break the rules."""
        row, position, line = [], 0, line.rstrip("\r\n")
        while position <= len(line) and (match := self._loose_field.match(line, position)):
            quoted, bare = match.groups()
            row.append(bare if quoted is None else re.sub(r'[\\"]"', '"', quoted))
            position = match.end() + 1
        return row

    def batches(self, skip: int, width: int) -> Iterator[Batch]:
        """Yield the rows after the first skip."""
        rows = self.rows()
        deque(itertools.islice(rows, skip), maxlen=0)
        size = max(_FIRST_CHUNK, 100 * width)
        while chunk := "".join(self._waiting) + self._file.read(size) + self._file.readline():
            self._waiting.clear()
            self._width, size = width, max(_CHUNK, 1000 * width)
            if (batch := self._parse_regular(chunk, width)) is not None:
                self._number += len(batch)
                yield batch
            else:
                self._waiting.extend(io.StringIO(chunk, newline=""))
                yield from in_batches(self._numbered(rows, width), width)

    def _numbered(self, rows: Iterator[Row], width: int) -> Iterator[tuple[int, Row]]:
        """Yield rows until the waiting lines are used up."""
        while self._waiting:
            self._width = width
            if row := next(rows):
                yield self._number, row

    def _parse_regular(self, chunk: str, width: int) -> Batch | None:
        if self._separator == " " or not self._separator.isascii() or self._dialect.wrapped:
            return None
        data, names, is_quoted = chunk.encode(), [str(i) for i in range(width)], '"' in chunk
        if is_quoted and not pc.match_substring_regex(pa.scalar(data), self._regular).as_py():
            return None
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(
                    delimiter=self._separator,
                    quote_char='"' if is_quoted else False,
                    newlines_in_values=is_quoted,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:  # a row of another width
            return None
        columns = table.combine_chunks().to_batches()[0].columns
        if is_quoted and any(self._may_hold_rows(values, width) for values in columns):
            return None
        return Batch(np.arange(len(table)) + self._number + 1, np.full(len(table), width), columns)

    def _may_hold_rows(self, values: pa.Array, width: int) -> bool:
        data = cells.raw(values)[0].tobytes()
        if self._dialect.multiline or not (b"\n" in data or b"\r" in data):
            return False
        broken = values.filter(pc.match_substring_regex(values, "[\r\n]"))
        most = pc.max(pc.count_substring(broken, self._separator)).as_py()
        return self._dialect.multiline is False or most >= width - 1
