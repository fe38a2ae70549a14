"""Running code: its options, its output as it happens, its calls to tools, and runs in the background."""

from __future__ import annotations

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import Any, Literal, TypedDict

from typing_extensions import Unpack

from ._assets import Asset
from ._errors import APIError, GloveboxError
from ._execution import Execution
from ._frames import Frames, Uploads
from ._modes import M, Remote, operation
from ._tools import Toolbox, ToolCall, Tools, result_of
from ._transport import Transport, milliseconds, query, segment


class _Language(TypedDict, total=False):
    language: str


class SandboxOptions(_Language, total=False):
    """What a run's or a session's sandbox is like."""

    policy: Literal["standard", "strict"]
    memory_mb: int
    allowed_imports: Sequence[str]
    install: Sequence[str]


class Inputs(_Language, total=False):
    """What one run is given. `timeout` is in seconds."""

    mode: Literal["cell", "function"]
    arguments: Mapping[str, object]
    variables: Mapping[str, object]
    frames: Frames
    files: Mapping[str, bytes | str | Asset[Any]]
    stdin: str
    env: Mapping[str, str]
    tools: Tools
    timeout: float
    inline: bool


class Callbacks(TypedDict, total=False):
    """Who is given output as it happens. In an AsyncClient they may be async."""

    on_stdout: Callable[[str], object]
    on_stderr: Callable[[str], object]
    on_image: Callable[[Asset[Any]], object]
    on_display: Callable[[dict[str, Any]], object]


class StartOptions(SandboxOptions, Inputs, total=False):
    """The options of a background run in a new sandbox."""


class RunOptions(StartOptions, Callbacks, total=False):
    """The options of a run in a new sandbox."""


class SessionStartOptions(Inputs, total=False):
    """The options of a background run in a session."""

    atomic: bool


class SessionRunOptions(SessionStartOptions, Callbacks, total=False):
    """The options of a run in a session."""


@dataclass(frozen=True)
class PendingRun:
    """A run that has not ended. One that is waiting needs the results of `calls` by `expires_at`."""

    run_id: str
    status: Literal["running", "waiting"]
    calls: list[ToolCall]
    expires_at: datetime | None


class Run(Remote[M]):
    """A run that goes on without its client. Any process can `attach_run` to its id."""

    def __init__(self, transport: Transport, run_id: str) -> None:
        self.id = run_id
        self._transport = transport
        self._path = f"/v1/runs/{segment(run_id)}"
        self._tools: Tools | None = None
        self._uploads = Uploads(transport)

    def __repr__(self) -> str:
        return f"Run({self.id!r})"

    @operation
    async def poll(self, wait: float = 0) -> Execution[M] | PendingRun:
        """Say how it stands, after waiting up to `wait` seconds while it is running."""
        return await self._progress(await self._transport.call("GET", self._path + _waiting(wait)))

    @operation
    async def answer(self, results: Mapping[str, object], wait: float = 0) -> Execution[M] | PendingRun:
        """Give each waiting call, by its id, a value or an exception. Then do as `poll` does."""
        fields = {"results": [result_of(call_id, value) for call_id, value in results.items()]}
        return await self._progress(await self._transport.call("POST", self._results(wait), fields))

    @operation
    async def wait(self, *, tools: Tools | None = None, **callbacks: Unpack[Callbacks]) -> Execution[M]:
        """Follow it from its first output to its end, and answer its calls. Leaving doesn't stop it.

        `tools` defaults to those that it was started with here. With `tools=[]`, another process answers.
        """
        tools = self._tools if tools is None else tools
        toolbox, output = Toolbox(self._transport.io, tools or ()), _Output(self._transport, callbacks)

        async def handle(event: str, data: Any) -> None:
            if event != "waiting":
                await output.deliver(event, data)
            elif tools is None:
                raise GloveboxError(f"the run calls {data['calls'][0]['name']}: pass it in tools")
            elif tools:
                results = await toolbox.answer(self._transport.parse(PendingRun, data).calls)
                try:
                    await self._transport.call("POST", self._results(0), {"results": results})
                except APIError as error:
                    if error.status != HTTPStatus.CONFLICT:  # the stream will say what became of it
                        raise

        reply = await self._transport.stream("GET", self._path, None, ["execution"], handle)
        await self._uploads.discard()
        return self._transport.parse(Execution[M], reply)

    @operation
    async def cancel(self) -> None:
        """Stop it, after which its status is `interrupted`. A run that has ended is forgotten."""
        await self._transport.call("DELETE", self._path)
        await self._uploads.discard()

    def _results(self, wait: float) -> str:
        return f"{self._path}/results{_waiting(wait)}"

    async def _progress(self, reply: Any) -> Execution[M] | PendingRun:
        if reply["status"] in ("running", "waiting"):
            return self._transport.parse(PendingRun, reply)
        await self._uploads.discard()
        return self._transport.parse(Execution[M], reply)


def _waiting(seconds: float) -> str:
    return query(wait_ms=round(seconds * 1000))


class _Output:
    """Sends a run's requests, as streams if anybody is listening."""

    def __init__(self, transport: Transport, callbacks: Mapping[str, Any]) -> None:
        if unknown := callbacks.keys() - Callbacks.__annotations__.keys():
            raise TypeError(f"there is no option {min(unknown)}")
        self._transport = transport
        self._callbacks = callbacks

    async def post(self, path: str, fields: Mapping[str, object]) -> Any:
        if not any(self._callbacks.values()):
            return await self._transport.call("POST", path, fields)
        return await self._transport.stream("POST", path, fields, ["execution", "waiting"], self.deliver)

    async def deliver(self, event: str, data: Any) -> None:
        if callback := self._callbacks.get(f"on_{event}"):
            if event == "image":
                data = self._transport.parse(Asset[Any], data)
            await self._transport.io.resolve(callback(data["text"] if event.startswith("std") else data))


def _input_file(name: str, content: bytes | str | Asset[Any]) -> dict[str, str]:
    if isinstance(content, Asset):
        return {"name": name, "asset": content.id}
    raw = content.encode() if isinstance(content, str) else content
    return {"name": name, "content_b64": base64.b64encode(raw).decode()}


async def _request(code: str, options: Inputs, toolbox: Toolbox, uploads: Uploads) -> dict[str, Any]:
    """Options that the client doesn't know go to the server, which names them."""
    fields: dict[str, Any] = {"code": code, **options, "tools": toolbox.declarations or None}
    fields["timeout_ms"] = milliseconds(fields.pop("timeout", None))
    if (files := options.get("files")) is not None:
        fields["files"] = [_input_file(name, content) for name, content in files.items()]
    fields["frames"] = await uploads.ids(options.get("frames"))
    return fields


async def run(
    transport: Transport, path: str, code: str, options: Inputs, uploads: Uploads
) -> Execution[Any]:
    """Run code to its end, and answer its calls on the way."""
    if "background" in options:
        raise TypeError("for a run in the background, call start() in place of run()")
    toolbox = Toolbox(transport.io, options.get("tools") or ())
    fields = await _request(code, options, toolbox, uploads)
    output = _Output(transport, {name: fields.pop(name, None) for name in Callbacks.__annotations__})
    reply = await output.post(path, fields)
    if reply["status"] == "waiting":
        reply = await _converse(transport, reply, toolbox, output)
    return transport.parse(Execution[Any], reply)


async def _converse(transport: Transport, reply: Any, toolbox: Toolbox, output: _Output) -> Any:
    path = f"/v1/runs/{segment(reply['run_id'])}"
    try:
        while reply["status"] == "waiting":
            results = await toolbox.answer(transport.parse(PendingRun, reply).calls)
            try:
                reply = await output.post(f"{path}/results", {"results": results})
            except APIError as error:
                if error.status != HTTPStatus.CONFLICT:
                    raise
                # It ended while the tools ran: they took too long, or it was interrupted.
                reply = await transport.call("GET", path)
                if reply["status"] in ("running", "waiting"):
                    raise
        return reply
    finally:
        # By now, hanging up would neither stop the run nor free its result.
        await transport.discard(path)


async def start(
    transport: Transport, path: str, code: str, options: Inputs, uploads: Uploads | None = None
) -> Run[Any]:
    """Start code in the background. Without a session's uploads, the run has its own."""
    toolbox, own = Toolbox(transport.io, options.get("tools") or ()), Uploads(transport)
    async with own.kept_on_success(None):
        fields = await _request(code, options, toolbox, uploads or own)
        if callbacks := fields.keys() & Callbacks.__annotations__.keys():
            raise TypeError(f"pass {min(callbacks)} to the run's wait(), not to start()")
        reply = await transport.call("POST", path, {**fields, "background": True})
    started: Run[Any] = Run(transport, reply["run_id"])
    started._tools, started._uploads = options.get("tools"), own
    return started
