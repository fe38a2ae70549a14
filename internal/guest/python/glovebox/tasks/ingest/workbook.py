"""Reads Excel and OpenDocument workbooks, one sheet at a time."""

import datetime as dt
import itertools
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import python_calamine as calamine

from glovebox.task import Refusal
from glovebox.tasks.ingest import header, xlsx
from glovebox.tasks.ingest.cells import kind, tidy_one
from glovebox.tasks.ingest.options import Options, Warnings, quote
from glovebox.tasks.ingest.profile import is_named_code
from glovebox.tasks.ingest.sheet import NATIVE, Batch, Row, Sheet, choose, in_batches

_EXACT_INTEGERS = 2**53
_COUNTER_NAME = re.compile(r"(?i)year|quarter|month|week|jahr|année|año|n[or]\.?|#|年[份度]?|月份?|序号")


def read(path: Path, options: Options, warnings: Warnings) -> Iterator[Sheet]:
    """Yield the chosen sheet, or else each one that is visible and not empty."""
    try:
        with path.open("rb") as file:  # by path, calamine would go by the extension
            book = calamine.CalamineWorkbook.from_filelike(file)
        names = _chosen(book, options.sheet, warnings)
        for name in names:
            warnings.sheet = name if len(names) > 1 else ""
            grid = _Grid(book.get_sheet_by_name(name), xlsx.inspect(path, name))
            if len(names) > 1 and (remark := grid.lone_cell()):
                warnings.add(f"It was left out, as it has only the cell {quote(remark)}.")
            elif sheet := grid.to_sheet(name, options, warnings):
                yield sheet
    except calamine.PasswordError:
        raise Refusal("the workbook has a password: save a copy without one") from None
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise Refusal(
            f"it is damaged, or not a workbook ({error}); if it is an archive, unpack it first"
        ) from None


def _chosen(book: calamine.CalamineWorkbook, wanted: str, warnings: Warnings) -> list[str]:
    sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
    if wanted:
        return [choose([sheet.name for sheet in sheets], wanted)]
    visible = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
    for sheet in sheets:
        if sheet.name not in visible:
            warnings.add(f"The hidden sheet {quote(sheet.name)} was left out. Set sheet to read it.")
    return visible


class _Grid:
    """A sheet's cells as text, at the positions that Excel shows them in."""

    def __init__(self, source: calamine.CalamineSheet, quirks: xlsx.Quirks) -> None:
        self._source, self._quirks = source, quirks
        self._merges = source.merged_cell_ranges or []
        self._left = source.start[1] if source.start else 0
        self._width = self._left + source.width

    def lone_cell(self) -> str:
        """Return the text of a sheet that is just one cell."""
        if self._source.width * self._source.height != 1:
            return ""
        return "".join(cell for row in self._rows() for cell in row)

    def to_sheet(self, name: str, options: Options, warnings: Warnings) -> Sheet | None:
        """Return the sheet's table, if it has one."""
        if self._quirks.uncalculated:
            warnings.add(
                f"Formulas, the first in cell {self._quirks.uncalculated}, were saved without "
                "their results and read as missing. Open and save the file in a spreadsheet."
            )
        if self._quirks.hidden_row:
            warnings.add(
                f"Rows that are hidden or filtered out, the first being row {self._quirks.hidden_row}, "
                "were read with the rest."
            )
        first = next((i for i, row in enumerate(self._rows()) if any(map(tidy_one, row))), None)
        if first is None:
            return None
        sample = list(itertools.islice(self._rows(), first + header.sample_size(options)))
        found = header.find(sample, self._merges, options, warnings)

        def batches() -> Iterator[Batch]:
            return in_batches(found.skip + 1, self._body(found, warnings), self._width)

        return Sheet(name, found.names, batches)

    def _rows(self) -> Iterator[Row]:
        if self._source.start is None:
            return
        errors, padded = self._quirks.errors, self._quirks.padded
        for r, values in enumerate(self._source.iter_rows()):
            row = [""] * (self._width - len(values)) + [_text(value) for value in values]
            if errors or padded:
                for c, cell in enumerate(row):
                    if (r, c) in padded and cell.startswith(NATIVE) and cell[1:].isdigit():
                        row[c] = xlsx.padded(cell[1:], padded[r, c])
                    row[c] = errors.get((r, c), row[c])
            yield row

    def _body(self, found: header.Header, warnings: Warnings) -> Iterator[Row]:
        """Yield the rows of data. A label merged down several rows belongs to each."""
        starts = defaultdict(list)
        for (top, left), (bottom, _) in self._merges:
            if found.skip <= top < bottom and left < self._width:
                starts[top].append((left, bottom))
        labels: dict[int, tuple[str, int]] = {}
        warned: set[int] = set()
        for r, row in itertools.islice(enumerate(self._rows()), found.skip, found.stop):
            if any(row):
                for c, (label, bottom) in labels.items():
                    if r <= bottom:
                        row[c] = label
            for c, bottom in starts.get(r, ()):
                if _is_label(row[c], found.names[c]):
                    labels[c] = (row[c], bottom)
                elif c not in warned:
                    warned.add(c)
                    warnings.add(
                        f"Column {quote(found.names[c])} has numbers merged down several rows, first in row "
                        f"{r + 1}. Each is in its top row only, so that a sum counts it once."
                    )
            yield row


def _is_label(cell: str, column: str) -> bool:
    return kind(cell) != "number" or is_named_code(column) or bool(_COUNTER_NAME.fullmatch(column))


def _text(value: object) -> str:
    match value:
        case str():
            return value
        case bool():
            return NATIVE + str(value).lower()
        case float() if value.is_integer() and abs(value) < _EXACT_INTEGERS:
            return NATIVE + str(int(value))
        case int() | float():
            return NATIVE + repr(value)
        case dt.timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            sign = "-" if value.days < 0 else ""
            return f"{sign}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)  # a date or a time, in ISO 8601
