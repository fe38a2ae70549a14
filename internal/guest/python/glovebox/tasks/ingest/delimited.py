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
from pathlib import Path
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from glovebox.task import Refusal
from glovebox.tasks.ingest import header, separator, totals
from glovebox.tasks.ingest.cells import tidy_one
from glovebox.tasks.ingest.options import Options, Warnings, quote
from glovebox.tasks.ingest.sheet import Batch, Row, Sheet, check_width, in_batches

_CHUNK = 4 << 20
_MAX_FIELD = 16 << 20
_SNIFFED = 256 << 10
_NO_SEPARATOR = "\x1f"  # for a file of one column
_SEPARATED = re.compile(r"\S([,;|\t:^~#¦]| {2,})\S")


def read(path: Path, codec: str, options: Options, warnings: Warnings) -> Sheet:
    """Return the file's table."""
    csv.field_size_limit(_MAX_FIELD)
    with path.open(encoding=codec, newline="") as file:
        between = options.separator or separator.detect(file.read(_SNIFFED), warnings)
        file.seek(0)
        reader = _Reader(file, between, Warnings())
        sample = list(itertools.islice(reader.rows(), header.sample_size(options)))
    if sample and re.fullmatch(r"sep=.?", "".join(sample[0]).strip()):
        sample[0] = []
    if not any(tidy_one(cell).strip(",;|") for row in sample for cell in row):
        raise Refusal("it has no rows")
    check_width(max(map(len, sample)))
    found = header.find(sample, (), options, warnings)
    if len(found.names) == 1 and _SEPARATED.search(first := "".join(sample[max(found.skip - 1, 0)])):
        warnings.add(
            f"The file was read as one column, {quote(first)}. If it has more, set separator, "
            "or save it as CSV with no quotes around whole lines."
        )

    def batches() -> Iterator[Batch]:
        with path.open(encoding=codec, newline="") as file:
            reader = _Reader(file, between, warnings)
            yield from _watched(reader.batches(found.skip, found.stop, len(found.names)), between, warnings)

    return Sheet("", found.names, batches, separator=between or ",")


def _watched(batches: Iterator[Batch], between: str, warnings: Warnings) -> Iterator[Batch]:
    """Warn if two stray quotes have paired up, and made one field of the rows between them."""
    fewest = 2 if between == "," else 1  # an address has a line break and a comma
    searching = bool(between)
    for batch in batches:
        for values in batch.columns:
            if searching and b"\n" in (values.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
                breaks = pc.count_substring(values, "\n").fill_null(0).to_numpy()
                separators = pc.count_substring(values, between).fill_null(0).to_numpy()
                whole = (breaks >= fewest) & (separators == breaks * (len(batch.columns) - 1))
                if whole.any():
                    searching, index = False, int(whole.argmax())
                    warnings.add(
                        f"Row {batch.numbers[index]} has a quoted field that looks like several rows "
                        f"({quote(values[index].as_py())}). If its quotes are part of the text, rows were "
                        "lost: save the file with quotes around such values."
                    )
        yield batch


class _Reader:
    """One pass over a file."""

    def __init__(self, file: TextIO, between: str, warnings: Warnings) -> None:
        self._file, self._warnings = file, warnings
        self._separator = between or _NO_SEPARATOR
        self._waiting: deque[str] = deque()  # lines taken from the file and not yet parsed
        self._number = 0  # of the last row that was read
        self._warned = False

        stop = f"\\x{ord(self._separator):02x}"
        field = rf'(?:"(?:[^"]|"")*"|(?: *[^" \r\n{stop}][^\r\n{stop}]*| *))'
        self._regular = rf"^(?:{field}[{stop}\r\n])*{field}$"
        self._loose_field = rf' *"((?:\\"|""|[^"])*)" *(?={stop}|$)|([^{stop}]*)'

    def rows(self) -> Iterator[Row]:
        """Yield rows one by one, reading no further than each needs."""
        record: list[str] = []

        def lines() -> Iterator[str]:
            while line := self._waiting.popleft() if self._waiting else self._file.readline():
                record.append(line)
                yield line

        while True:
            parser = csv.reader(lines(), delimiter=self._separator, skipinitialspace=True, strict=True)
            try:
                for row in parser:
                    self._number += 1
                    record.clear()
                    yield [] if separator.is_rule(row) else row
            except csv.Error:
                self._number += 1
                self._waiting.extendleft(reversed(record[1:]))
                yield self._split_loosely(record[0].rstrip("\r\n"))
                record.clear()
            else:
                return

    def _split_loosely(self, line: str) -> Row:
        """Split a line whose quotes break the rules, so that they can't swallow later rows."""
        row, position, field = [], 0, re.compile(self._loose_field)
        while position <= len(line) and (match := field.match(line, position)):
            quoted, bare = match.groups()
            row.append(bare if quoted is None else re.sub(r'[\\"]"', '"', quoted))
            position = match.end() + 1
            if quoted is None and bare.lstrip().startswith('"') and not self._warned:
                self._warned = True
                self._warnings.add(
                    f"Row {self._number} has a quote that doesn't enclose its field "
                    f"({quote(bare)}). Such quotes were kept as text."
                )
        return row

    def batches(self, skip: int, stop: int | None, width: int) -> Iterator[Batch]:
        """Yield the rows after the first skip, up to stop or the end."""
        rows = self.rows()
        deque(itertools.islice(rows, skip), maxlen=0)
        if stop is not None:
            fitted = (self._fit(row, width) for row in itertools.islice(rows, stop - skip))
            yield from in_batches(skip + 1, fitted, width)
            return
        while chunk := "".join(self._waiting) + self._file.read(_CHUNK) + self._file.readline():
            self._waiting.clear()
            if (batch := self._parse_regular(chunk, width)) is not None:
                self._number += len(batch)
                yield batch
            else:
                self._waiting.extend(io.StringIO(chunk, newline=""))
                yield from in_batches(self._number + 1, self._fitted(rows, width), width)

    def _parse_regular(self, chunk: str, width: int) -> Batch | None:
        if self._separator == " " or not self._separator.isascii():
            return None
        if '"' in chunk and not pc.match_substring_regex(chunk, self._regular).as_py():
            return None
        data, names = chunk.encode(), [str(i) for i in range(width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(
                    delimiter=self._separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:  # a row of another width
            return None
        numbers = np.arange(len(table)) + self._number + 1
        return Batch(numbers, [column.combine_chunks() for column in table.columns])

    def _fitted(self, rows: Iterator[Row], width: int) -> Iterator[list[str | None]]:
        """Yield rows of one width until the waiting lines are used up."""
        set_apart = False
        while self._waiting:
            row = next(rows)
            if set_apart and row and len(row) != width and totals.begins_note(row[0]):
                row = [f"{self._separator} ".join(row)]  # prose, which nobody quotes
            else:
                set_apart = not any(row) or (set_apart and len(row) == 1)
            yield self._fit(row, width)

    def _fit(self, row: Row, width: int) -> list[str | None]:
        if len(row) > width and any(map(str.strip, row[width:])):
            raise Refusal(
                f"row {self._number} has {len(row)} fields, but the header has {width} "
                f"({quote(self._separator.join(row))}): put quotes around values that hold "
                "the separator, or set separator or header_row"
            )
        return [*row[:width], *[None] * (width - len(row))]
