"""Reads a user's file into Arrow files, one for each table in it.

The input is "upload", and the outputs are numbered. A misread that nobody is told of is the worst
outcome, so what is decided ends in a note, and what can't be decided in a question.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from glovebox import frames
from glovebox.task import Refusal, Task
from ingest import columnar, delimited, header, records, text
from ingest.choices import Options, Question
from ingest.notes import Notes, quote
from ingest.sheet import Sheet
from ingest.table import Table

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
    upload = _Upload(task, params["name"], Options(**params["options"]), params["max_tables"])
    try:
        upload.read()
    except Question as question:
        choices = [choice._asdict() for choice in question.choices]
        return {"doubt": f"{upload.place()}{question.doubt}", "choices": choices}
    except Refusal as refusal:
        raise Refusal(f"{upload.place()}{refusal}") from None
    except UnicodeDecodeError:
        raise text.undecodable(upload.path, upload.codec) from None
    except RecursionError:
        raise Refusal("its values are nested too deeply") from None
    except UnicodeError as error:
        raise Refusal(f"it has something that is not text ({error}): check its encoding") from None
    if not upload.tables:
        raise Refusal("it has no rows")
    return {"tables": upload.tables, "notes": upload.file_notes.take()}


class _Upload:
    """A file on its way to tables."""

    def __init__(self, task: Task, name: str, options: Options, max_tables: int) -> None:
        self._task, self._options, self._max_tables = task, options, max_tables
        self._suffix, self._sheet = Path(name).suffix.lower(), ""
        self._notes = Notes()  # of the table that is being read
        self._outputs: list[_Output] = []
        self.path, self.codec = Path(task.input("upload")), ""
        self.file_notes = Notes()
        self.tables: list[dict[str, Any]] = []

    def place(self) -> str:
        """Say which sheet is being read, if it has a name."""
        return f"in sheet {quote(self._sheet)}, " if self._sheet else ""

    def read(self) -> None:
        """Send each table. It stops at one too many, which the server refuses."""
        with self.path.open("rb") as file:
            magic = file.read(16)
        for magics, what in _UNREADABLE.items():
            if magic.startswith(magics):
                raise Refusal(f"it is {what}")
        if magic.startswith((columnar.PARQUET, columnar.ARROW_STREAM)):
            schema, batches = columnar.read(self.path, magic)
            output = self._begin(schema)
            for batch in batches:
                output.write(batch)
            self._finish(1)
            return
        for sheet in self._sheets(magic):
            self._sheet = sheet.name
            self._read_sheet(sheet)
            self._sheet = ""
            if len(self.tables) > self._max_tables:
                return

    def _sheets(self, magic: bytes) -> Iterator[Sheet]:
        if magic.startswith(_WORKBOOKS):
            from ingest import workbook

            return workbook.read(self.path, self._options, self.file_notes, self._notes)
        if self._suffix in _BINARY_NAMES:
            raise Refusal(
                f"it is not a {self._suffix} file: it is damaged, or if it is text, name it .csv or .json"
            )
        self.codec = text.codec_of(self.path, self._options, self.file_notes)
        with self.path.open(encoding=self.codec) as file:
            start = file.read(4096).lstrip("\ufeff \t\n")
        if _MARKUP_START.match(start):
            raise Refusal("it is HTML or XML: open it in a spreadsheet, and save it as Excel or CSV")
        lines = self._suffix in _JSON_LINES_NAMES
        if (
            not self._options.separator
            and start
            and (lines or self._suffix == ".json" or _JSON_START.match(start))
        ):
            return records.read(self.path, self.codec, self._options, self.file_notes, lines=lines)
        return iter([delimited.read(self.path, self.codec, self._options, self._notes)])

    def _read_sheet(self, sheet: Sheet) -> None:
        start: int | None = 0
        part, header_row = 1, self._options.header_row
        while start is not None and len(self.tables) <= self._max_tables:
            found = sheet.header or header.find(sheet, start, header_row, self._notes)
            if found is None:
                return
            table = Table(sheet, found, self._options, self._notes)
            table.write(self._begin)
            if (start := table.body.next_table) is not None:
                self._notes.add(
                    "Another table follows this one, and is a frame of its own", f"from row {start + 1}"
                )
            self._finish(part)
            part, header_row = part + 1, None

    def _begin(self, schema: pa.Schema) -> "_Output":
        self._outputs.append(_Output(self._task, str(len(self._outputs)), schema))
        return self._outputs[-1]

    def _finish(self, part: int) -> None:
        about = {
            "output": len(self._outputs) - 1,
            "sheet": self._sheet,
            "part": part,
            "notes": self._notes.take(),
        }
        self.tables.append(about | self._outputs[-1].close())


class _Output:
    """An Arrow file that is being sent to the server."""

    def __init__(self, task: Task, name: str, schema: pa.Schema) -> None:
        self._schema, self._rows = schema, 0
        self._file = task.output(name)
        self._writer = pa.ipc.new_file(self._file, schema)

    def write(self, columns: Sequence[pa.Array] | pa.RecordBatch) -> None:
        """Add some rows."""
        is_batch = isinstance(columns, pa.RecordBatch)
        batch = columns if is_batch else pa.RecordBatch.from_arrays(columns, schema=self._schema)
        self._writer.write_batch(batch)
        self._rows += len(batch)

    def close(self) -> dict[str, Any]:
        """End the file, and describe it."""
        self._writer.close()
        self._file.close()
        return frames.describe(self._schema.empty_table()) | {"rows": self._rows}
