"""A task's Arrow file, which is written whole or not at all."""

from collections.abc import Iterable
from typing import Any, TypedDict

import pyarrow as pa

from glovebox.task import Task


class Outcome(TypedDict, total=False):
    """Names the limit that stopped the work, if one did. The server words the error."""

    exceeded: str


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
        if rows > params.get("max_rows", rows):
            raise LimitError("rows")
        if size > params["max_bytes"]:
            raise LimitError("bytes")
    return pa.Table.from_batches(kept, schema)


def write(table: pa.Table, task: Task) -> Outcome:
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
