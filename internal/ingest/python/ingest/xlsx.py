"""Finds in an .xlsx sheet what Calamine doesn't tell: formats, errors, formulas and what is hidden."""

import html
import posixpath
import re
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from ingest import formats

Cell = tuple[int, int]  # a row and a column, from 0

_BLOCK = 4 << 20
_DENSE = 4_000_000  # cells
_NAME = rb'<c(?=[^>]* r="([A-Z]+)(\d+)")'
_ERROR = re.compile(_NAME + rb'[^>]* t="e"[^>]*(?<!/)>.*?(?:<v>([^<]*)</v>|</c>)', re.DOTALL)
_FORMULA = re.compile(_NAME + rb"([^>]*)>\s*<f\b([^>]*?)(?:/>|>([^<]*)</f>)\s*(?:<v>([^<]*)</v>)?")
_HIDDEN = r'hidden="(?:1|true)"'


@dataclass
class Formula:
    """A formula whose result the file may lack."""

    text: str
    format: str
    is_zero: bool  # as some libraries write in place of a result


@dataclass
class Quirks:
    """What there is to know of a sheet beside its values."""

    texts: dict[Cell, str] = field(default_factory=dict)  # in place of what Calamine gives, as for errors
    formats: dict[Cell, str] = field(default_factory=dict)  # only those that say more than the value
    formulas: dict[Cell, Formula] = field(default_factory=dict)
    has_results: bool = False  # some formula's is saved
    unsaved: Cell | None = None  # the first formula with no result, in a format that can't be calculated
    hidden_row: int = 0  # the first, from 1
    hidden_columns: list[int] = field(default_factory=list)
    merges: list[tuple[Cell, Cell]] = field(default_factory=list)
    is_sparse: bool = False  # its cells are too far apart for Calamine, which makes room for all between


class Book:
    """An open workbook."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._index = self._text("xl/workbook.xml")
        self.is_1904 = bool(re.search(r'date1904="(1|true)"', self._index))
        self.is_uncalculated = bool(re.search(r'fullCalcOnLoad="(1|true)"', self._index))
        styles = self._text("xl/styles.xml")
        codes = formats.BUILT_IN | {
            e.get("numFmtId", ""): e.get("formatCode", "") for e in _elements(styles, "numFmt")
        }
        cell_styles = _elements(styles.partition("<cellXfs")[2].partition("</cellXfs>")[0], "xf")
        self._formats = {
            b"%d" % i: codes.get(style.get("numFmtId", ""), "") for i, style in enumerate(cell_styles)
        }

    def inspect(self, sheet: str) -> Quirks:
        """Return a sheet's quirks."""
        quirks, telling = Quirks(), formats.telling(self._formats.values())
        styles = b"|".join(style for style, code in self._formats.items() if code in telling)
        formatted = re.compile(_NAME + rb'[^>]* s="(%s)"' % styles)
        count, rows, width = 0, 0, 26
        for xml in self._whole_rows(self._part(sheet)):
            if b't="e"' in xml:
                quirks.texts |= {cell_at(c, r): text.decode() for c, r, text in _ERROR.findall(xml) if text}
            if styles:
                quirks.formats |= {
                    cell_at(c, r): self._formats[style] for c, r, style in formatted.findall(xml)
                }
            if b"<f" in xml:
                self._find_formulas(xml, quirks)
            if b"hidden=" in xml:
                _find_hidden(xml.decode(errors="replace"), quirks)
            for span in re.findall(rb'<mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"', xml):
                quirks.merges.append((cell_at(*span[:2]), cell_at(*span[2:])))
            count += xml.count(b"<c ")
            rows = max([rows, *map(int, re.findall(rb' r="(\d+)"', xml[xml.rfind(b"<row ") :][:200]))])
            width = max([width, *(cell_at(c, b"1")[1] for c in set(re.findall(rb' r="([A-Z]{2,3})\d', xml)))])
        quirks.is_sparse = rows * width > max(_DENSE, 30 * count)
        return quirks

    def _find_formulas(self, xml: bytes, quirks: Quirks) -> None:
        for letters, row, attributes, own, text, value in _FORMULA.findall(xml):
            if value not in (b"", b"0") or (
                not value and b't="str"' in attributes and not self.is_uncalculated
            ):
                quirks.has_results = True
                continue
            style = re.search(rb' s="(\d+)"', attributes)
            formula = Formula(
                html.unescape(text.decode()), self._formats.get(style[1], "") if style else "", bool(value)
            )
            spill = re.search(rb'ref="\w+:([A-Z]+)(\d+)"', own) if b't="array"' in own else None
            (top, left), (bottom, right) = (
                cell_at(letters, row),
                cell_at(*(spill.groups() if spill else (letters, row))),
            )
            quirks.formulas |= {
                (r, c): formula for r in range(top, bottom + 1) for c in range(left, right + 1)
            }

    def _text(self, part: str) -> str:
        return (
            _unprefixed(self._archive.read(part)).decode(errors="replace")
            if part in self._archive.NameToInfo
            else ""
        )

    def _part(self, sheet: str) -> str:
        ids = [
            element.get("id") for element in _elements(self._index, "sheet") if element.get("name") == sheet
        ]
        return part_of(self._text("xl/_rels/workbook.xml.rels"), ids)

    def _whole_rows(self, part: str) -> Iterator[bytes]:
        if part not in self._archive.NameToInfo:
            return
        rest = b""
        with self._archive.open(part) as file:
            while block := file.read(_BLOCK):
                rows, end, rest = (rest[-_BLOCK:] + block).rpartition(b"row>")
                yield _unprefixed(rows + end)
        yield _unprefixed(rest)


def _find_hidden(xml: str, quirks: Quirks) -> None:
    if not quirks.hidden_row and (
        row := re.search(rf'<row(?=[^>]* r="(\d+)")[^>]* {_HIDDEN}[^>]*(?<!/)><c', xml)
    ):
        quirks.hidden_row = int(row[1])
    for span in _elements(xml.partition("<sheetData")[0], "col"):
        if span.get("hidden") in ("1", "true"):
            quirks.hidden_columns += range(int(span["min"]) - 1, min(int(span["max"]), 16_384))


def cell_at(letters: bytes, row: bytes) -> Cell:
    """Return the position of a cell such as D2."""
    column = 0
    for letter in letters:
        column = column * 26 + letter - ord("A") + 1
    return int(row) - 1, column - 1


def name_of(cell: Cell) -> str:
    """Return the name of a cell, such as D2."""
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(cell[1] + 1)}{cell[0] + 1}"


def part_of(links: str, ids: Collection[str | None]) -> str:
    """Return the part of the archive that a workbook's links give for one of these ids."""
    for link in _elements(links, "Relationship"):
        if link.get("Id") in ids:
            return posixpath.join("/xl", link.get("Target", "")).lstrip("/")
    return ""


def _unprefixed(xml: bytes) -> bytes:
    """Remove the namespace that Microsoft's own SDK puts on each element."""
    return xml.replace(b"<x:", b"<").replace(b"</x:", b"</")


def _elements(xml: str, tag: str) -> list[dict[str, str]]:
    """Return the attributes of each element, without their namespaces."""
    return [
        {name: html.unescape(value) for name, value in re.findall(r'(\w+)="([^"]*)"', attributes)}
        for attributes in re.findall(rf'<{tag}\b((?:[^>"]|"[^"]*")*)>', xml)
    ]
