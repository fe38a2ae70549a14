"""Finds the cells of an .xlsx sheet whose stored value is not what Excel shows.

Calamine gives an error or an uncalculated formula as an empty cell, and a
postcode in the format 00000 as a number without its zeros.
"""

import html
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

_BLOCK = 4 << 20
_ERROR = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>]*>.*?<v>([^<]*)</v>', re.DOTALL)
_HIDDEN_ROW = re.compile(rb'<row r="(\d+)"[^>]* hidden="(?:1|true)"[^>]*(?<!/)><c')
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


@dataclass
class Quirks:
    """Cells are keyed by row and column, from 0."""

    errors: dict[tuple[int, int], str] = field(default_factory=dict)
    padded: dict[tuple[int, int], str] = field(default_factory=dict)  # to a mask such as 00000-0000
    hidden_row: int = 0  # the first, from 1
    uncalculated: str = ""  # the first formula that has no value, such as "D2"


def inspect(path: Path, sheet: str) -> Quirks:
    """Return a sheet's quirks. A workbook in another format has none that can be told."""
    quirks = Quirks()
    if not zipfile.is_zipfile(path):
        return quirks
    with zipfile.ZipFile(path) as archive:
        part = _part(archive, sheet)
        if part not in archive.namelist():
            return quirks
        masks = _padding_styles(archive)
        masked = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]* s="(%s)"' % b"|".join(masks))
        for xml in _whole_rows(archive, part):
            if b't="e"' in xml:
                for letters, row, text in _ERROR.findall(xml):
                    quirks.errors[_cell(letters, row)] = text.decode(errors="replace")
            if masks:
                for letters, row, style in masked.findall(xml):
                    quirks.padded[_cell(letters, row)] = masks[style]
            if not quirks.hidden_row and b" hidden=" in xml and (hidden := _HIDDEN_ROW.search(xml)):
                quirks.hidden_row = int(hidden[1])
            quirks.uncalculated = quirks.uncalculated or _first_uncalculated(xml)
    return quirks


def _first_uncalculated(xml: bytes) -> str:
    for match in _UNCALCULATED.finditer(xml):
        start = xml[xml.rfind(b"<c ", 0, match.start()) : match.start()].partition(b">")[0]
        if b't="str"' not in start and (name := re.search(rb'r="(\w+)"', start)):
            return name[1].decode()
    return ""


def _cell(letters: bytes, row: bytes) -> tuple[int, int]:
    column = 0
    for letter in letters:
        column = column * 26 + letter - ord("A") + 1
    return int(row) - 1, column - 1


def _text(archive: zipfile.ZipFile, part: str) -> str:
    return archive.read(part).decode(errors="replace") if part in archive.namelist() else ""


def _elements(xml: str, tag: str) -> list[dict[str, str]]:
    """Return the attributes of each element, without their namespaces."""
    return [
        {name: html.unescape(value) for name, value in re.findall(r'(\w+)="([^"]*)"', attributes)}
        for attributes in re.findall(rf'<{tag}\b((?:[^>"]|"[^"]*")*)>', xml)
    ]


def _part(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = _elements(_text(archive, "xl/workbook.xml"), "sheet")
    ids = [element.get("id") for element in sheets if element.get("name") == sheet]
    for link in _elements(_text(archive, "xl/_rels/workbook.xml.rels"), "Relationship"):
        if link.get("Id") in ids:
            return posixpath.join("/xl", link.get("Target", "")).lstrip("/")
    return ""


def _padding_styles(archive: zipfile.ZipFile) -> dict[bytes, str]:
    """Return the mask of each style that shows a number as a code."""
    styles = _text(archive, "xl/styles.xml")
    masks = {
        element.get("numFmtId"): mask
        for element in _elements(styles, "numFmt")
        if (mask := _mask(element.get("formatCode", "")))
    }
    cell_styles = _elements(styles.partition("<cellXfs")[2].partition("</cellXfs>")[0], "xf")
    return {
        b"%d" % index: masks[style.get("numFmtId")]
        for index, style in enumerate(cell_styles)
        if style.get("numFmtId") in masks
    }


def _mask(code: str) -> str:
    """Return a number format without its escapes, if it is only zeros, dashes and a prefix."""
    first = code.partition(";")[0]
    if re.fullmatch(r'("[A-Z]+-?")?0(0|(\\?-|"-")0)+(_.)?', first):
        return re.sub(r'["\\]|_.', "", first)
    return ""


def padded(digits: str, mask: str) -> str:
    """Return a whole number as a mask shows it."""
    places = mask.count("0")
    digits = digits.zfill(places)
    extra = len(digits) - places + 1  # the first place takes any digits too many
    return mask.replace("0", "{}").format(digits[:extra], *digits[extra:])


def _whole_rows(archive: zipfile.ZipFile, part: str) -> Iterator[bytes]:
    rest = b""
    with archive.open(part) as file:
        while block := file.read(_BLOCK):
            rows, _, rest = (rest + block).rpartition(b"</row>")
            rest = rest[-_BLOCK:]
            yield rows
