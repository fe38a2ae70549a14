"""A frame as a workbook, in which text stays text: no cell is a formula, and 007 keeps its zeros."""

import datetime as dt
from decimal import Decimal
from typing import Any, BinaryIO

import pyarrow as pa
import xlsxwriter

from glovebox.frames import cells
from glovebox.task import Refusal

_MAX_ROWS, _MAX_COLUMNS, _MAX_TEXT = 1_048_575, 16_384, 32_767
_DIGITS = 15  # that Excel keeps of a number
_FIRST_DAY = dt.date(1900, 3, 1)  # before it, Excel's calendar is wrong or has no dates


def write(table: pa.Table, out: BinaryIO) -> None:
    """Write the table as one sheet. What Excel's numbers and dates can't hold exactly is text."""
    if table.num_rows > _MAX_ROWS or table.num_columns > _MAX_COLUMNS:
        raise Refusal(
            f"a sheet holds at most {_MAX_ROWS} rows of {_MAX_COLUMNS} columns: "
            "take a part with offset and max_rows, or use the format csv"
        )
    # The rows wait in memory either way, as that is where a sandbox's temporary files are.
    book = xlsxwriter.Workbook(out, {"in_memory": True})
    sheet = book.add_worksheet("Data")
    styles = {
        str: book.add_format({"num_format": "@"}),
        dt.date: book.add_format({"num_format": "yyyy-mm-dd"}),
        dt.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }
    writers = {str: sheet.write_string, bool: sheet.write_boolean}
    writers |= dict.fromkeys((dt.date, dt.datetime), sheet.write_datetime)
    heading = book.add_format({"bold": True, "num_format": "@"})
    sheet.freeze_panes(1, 0)
    for c, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        sheet.write_string(0, c, name, heading)
        sheet.set_column(c, c, min(max(len(name) + 2, 19 if pa.types.is_timestamp(column.type) else 11), 50))
        for r, value in enumerate(_values(column), 1):
            if type(value) is str and len(value) > _MAX_TEXT:
                raise Refusal(
                    f"row {r} of {name!r:.80} is longer than a cell's {_MAX_TEXT} characters: use csv"
                )
            if value is not None:
                writers.get(type(value), sheet.write_number)(r, c, value, styles.get(type(value)))
    book.close()


def _values(column: pa.ChunkedArray) -> list[Any]:
    found: list[Any] = cells.as_csv(column)
    if pa.types.is_date(column.type):
        return [_moment(text, dt.date) for text in found]
    if pa.types.is_timestamp(column.type) and not column.type.tz:
        return [_moment(text, dt.datetime) for text in found]
    if pa.types.is_decimal(column.type):
        found = [text and Decimal(text) for text in found]
    return [_number(value) if type(value) in (int, float, Decimal) else value for value in found]


def _moment(text: str | None, kind: type[dt.date]) -> object:
    is_exact = text and text >= _FIRST_DAY.isoformat() and not text.partition(".")[2][3:].strip("0")
    return kind.fromisoformat(text) if text and is_exact else text


def _number(value: float | Decimal) -> object:
    if isinstance(value, float):
        return value if abs(value) < float("inf") else str(value)
    is_exact = abs(value) < 10**_DIGITS and len(Decimal(value).normalize().as_tuple().digits) <= _DIGITS
    return float(value) if is_exact else format(value, "f" if isinstance(value, Decimal) else "d")
