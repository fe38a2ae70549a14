"""Call every method of the client, with and without its options, and print the fields of its types."""

import contextlib
import dataclasses
import inspect
import json
import sys
import typing
from pathlib import Path

import pyarrow as pa

import glovebox

# Any other argument is "x".
VALUES = {
    "after": glovebox.Conversation([{"role": "user", "content": "x"}]),
    "tools": [json.loads],
    "table": pa.table({"x": [1]}),
    **{name: {"x": "x"} for name in ["frames", "files", "variables", "results"]},
    **dict.fromkeys(["timeout", "idle_timeout", "wait"], 1),
}


def option_names(method, parameter):
    if parameter.kind is not parameter.VAR_KEYWORD:
        return [parameter.name]
    [options] = typing.get_args(eval(parameter.annotation, inspect.unwrap(method).__globals__))
    return options.__annotations__


def visit(method):
    parameters = inspect.signature(method).parameters.values()
    required = [p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    for names in required, [name for p in parameters for name in option_names(method, p)]:
        with contextlib.suppress(glovebox.APIError):
            method(**{name: VALUES.get(name, "x") for name in names})


box = glovebox.Client(sys.argv[1])
time = "2025-01-01T00:00:00Z"
stored = {"id": "x", "url": f"{box.url}/v1/assets/x", "created_at": time, "expires_at": time}
handles = [box, box.attach("x"), box.attach_run("x"), box.attach_workspace("x")]
handles += [box._transport.parse(kind, stored) for kind in (glovebox.Asset, glovebox.Frame, glovebox.Report)]
Path("x").write_text("x")
for handle in handles:
    for name, method in inspect.getmembers(handle, inspect.ismethod):
        if not name.startswith("_"):
            visit(method)

types = [kind for kind in vars(glovebox).values() if dataclasses.is_dataclass(kind)]
shapes = {kind.__name__: [field.name for field in dataclasses.fields(kind)] for kind in types}
shapes["GeneratedReport"] += shapes["Report"]  # it holds them as one
shapes["history"] = ["role", "content", "state"]  # it is sent back as it came
print(json.dumps(list(shapes.values())))
