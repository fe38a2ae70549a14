"""Runs the importer as its task, but with no sandbox, and checks what comes out."""

import csv
import io
import json
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import parse_qsl

import ingest
import pyarrow as pa
import pytest

from glovebox.frames import cells
from glovebox.task import Refusal


class Task:
    def __init__(self, path):
        self.path, self.outputs = path, {}

    def input(self, _name):
        return self.path

    def output(self, name):
        self.outputs[name] = pa.BufferOutputStream()
        return self.outputs[name]


@dataclass
class Outcome:
    tables: list = field(default_factory=list)
    described: list = field(default_factory=list)
    notes: list = field(default_factory=list)
    refusal: str = ""
    choices: list = field(default_factory=list)
    outputs: int = 0

    def records(self):
        table = self.tables[0]
        rows = zip(*map(cells.plain, table.columns), strict=True)
        return [dict(zip(table.column_names, row, strict=True)) for row in rows]

    def text(self):
        """Return each frame as CSV, with its columns' types after their names."""
        frames = []
        for table, about in zip(self.tables, self.described, strict=True):
            out = io.StringIO()
            out.write(",".join(f"{column['name']}:{column['type']}" for column in about["columns"]) + "\n")
            csv.writer(out, lineterminator="\n").writerows(
                zip(*map(cells.as_csv, table.columns), strict=True)
            )
            frames.append(out.getvalue())
        return "\n".join(frames)


def upload(content, options="", name="data.csv"):
    typed = ("header_row", "century", "multiline", "dayfirst", "yearfirst", "swapped")
    pairs = parse_qsl(options) if isinstance(options, str) else options.items()
    parsed = {key: json.loads(value) if key in typed else value for key, value in pairs}
    with tempfile.TemporaryDirectory() as directory:
        task = Task(Path(directory, "upload"))
        task.path.write_bytes(content.encode() if isinstance(content, str) else content)
        try:
            result = ingest.run({"name": name, "options": parsed, "max_tables": 100}, task)
        except Refusal as refusal:
            return Outcome(refusal=str(refusal))
    result = json.loads(json.dumps(result))
    if "choices" in result:
        return Outcome(refusal=result["doubt"], choices=result["choices"])
    tables = [
        pa.ipc.open_file(task.outputs[str(t["output"])].getvalue()).read_all() for t in result["tables"]
    ]
    for table, about in zip(tables, result["tables"], strict=True):
        table.validate(full=True)
        assert table.num_rows == about["rows"]
    notes = result["notes"] + [note for table in result["tables"] for note in table["notes"]]
    return Outcome(tables, result["tables"], notes, outputs=len(task.outputs))


@dataclass(frozen=True)
class Case:
    """A file, and what must become of it."""

    file: str | bytes
    want: str = ""  # as Outcome.text has it
    notes: tuple = ()  # a part of each, in order. There may be no other.
    options: str = ""
    name: str = "data.csv"
    refusal: str = ""  # a part of the error
    asks: str = ""  # the choices, such as "dayfirst=true dayfirst=false"

    def given(self, options):
        return replace(self, options=options)

    def check(self):
        got = upload(self.file, self.options, self.name)
        asked = " ".join(f"{choice['option']}={choice['value']}" for choice in got.choices)
        assert asked == self.asks, got.refusal or got.text()
        if self.asks or self.refusal:
            assert got.refusal and self.refusal in got.refusal, got.refusal or got.text()
            return
        assert not got.refusal
        assert got.text() == self.want
        notes = [note["text"] for note in got.notes]
        assert len(notes) == len(self.notes) and all(map(str.__contains__, notes, self.notes)), notes


def reads(file, want, *notes, **rest):
    return Case(file, want, notes, **rest)


def cases(named):
    """Return a test of each case, under its name."""

    @pytest.mark.parametrize("name", named)
    def test(name):
        named[name].check()

    return test
