"""Makes an Arrow file of the rows that a database server sent, which arrive as CSV."""

import os
from typing import Any

import pyarrow as pa
from pyarrow import csv

from glovebox.sql import fromtext, output
from glovebox.task import Task


def run(params: dict[str, Any], task: Task) -> object:
    fields = params["fields"]
    schema = pa.schema([(str(i), pa.string()) for i in range(len(fields))])
    texts = schema.empty_table()
    if os.path.getsize(task.input("rows")):
        texts = csv.read_csv(
            task.input("rows"),
            csv.ReadOptions(
                column_names=schema.names,
                use_threads=False,
                block_size=max(4 << 20, 2 * params["longest_row"]),
            ),
            csv.ParseOptions(newlines_in_values=True),
            csv.ConvertOptions(
                column_types=schema,
                null_values=["N"],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
    columns = [
        fromtext.convert(column, field["kind"]) for column, field in zip(texts.columns, fields, strict=True)
    ]
    return output.write(pa.table(columns, [field["name"] for field in fields]), task)
