"""Finds in an OpenDocument workbook what Calamine doesn't tell."""

import itertools
import re
import zipfile
from collections import defaultdict
from xml.etree.ElementTree import Element, iterparse

from ingest import formats
from ingest.sheet import MAX_COLUMNS
from ingest.xlsx import Quirks

_OFFICE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "text")
)
_VALUES = {f"{_OFFICE}{kind}value" for kind in ("", "string-", "date-", "time-", "boolean-")}
_LONG_DURATION = re.compile(r"PT(2[4-9]|[3-9]\d|[1-9]\d\d+)H(\d\d)M(\d\d)S")  # Calamine leaves it in ISO 8601


def inspect(archive: zipfile.ZipFile) -> dict[str, Quirks]:
    """Return the quirks of each sheet, by its name."""
    sheets: dict[str, Quirks] = defaultdict(Quirks)
    quirks, row, column = Quirks(), 0, 0
    with archive.open("content.xml") as file:
        for _, element in iterparse(file):
            is_hidden = element.get(f"{_TABLE}visibility", "visible") != "visible"
            if element.tag == f"{_TABLE}table-column":
                start, column = column, column + _count(element, "columns-repeated")
                quirks.hidden_columns += range(start, min(column, MAX_COLUMNS)) if is_hidden else ()
            elif element.tag == f"{_TABLE}table-row":
                if is_hidden and not quirks.hidden_row and any(map(_is_filled, element)):
                    quirks.hidden_row = row + 1
                start, row = row, row + _count(element, "rows-repeated")
                _inspect_row(element, range(start, row), quirks)
                element.clear()
            elif element.tag == f"{_TABLE}table":
                telling = formats.telling(quirks.formats.values())
                quirks.formats = {cell: code for cell, code in quirks.formats.items() if code in telling}
                sheets[element.get(f"{_TABLE}name", "")] = quirks
                quirks, row, column = Quirks(), 0, 0
    return sheets


def _inspect_row(row: Element, rows: range, quirks: Quirks) -> None:
    end = 0
    for cell in row:
        start, end = end, end + _count(cell, "columns-repeated")
        first = (rows.start, start)
        height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
        if height * width > 1:
            quirks.merges.append((first, (rows.start + height - 1, start + width - 1)))
        shown = "".join(text for line in cell.findall(f"{_TEXT}p") for text in line.itertext())
        if f"{_TABLE}formula" in cell.attrib:
            if not _is_filled(cell):
                quirks.unsaved = quirks.unsaved or first
            elif re.fullmatch(r"#[A-Z/0]+[!?]|#N/A|Err:\d+", shown):  # whose value may be saved as 0
                error = shown if shown.startswith("#") else "#VALUE!"
                quirks.texts |= dict.fromkeys(itertools.product(rows, range(start, end)), error)
        if span := _LONG_DURATION.fullmatch(cell.get(f"{_OFFICE}time-value", "")):
            quirks.texts |= dict.fromkeys(itertools.product(rows, range(start, end)), ":".join(span.groups()))
        if cell.get(f"{_OFFICE}value-type") in ("float", "currency") and (code := _format(cell, shown)):
            quirks.formats |= dict.fromkeys(itertools.product(rows, range(start, end)), code)


def _format(cell: Element, shown: str) -> str:
    """Return the Excel format that shows a number's currency or leading zeros as the cell does."""
    if currency := cell.get(f"{_OFFICE}currency"):
        return f"[${currency}]"
    if re.fullmatch(r"0\d+|\d+(-\d+)+", shown):
        return re.sub(r"\d", "0", shown)
    return re.sub(r"[\d\s,'()+−-]|\.(?=\d)", "", shown)


def _is_filled(cell: Element) -> bool:
    return cell.find(f"{_TEXT}p") is not None or not _VALUES.isdisjoint(cell.attrib)


def _count(element: Element, what: str) -> int:
    count = element.get(f"{_TABLE}number-{what}", "")
    return int(count) if count.isdecimal() else 1
