"""Finds in Excel's binary workbooks, .xls and .xlsb, what Calamine doesn't tell.

Both are runs of records, which Microsoft's [MS-XLS] and [MS-XLSB] describe.
"""

import struct
import zipfile
from collections.abc import Iterator
from pathlib import Path

from glovebox.task import Refusal
from ingest import formats
from ingest.sheet import MAX_COLUMNS
from ingest.xlsx import Cell, Quirks, part_of

Records = Iterator[tuple[int, bytes]]

_XLS_FORMULA, _XLS_END, _XLS_CALCULATED_BY = 0x06, 0x0A, 0x1C1
_ROW, _FORMAT, _STYLE, _COLUMNS, _SHEET, _MERGE, _CELL_STYLES = 0, 44, 47, 60, 156, 176, 617
_NUMBERS = (2, 5, 9)  # short, long, and a formula's


def inspect_xls(path: Path, name: str) -> Quirks:
    """Return the quirks of a sheet in an .xls."""
    import xlrd

    try:
        book = xlrd.open_workbook(path, formatting_info=True, on_demand=True, ragged_rows=True)
        sheet = book.sheet_by_name(name)
        quirks = Quirks(unsaved=_unsaved(book.mem, book.base, book._sh_abs_posn[sheet.number]))
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, AssertionError, IndexError, struct.error):
        return Quirks()  # it is stricter than Calamine, which has the values
    codes = [
        book.format_map[xf.format_key].format_str or "" if xf.format_key in book.format_map else ""
        for xf in book.xf_list
    ]
    telling = formats.telling(codes)
    quirks.hidden_row = min((r + 1 for r, row in sheet.rowinfo_map.items() if row.hidden), default=0)
    quirks.hidden_columns = [c for c, column in sheet.colinfo_map.items() if column.hidden]
    for r in range(sheet.nrows) if telling else ():
        own = (codes[sheet.cell_xf_index(r, c)] for c in range(sheet.row_len(r)))
        quirks.formats |= {(r, c): code for c, code in enumerate(own) if code in telling}
    return quirks


def _unsaved(data: bytes, book: int, sheet: int) -> Cell | None:
    """Return a sheet's first formula, if all have the 0 or "" that libraries write in place of a result."""
    if any(kind == _XLS_CALCULATED_BY for kind, _ in _xls_records(data, book)):
        return None
    formulas = [body for kind, body in _xls_records(data, sheet) if kind == _XLS_FORMULA]
    if formulas and all(f[6:14] == bytes(8) or (f[6], f[12:14]) == (3, b"\xff\xff") for f in formulas):
        row, column = struct.unpack_from("<HH", formulas[0])
        return row, column
    return None


def _xls_records(data: bytes, at: int) -> Records:
    kind = None
    while kind != _XLS_END:
        kind, size = struct.unpack_from("<HH", data, at)
        at += 4 + size
        yield kind, data[at - size : at]


def inspect_xlsb(archive: zipfile.ZipFile, name: str) -> Quirks:
    """Return the quirks of a sheet in an .xlsb."""
    quirks, row = Quirks(), 0
    try:
        codes = _xlsb_formats(archive)
        telling = formats.telling(codes.values())
        for kind, body in _xlsb_records(archive, _xlsb_part(archive, name)):
            if kind == _ROW:
                row = int.from_bytes(body[:4], "little")
                quirks.hidden_row = quirks.hidden_row or (row + 1 if body[11] & 0x10 else 0)
            elif kind in _NUMBERS and telling:
                if (code := codes.get(int.from_bytes(body[4:7], "little"), "")) in telling:
                    quirks.formats[row, int.from_bytes(body[:4], "little")] = code
            elif kind == _COLUMNS and body[16] & 1:
                left, right = struct.unpack_from("<II", body)
                quirks.hidden_columns += range(left, min(right + 1, MAX_COLUMNS))
            elif kind == _MERGE:
                top, bottom, left, right = struct.unpack_from("<IIII", body)
                quirks.merges.append(((top, left), (bottom, right)))
    except (IndexError, struct.error):
        raise Refusal("the workbook is damaged: one of its records is cut short") from None
    return quirks


def _xlsb_formats(archive: zipfile.ZipFile) -> dict[int, str]:
    """Return the number format of each style of cell."""
    codes, styles = dict(formats.BUILT_IN), []
    for kind, body in _xlsb_records(archive, "xl/styles.bin"):
        if kind == _FORMAT:
            codes[str(int.from_bytes(body[:2], "little"))] = _string(body, 2)[0]
        elif kind == _STYLE:
            styles.append(str(int.from_bytes(body[2:4], "little")))
        elif kind == _CELL_STYLES:
            styles.clear()  # those before it are named styles
    return {i: codes.get(style, "") for i, style in enumerate(styles)}


def _xlsb_part(archive: zipfile.ZipFile, name: str) -> str:
    sheets = [body for kind, body in _xlsb_records(archive, "xl/workbook.bin") if kind == _SHEET]
    ids = [link for body in sheets for link, end in [_string(body, 8)] if _string(body, end)[0] == name]
    return part_of(archive.read("xl/_rels/workbook.bin.rels").decode(errors="replace"), ids)


def _xlsb_records(archive: zipfile.ZipFile, part: str) -> Records:
    data, at = archive.read(part) if part in archive.NameToInfo else b"", 0
    while at < len(data):
        kind, at = _varint(data, at)
        size, at = _varint(data, at)
        yield kind, data[at : at + size]
        at += size


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for i in range(4):
        value |= (data[at + i] & 0x7F) << 7 * i
        if data[at + i] < 0x80:
            break
    return value, at + i + 1


def _string(body: bytes, at: int) -> tuple[str, int]:
    end = at + 4 + 2 * int.from_bytes(body[at : at + 4], "little")
    return body[at + 4 : end].decode("utf-16-le", "replace"), end
