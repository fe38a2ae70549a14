"""A task's one file: a result, which is written whole or not at all, or a copy, which is streamed."""

from collections.abc import Iterable, Iterator
from typing import Any, TypedDict

import pyarrow as pa

from glovebox.task import Task

_GROUP_ROWS, _GROUP_BYTES = 1 << 17, 16 << 20


class Outcome(TypedDict, total=False):
    exceeded: str  # the limit that stopped the work; the server words the error
    rows: int  # in a copy


class LimitError(Exception):
    """There are more "rows" or "bytes" than allowed."""

    def outcome(self) -> Outcome:
        return {"exceeded": str(self)}


def collect(schema: pa.Schema, batches: Iterable[pa.RecordBatch], params: dict[str, Any]) -> pa.Table:
    """Gather batches, and stop reading as soon as they pass a limit."""
    kept, rows, size = [], 0, 0
    for batch in batches:
        kept.append(batch)
        rows += batch.num_rows
        size += batch.nbytes
        if rows > params["max_rows"]:
            raise LimitError("rows")
        if size > params["max_bytes"]:
            raise LimitError("bytes")
    return pa.Table.from_batches(kept, schema)


def write_frame(table: pa.Table, task: Task) -> Outcome:
    """Send the table, with a number after each name that repeats an earlier one."""
    taken = {name.lower() for name in table.column_names}
    seen: set[str] = set()
    names = []
    for name in table.column_names:
        unique, number = name, 1
        while name.lower() in seen and unique.lower() in taken:
            number += 1
            unique = f"{name}_{number}"
        seen.add(name.lower())
        taken.add(unique.lower())
        names.append(unique)
    table = table.rename_columns(names)
    with task.output("frame") as out, pa.ipc.new_file(out, table.schema) as writer:
        writer.write_table(table.unify_dictionaries())
    return {}


def write_copy(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], params: dict[str, Any], task: Task, *, parquet: bool
) -> Outcome:
    """Send the batches, compressed. DuckDB can stream Parquet, but only Arrow has every type of a frame."""
    rows = 0
    with task.output("copy") as out:
        if parquet:
            from pyarrow.parquet import ParquetWriter  # slow to import

            writer = ParquetWriter(out, schema, compression="zstd", store_schema=False)
        else:
            options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
            writer = pa.ipc.new_file(out, schema, options=options)
        with writer:
            for group in _groups(batches):
                writer.write_table(pa.Table.from_batches(group))
                rows += sum(map(len, group))
                if out.tell() > params["max_bytes"]:
                    return {"exceeded": "bytes"}
    return {"rows": rows}


def _groups(batches: Iterable[pa.RecordBatch]) -> Iterator[list[pa.RecordBatch]]:
    group, rows, size = [], 0, 0
    for batch in batches:
        group.append(batch)
        rows, size = rows + batch.num_rows, size + batch.nbytes
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
            yield group
            group, rows, size = [], 0, 0
    if group:
        yield group
