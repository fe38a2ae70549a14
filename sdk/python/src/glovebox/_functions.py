"""The server's own tools, for a model's function calling."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from . import _json
from ._transport import Transport, query, segment


@dataclass(frozen=True)
class ToolFile:
    """A file that a tool made."""

    name: str
    url: str
    expires_at: datetime


@dataclass(frozen=True)
class ToolFrame:
    """A frame that a tool made, under its name in the workspace."""

    name: str
    id: str
    rows: int


@dataclass(frozen=True)
class ToolResult:
    """What a tool gave. `text` is for the model; with `is_error`, it says what to change."""

    text: str
    is_error: bool
    status: str | None  # of the code, if any ran
    workspace: str | None  # pass it to the conversation's later calls
    image_urls: list[str]
    files: list[ToolFile]
    frames: list[ToolFrame]
    report_id: str | None
    report_url: str | None
    warnings: list[str]
    expires_at: datetime | None  # of the URLs


async def call_tool(
    transport: Transport, name: str, arguments: str | Mapping[str, object], **parameters: object
) -> ToolResult:
    """Send text as the model wrote it, so that malformed JSON gets an answer that it can learn from."""
    body = arguments if isinstance(arguments, str) else _json.dumps(arguments)
    path = f"/v1/tools/{segment(name)}{query(**parameters)}"
    return transport.parse(ToolResult, await transport.call("POST", path, body.encode()))
