"""Makes a frame of the records that JavaScript or Pyodide saved."""

import json
from typing import Any

import pandas as pd
import pyarrow as pa

from glovebox import frames
from glovebox.task import Refusal, Task


def run(_params: dict[str, Any], task: Task) -> object:
    """Convert the input "rows" to the output "frame"."""
    try:
        with open(task.input("rows"), "rb") as file:
            rows = json.load(file)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"the rows are not valid JSON: {error}") from error
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise Refusal("a frame is a list of row objects, such as [{month: '2024-01', sales: 12}]")
    names = dict.fromkeys(name for row in rows for name in row)
    try:
        table = frames.to_table(
            pd.DataFrame({name: _column([row.get(name) for row in rows]) for name in names})
        )
    except TypeError as error:
        raise Refusal(str(error)) from error
    # Int64 and boolean only carried the gaps here. Without pandas' metadata, they load as a file's do.
    table = (
        table.replace_schema_metadata({"glovebox": table.schema.metadata[b"glovebox"]}) if names else table
    )
    with task.output("frame") as out:
        out.write(frames.serialize(table))
    return frames.describe(table)


def _column(values: list[Any]) -> pd.Series:
    """Return the values with the dtype that holds them exactly."""
    kinds = set(map(type, values))
    gaps = type(None) in kinds
    kinds.discard(type(None))
    try:
        if kinds == {int}:
            return pd.Series(values, dtype="Int64" if gaps else "int64")
        if kinds == {bool}:
            return pd.Series(values, dtype="boolean" if gaps else "bool")
        if kinds == {str}:
            return pd.Series(values, dtype="str")
        if kinds and kinds <= {int, float}:
            return pa.array(values, pa.float64()).to_pandas()
    except (OverflowError, TypeError, ValueError):
        pass  # an integer too large for the dtype
    return pd.Series(values, dtype=object)
