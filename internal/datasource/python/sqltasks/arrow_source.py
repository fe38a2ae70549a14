"""Samples or copies from Arrow files. It runs the server's SQL, never a model's."""

from typing import Any

import duckdb

from glovebox.task import Refusal, Task
from sqltasks import duck, output, samples

_ORDERED = ("integer", "float", "decimal", "date", "datetime", "time")


def run(params: dict[str, Any], task: Task) -> object:
    database = duck.connect(params)
    try:
        for i, name in enumerate(params["tables"]):
            database.from_arrow(duck.read_arrow(task.input(str(i)))).create_view(name)
        if params["action"] == "sample":
            return [_sample(database, selection, params["size"]) for selection in params["selections"]]
        selection = params["selection"]
        batches: Any = database.execute(selection["sql"], selection["arguments"]).to_arrow_reader(
            duck.BATCH_ROWS
        )
        return output.write_copy(batches.schema, batches, params, task, parquet=False)
    except duckdb.Error as error:
        raise Refusal(str(error)) from error


def _sample(database: duck.Database, selection: dict[str, Any], size: dict[str, int]) -> object:
    sql, arguments = selection["sql"], selection["arguments"]
    sample = samples.summarise(database.execute(samples.limited(sql, size), arguments).fetchall(), size)
    if not size["profile"] or not selection["fields"]:
        return sample
    items = []
    for i, field in enumerate(selection["fields"], 1):
        value = f"nullif(#{i}, 'NaN')" if field["kind"] == "float" else f"#{i}"
        ends = f"[min({value})::VARCHAR, max({value})::VARCHAR]" if field["kind"] in _ORDERED else "[]"
        items.append(
            f"{{missing: count(*) - count({value}), range: list_filter({ends}, lambda x: x IS NOT NULL)}}"
        )
    profiles = database.execute(f"SELECT {', '.join(items)} FROM ({sql})", arguments).fetchall()[0]
    return {**sample, "profiles": profiles}
