"""Makes a result or a copy of the rows that a database server sent, which arrive as compressed CSV."""

import functools
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from pyarrow import csv

from glovebox.task import Task
from sqltasks import fromtext, output, results

_BLOCK_BYTES = 8 << 20


def run(params: dict[str, Any], task: Task) -> object:
    fields = params["fields"]
    names = [str(i) for i in range(len(fields))]

    def read(wanted: list[str]) -> Iterator[list[pa.Array]]:
        if not params["bytes"]:
            return
        with pa.input_stream(task.input("rows"), compression="zstd") as stream:
            size = max(_BLOCK_BYTES, 2 * params["longest_row"])
            for batch in csv.open_csv(
                stream,
                csv.ReadOptions(column_names=names, use_threads=False, block_size=size),
                csv.ParseOptions(newlines_in_values=True),
                csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=wanted,
                    null_values=["N"],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            ):
                yield batch.columns

    # What fits in memory is parsed once. Anything larger is read again for each pass.
    kept = list(read(names)) if params["bytes"] <= 8 * _BLOCK_BYTES else None

    def column(i: int) -> Iterator[pa.Array]:
        return (batch[0] for batch in read([names[i]])) if kept is None else (batch[i] for batch in kept)

    conversions = [
        fromtext.choose(fromtext.for_server(field, copy=params["copy"]), functools.partial(column, i))
        for i, field in enumerate(fields)
    ]
    schema, batches = fromtext.convert(read(names) if kept is None else kept, conversions)
    if params["copy"]:
        return output.write_copy(schema, batches, params, task, parquet=True)
    table = pa.Table.from_batches(batches, schema).rename_columns([field["name"] for field in fields])
    return output.write_frame(results.plain(table, params["zone"], lambda: True), task)
