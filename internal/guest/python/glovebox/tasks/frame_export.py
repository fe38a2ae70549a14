"""Converts a stored frame to the format that a client or a report wants."""

import csv
import io
import json
from typing import Any, BinaryIO

import pyarrow as pa

from glovebox import frames
from glovebox.frames import cells, files
from glovebox.task import Refusal, Task


def run(params: dict[str, Any], task: Task) -> object:
    """Write the input "frame", or max_rows of its rows from offset on, to the output "out"."""
    table = frames.read(task.input("frame"))
    form = params["format"]
    if offset := params.get("offset"):
        table = frames.visible(table).slice(offset)  # the metadata describes rows by their positions
    if params.get("max_rows"):
        table = table.slice(0, params["max_rows"])
    with task.output("out") as out:
        if form == "pickle":
            from glovebox.frames import portable

            portable.dump(table, params.get("description") or "", out)
        elif form == "xlsx":
            from glovebox.frames import xlsx

            xlsx.write(frames.visible(table), out)
        elif form in _WRITERS:
            _WRITERS[form](table, out)
        else:
            raise Refusal(f"unknown format {form!r:.40}: use json, csv, xlsx, arrow or parquet")
    return frames.describe(table)


def _records(table: pa.Table, out: BinaryIO) -> None:
    table = frames.visible(table)
    keys = (json.dumps(name, ensure_ascii=False).replace("%", "%%") for name in table.column_names)
    record = "{" + ",".join(f"{key}:%s" for key in keys) + "}"
    out.write(b"[")
    for number, batch in enumerate(cells.batches(table)):
        rows = zip(*map(cells.as_json, batch.columns), strict=True)
        out.write(b"," * bool(number) + ",".join(record % row for row in rows).encode())
    out.write(b"]")


def _columns(table: pa.Table, out: BinaryIO) -> None:
    out.write(json.dumps(frames.describe(table)).removesuffix("}").encode() + b', "data": [')
    table = frames.visible(table)
    for position in range(table.num_columns):
        out.write(b",[" if position else b"[")
        for number, batch in enumerate(cells.batches(table.select([position]))):
            out.write(b"," * bool(number) + ",".join(cells.as_json(batch.column(0))).encode())
        out.write(b"]")
    out.write(b"]}")


def _csv(table: pa.Table, out: BinaryIO) -> None:
    table = frames.visible(table)
    with io.TextIOWrapper(out, "utf-8", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(table.column_names)
        for batch in cells.batches(table):
            writer.writerows(zip(*map(cells.as_csv, batch.columns), strict=True))


def _parquet(table: pa.Table, out: BinaryIO) -> None:
    import pyarrow.parquet as pq

    try:
        pq.write_table(table, out)
    except pa.ArrowNotImplementedError as error:
        raise Refusal(f"Parquet can't hold this frame ({error}): use the format arrow") from error


_WRITERS = {"json": _records, "columns": _columns, "csv": _csv, "arrow": files.write, "parquet": _parquet}
