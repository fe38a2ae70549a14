"""The caller's functions, which code in a sandbox can call."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from . import _json, _schema
from ._io import IO
from ._labels import has_labels


@dataclass(frozen=True)
class Tool:
    """A function under a name or description other than its own.

    With a JSON Schema of your own in `parameters`, checking the arguments is left to the function.
    """

    function: Callable[..., object]
    name: str | None = None
    description: str | None = None
    parameters: Mapping[str, object] | None = None


Tools: TypeAlias = Sequence[Callable[..., object] | Tool]


@dataclass(frozen=True)
class ToolCall:
    """A call that a run is waiting on. The code chose its arguments, so don't trust them."""

    id: str
    name: str
    arguments: dict[str, Any]


class Toolbox:
    """Declares tools to the server, and answers the calls to them."""

    def __init__(self, io: IO, tools: Tools) -> None:
        self._io = io
        self._tools: dict[str, tuple[Tool, _schema.Schema | None]] = {}
        self.declarations: list[dict[str, object]] = []
        for tool in tools:
            self._add(tool if isinstance(tool, Tool) else Tool(tool))

    def _add(self, tool: Tool) -> None:
        if not callable(tool.function):
            raise TypeError(f"a tool must be a function or a Tool, not {type(tool.function).__name__}")
        own = _schema.unbound(tool.function)
        name = tool.name or getattr(own, "__name__", None) or "<lambda>"
        if name == "<lambda>":
            raise TypeError(f"{own!r} has no name: pass glovebox.Tool(function, name=...)")
        if self._io.blocks and inspect.iscoroutinefunction(own):
            raise TypeError(f"the tool {name} is async, so it needs an AsyncClient")
        schema = _schema.describe(tool.function) if tool.parameters is None else None
        self._tools[name] = tool, schema
        description = tool.description or inspect.getdoc(own) or ""
        self.declarations.append(
            {"name": name, "description": description, "parameters": schema or tool.parameters}
        )

    async def answer(self, calls: Sequence[ToolCall]) -> list[dict[str, object]]:
        """Return the results of one round of calls."""
        return await self._io.gather([functools.partial(self._result, call) for call in calls])

    async def _result(self, call: ToolCall) -> dict[str, object]:
        try:
            return result_of(call.id, await self._call(call))
        except Exception as error:
            return result_of(call.id, error)

    async def _call(self, call: ToolCall) -> object:
        if call.name not in self._tools:
            raise LookupError(f"the caller has no tool {call.name}")
        tool, schema = self._tools[call.name]
        if fixed := _schema.bound_names(tool.function).intersection(call.arguments):
            raise TypeError(f"there is no parameter {min(fixed)!r}")
        if schema is not None:
            _schema.check(call.arguments, schema)
        work = functools.partial(tool.function, **call.arguments)
        is_async = inspect.iscoroutinefunction(tool.function)
        return await self._io.resolve(work() if is_async else await self._io.offload(work))


def result_of(call_id: str, value: Any) -> dict[str, object]:
    """Word a value or an exception for the server. A traceback would show the caller's source to the code."""
    if isinstance(value, Exception):
        return {"id": call_id, "error": f"{type(value).__name__}: {value}"}
    if type(value).__name__ in ("DataFrame", "Series"):
        value = _with_labels(value)
    # Encoded now, so that a value with no JSON form fails its own call and not the round.
    return {"id": call_id, "value": json.loads(_json.dumps(value))}


def _with_labels(data: Any) -> object:
    """Return a DataFrame as rows, and a Series as an object by label or, if it has none, a list."""
    if not hasattr(data, "iloc"):  # Polars
        return data.to_dicts() if hasattr(data, "to_dicts") else data.to_list()
    if not any(data.index.names) and not has_labels(data):
        return data.to_dict("records") if data.ndim > 1 else data.tolist()
    if data.ndim == 1 and data.index.is_unique and data.index.nlevels == 1:
        return dict(zip(data.index.astype(str), data.tolist(), strict=True))
    return data.reset_index().to_dict("records")
