"""Samples or copies from Arrow files. It runs the server's SQL, never a model's."""

from typing import Any

import duckdb

from glovebox.sql import duck, output, samples
from glovebox.task import Refusal, Task


def run(params: dict[str, Any], task: Task) -> object:
    database = duck.connect(params["memory_mb"])

    def select(number: int, selection: dict[str, Any], sql: str) -> duckdb.DuckDBPyConnection:
        duck.add_table(database, selection["table"], task.input(str(number)))
        return database.execute(sql, selection["arguments"])

    try:
        if params["action"] == "sample":
            size = params["size"]
            return [
                samples.summarise(
                    select(i, selection, samples.limited(selection["sql"], size)).fetchall(), size
                )
                for i, selection in enumerate(params["selections"])
            ]
        batches: Any = select(0, params["selection"], params["selection"]["sql"]).to_arrow_reader(
            duck.BATCH_ROWS
        )
        return output.write(output.collect(batches.schema, batches, params), task)
    except output.LimitError as error:
        return error.outcome()
    except duckdb.Error as error:
        raise Refusal(str(error)) from error
