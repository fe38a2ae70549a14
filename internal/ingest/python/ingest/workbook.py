"""Reads Excel and OpenDocument workbooks, one sheet at a time."""

import datetime as dt
import functools
import itertools
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import python_calamine as calamine

from glovebox.task import Refusal
from ingest import biff, cells, formats, ods, words, xlsx
from ingest.choices import Options
from ingest.notes import Notes, quote
from ingest.sheet import NATIVE, Batch, Header, Row, Sheet, find_sheet, in_batches

_EXACT_INTEGERS = 2**53

Values = Callable[[], Iterable[Sequence[object]]]


def read(path: Path, options: Options, file_notes: Notes, notes: Notes) -> Iterator[Sheet]:
    """Yield the chosen sheet, or else each one that is visible and not empty."""
    try:
        workbook = _Workbook(path)
        names = workbook.chosen(options.sheet, file_notes)
        for name in names:
            grid = workbook.grid(name, notes)
            filled = list(itertools.islice((cell for row in grid.rows() for cell in row if cell), 2))
            if len(filled) == 1 and len(names) > 1:
                file_notes.add("Sheets of just one cell were left out", f"such as {quote(name)}")
                notes.take()
            elif filled:
                yield Sheet(
                    name, grid.rows, grid.batches, None, grid.quirks.merges, grid.quirks.hidden_columns
                )
    except calamine.PasswordError:
        raise Refusal("the workbook has a password: save a copy without one") from None
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, ParseError) as error:
        raise Refusal(
            f"it can't be read as a workbook ({error}): it may be damaged, or an archive to unpack"
        ) from None


class _Workbook:
    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as file:  # by path, Calamine would go by the extension
            self._book = calamine.CalamineWorkbook.from_filelike(file)
            file.seek(0)
            # An .xls can hold a zip file, such as its theme, so only the first bytes tell.
            archive = zipfile.ZipFile(path) if file.read(2) == b"PK" else None
        self._xlsx: xlsx.Book | None = None
        self._inspect: Callable[[str], xlsx.Quirks]
        if archive is None:
            self._inspect = functools.partial(biff.inspect_xls, path)
        elif "content.xml" in archive.NameToInfo:
            self._inspect = ods.inspect(archive).__getitem__
        elif "xl/workbook.bin" in archive.NameToInfo:
            self._inspect = functools.partial(biff.inspect_xlsb, archive)
        else:
            self._xlsx = xlsx.Book(archive)
            self._inspect = self._xlsx.inspect

    def chosen(self, wanted: str, notes: Notes) -> list[str]:
        """Return the names of the sheets to read."""
        sheets = [s for s in self._book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        if wanted:
            return [find_sheet([sheet.name for sheet in sheets], wanted)]
        visible = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
        if hidden := [quote(sheet.name) for sheet in sheets if sheet.name not in visible]:
            notes.add("Hidden sheets were left out", ", ".join(hidden[:8]), advice="Set sheet to read one.")
        return visible

    def grid(self, name: str, notes: Notes) -> "_Grid":
        """Return a sheet's cells."""
        quirks = self._inspect(name)
        if quirks.unsaved:
            raise Refusal(
                f"in sheet {quote(name)}, cell {xlsx.name_of(quirks.unsaved)} has a formula with no saved "
                "result: open the file in a spreadsheet and save it"
            )
        if quirks.hidden_row:
            notes.add(
                "Rows that are hidden or filtered out were read like the rest",
                f"first row {quirks.hidden_row}",
            )
        results = self._calculate(name, quirks)
        if results:
            notes.add("Formulas were saved without their results, and have been calculated")
        if quirks.is_sparse:
            return _Grid(functools.partial(self._sparse_values, name), quirks, results, notes)
        source = self._book.get_sheet_by_name(name)
        quirks.merges = source.merged_cell_ranges or quirks.merges
        width = source.start[1] + source.width if source.start else 0

        def values() -> Iterator[list[object]]:
            for row in source.iter_rows() if width else ():
                yield [""] * (width - len(row)) + list(row)

        return _Grid(values, quirks, results, notes)

    def _calculate(self, name: str, quirks: xlsx.Quirks) -> dict[xlsx.Cell, object]:
        if not self._xlsx or not quirks.formulas:
            return {}
        # A zero is a result, unless the file asks to be calculated, or has no other.
        is_sure = self._xlsx.is_uncalculated or not all(
            formula.is_zero for formula in quirks.formulas.values()
        )
        if not is_sure and quirks.has_results:
            return {}
        try:
            return dict(self._calculator.results(name, quirks.formulas, is_1904=self._xlsx.is_1904))
        except Refusal as refusal:
            if is_sure:
                raise Refusal(f"in sheet {quote(name)}, {refusal}") from None
            return {}

    @functools.cached_property
    def _calculator(self) -> Any:
        from ingest import formulas

        return formulas.Calculator(self._path)

    def _sparse_values(self, name: str) -> Iterator[Sequence[object]]:
        import openpyxl

        with self._path.open("rb") as file:
            sheet = openpyxl.load_workbook(file, read_only=True, data_only=True)[name]
            sheet.reset_dimensions()  # or each row would be as long as the longest
            yield from sheet.iter_rows(values_only=True)


class _Grid:
    """A sheet's cells as text, at the positions that Excel shows them in."""

    def __init__(
        self, values: Values, quirks: xlsx.Quirks, results: dict[xlsx.Cell, object], notes: Notes
    ) -> None:
        self._values, self.quirks, self._notes = values, quirks, notes
        self._replaced: defaultdict[int, dict[int, object]] = defaultdict(dict)
        for (r, c), value in (quirks.texts | results).items():
            self._replaced[r][c] = value
        self._formats: defaultdict[int, dict[int, str]] = defaultdict(dict)
        if quirks.formats:
            numeric = [
                (r, c)
                for r, row in enumerate(self.rows())
                for c, cell in enumerate(row)
                if cell.startswith(NATIVE)
            ]
            for (r, c), code in formats.shown(quirks.formats, quirks.formats.keys() & numeric).items():
                self._formats[r][c] = code

    def rows(self) -> Iterator[Row]:
        """Yield each row."""
        last = max(self._replaced, default=-1)
        for r, values in enumerate(itertools.chain(self._values(), itertools.repeat(None))):
            if values is None and r > last:
                return
            row = [value if type(value) is str else _text(value) for value in values or ()]
            for c, value in self._replaced.get(r, {}).items():
                row += [""] * (c + 1 - len(row))
                row[c] = _text(value)
            for c, code in self._formats.get(r, {}).items():
                if c < len(row) and row[c].startswith(NATIVE):
                    row[c] = formats.apply(row[c][1:], code) or row[c]
            yield row

    def batches(self, header: Header) -> Iterator[Batch]:
        """Yield the rows below a header."""
        return in_batches(self._body(header), len(header.names))

    def _body(self, header: Header) -> Iterator[tuple[int, Row]]:
        """Yield the rows of data. A label merged down several rows belongs to each."""
        starts = defaultdict(list)
        for (top, left), (bottom, _) in self.quirks.merges:
            if header.skip <= top < bottom and left < len(header.names):
                starts[top].append((left, bottom))
        labels: dict[int, tuple[str, int]] = {}
        for r, row in itertools.islice(enumerate(self.rows()), header.skip, None):
            if not any(row):
                continue
            row += [""] * (len(header.names) - len(row))
            for c, (label, bottom) in labels.items():
                if r <= bottom:
                    row[c] = label
            for c, bottom in starts.get(r, ()):
                name = header.names[c]
                if cells.kind(row[c]) != "number" or words.names_code(name) or words.names_counter(name):
                    labels[c] = (row[c], bottom)
                else:
                    fact = "has numbers merged down several rows, each kept in its top row only"
                    self._notes.add(fact, f"first in row {r + 1}", column=name or f"column_{c + 1}")
            yield r + 1, row


def _text(value: object) -> str:
    match value:
        case float():
            return NATIVE + (
                str(int(value)) if value.is_integer() and abs(value) < _EXACT_INTEGERS else repr(value)
            )
        case int():
            return NATIVE + str(value).lower()
        case None:
            return ""
        case dt.timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)  # text, or a date or a time in ISO 8601
