"""Reads a user's file into Arrow files, one for each table in it.

The input is "upload", and table N is the output "N". A misread that nobody is told of is the
worst outcome, so each guess ends in a warning, and what can't be guessed in a Refusal.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from glovebox import frames
from glovebox.task import Refusal, Task
from glovebox.tasks.ingest import columnar, delimited, encoding, records
from glovebox.tasks.ingest.options import Options, Warnings, quote
from glovebox.tasks.ingest.sheet import Sheet
from glovebox.tasks.ingest.table import Table

# The content decides the format, as names are often wrong: many an .xls is a text file.
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ARCHIVES = (b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf", b"Rar!\x1a")
_UNREADABLE: dict[tuple[bytes, ...], str] = {
    _ARCHIVES: "compressed: unpack it first",
    (b"SQLite format 3",): "a SQLite database: add it as a datasource",
    (b"%PDF-",): "a PDF, which has no table that can be read: export the data as CSV or Excel",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a"): "a picture, not a table",
}
_BINARY_NAMES = (".parquet", ".arrow", ".feather", ".xlsx", ".xlsm", ".xlsb", ".ods")
_JSON_LINES_NAMES = (".jsonl", ".ndjson")
_JSON_START = re.compile(r'\{\s*["}]|\[\s*([\[{"\]]|[-\d][-+.\deE]*\s*(,|\]\s*$))')
_MARKUP_START = re.compile(r"(?i)<(\?xml|!doctype|html|table|head|meta)\b")


def run(params: dict[str, Any], task: Task) -> object:
    """Convert the upload, given its name and the options."""
    warnings = Warnings()
    tables: list[dict[str, Any]] = []
    path = Path(task.input("upload"))
    try:
        for sheet, (schema, batches) in _tables(path, params["name"], Options(**params["options"]), warnings):
            tables.append({"sheet": sheet, **_write(task, str(len(tables)), schema, batches)})
    except Refusal as refusal:
        raise Refusal(f"in sheet {quote(warnings.sheet)}, {refusal}" if warnings.sheet else refusal) from None
    except RecursionError:
        raise Refusal("its values are nested too deeply") from None
    except UnicodeEncodeError as error:
        raise Refusal(f"{quote(error.object)} has half of a surrogate pair, which is not text") from None
    if not tables:
        raise Refusal("it has no rows")
    return {"tables": tables, "warnings": warnings.texts()}


def _tables(
    path: Path, name: str, options: Options, warnings: Warnings
) -> Iterator[tuple[str, columnar.Batches]]:
    with path.open("rb") as file:
        magic = file.read(16)
    for magics, what in _UNREADABLE.items():
        if magic.startswith(magics):
            raise Refusal(f"it is {what}")
    if magic.startswith((columnar.PARQUET, columnar.ARROW_STREAM)):
        yield "", columnar.read(path, magic)
        return
    suffix = Path(name).suffix.lower()
    if suffix in _BINARY_NAMES and not magic.startswith(_WORKBOOKS):
        raise Refusal(f"it is not a {suffix} file: it is damaged, or if it is text, name it .csv or .json")
    for sheet in _sheets(path, suffix, magic, options, warnings):
        table = Table(sheet, options, warnings)
        yield sheet.name, (table.schema, table.batches())


def _sheets(path: Path, suffix: str, magic: bytes, options: Options, warnings: Warnings) -> Iterator[Sheet]:
    if magic.startswith(_WORKBOOKS):
        from glovebox.tasks.ingest import workbook

        return workbook.read(path, options, warnings)
    codec = encoding.detect(path, options, warnings)
    with path.open(encoding=codec) as file:
        start = file.read(4096).lstrip("\ufeff \t\n")
    if _MARKUP_START.match(start):
        raise Refusal("it is HTML or XML: open it in a spreadsheet, and save it as Excel or CSV")
    lines = suffix in _JSON_LINES_NAMES
    if not options.separator and start and (lines or suffix == ".json" or _JSON_START.match(start)):
        return records.read(path, codec, options, warnings, lines=lines)
    return iter([delimited.read(path, codec, options, warnings)])


def _write(task: Task, output: str, schema: pa.Schema, batches: Iterator[pa.RecordBatch]) -> dict[str, Any]:
    """Send one table, and return its description."""
    rows = 0
    with task.output(output) as file, pa.ipc.new_file(file, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
            rows += len(batch)
    return frames.describe(schema.empty_table()) | {"rows": rows}
