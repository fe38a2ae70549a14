"""A run's request and all that it produced."""

from __future__ import annotations

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from ._errors import CodeError
from ._frames import Frame, Frames, Uploads, parse_frame
from ._json import parse_time
from ._transport import Transport, segment

if TYPE_CHECKING:
    from typing_extensions import Self


class _Language(TypedDict, total=False):
    language: str


class SandboxOptions(_Language, total=False):
    """What a run's or a session's sandbox is like."""

    policy: Literal["standard", "strict"]
    memory_mb: int
    allowed_imports: Sequence[str]
    install: Sequence[str]


class CellOptions(_Language, total=False):
    """What one run is given. With a callback, output also arrives as it happens."""

    mode: Literal["cell", "function"]
    arguments: Mapping[str, object]
    variables: Mapping[str, object]
    frames: Frames
    files: Mapping[str, bytes | str | Asset]
    stdin: str
    env: Mapping[str, str]
    timeout: float
    inline: bool
    on_stdout: Callable[[str], object]
    on_stderr: Callable[[str], object]
    on_image: Callable[[Asset], object]
    on_display: Callable[[dict[str, Any]], object]


class SessionCellOptions(CellOptions, total=False):
    """The options of a run in a session."""

    atomic: bool


class RunOptions(SandboxOptions, CellOptions, total=False):
    """The options of a run in a new sandbox."""


@dataclass(frozen=True)
class Asset:
    """An image or a file that a run made. `url` needs no key, and works until `expires_at`."""

    id: str
    name: str | None
    url: str
    expires_at: datetime | None
    mime_type: str
    _content: bytes | None = field(repr=False)
    _transport: Transport = field(repr=False, compare=False)

    def read(self) -> bytes:
        """Return the content."""
        if self._content is not None:
            return self._content
        with self._transport.signed(self.url) as (transport, path):
            return transport.fetch(path)

    def save(self, path: str | PathLike[str]) -> None:
        """Stream the content to a file."""
        with self._transport.signed(self.url) as (transport, signed_path):
            transport.save(signed_path, Path(path))

    def delete(self) -> None:
        """Remove it from the server."""
        self._transport.call("DELETE", f"/v1/assets/{segment(self.id)}")

    def _repr_png_(self) -> bytes | None:
        """Show an image in a notebook."""
        return self.read() if self.mime_type == "image/png" else None


@dataclass(frozen=True)
class Usage:
    """What a run cost."""

    wall_ms: float
    cpu_ms: float
    peak_memory_bytes: int


@dataclass(frozen=True)
class Execution:
    """All that a run produced, whether or not the code succeeded."""

    status: Literal["ok", "error", "timeout", "out_of_memory", "interrupted", "crashed"]
    result: Any
    result_type: str | None
    stdout: str
    stderr: str
    truncated: bool
    error: CodeError | None
    images: list[Asset]
    files: list[Asset]
    frames: list[Frame]
    usage: Usage
    restarted: bool
    warnings: list[str]
    exit_code: int
    # By MIME type. "image/png" is the id of one of images. The rest is the code's own: don't trust it.
    displays: list[dict[str, Any]]
    lost: list[str]  # a session's variables that did not survive its sleep, or a branch or rollback

    def check(self) -> Self:
        """Raise the code's failure, if it failed."""
        if self.error is not None:
            raise self.error
        return self


def parse_asset(data: Mapping[str, Any], transport: Transport) -> Asset:
    """Build an Asset from the server's JSON."""
    inline = data.get("content_b64")
    content = None if inline is None else base64.b64decode(inline)
    expires_at = parse_time(data["expires_at"]) if data["url"] else None  # inline, and not stored
    return Asset(data["id"], data.get("name"), data["url"], expires_at, data["mime_type"], content, transport)


def _parse_execution(data: Mapping[str, Any], transport: Transport) -> Execution:
    error, usage = data["error"], data["usage"]
    return Execution(
        data["status"],
        data["result"],
        data["result_type"],
        data["stdout"],
        data["stderr"],
        data["truncated"],
        error and CodeError(error["name"], error["message"], error["line"], error["traceback"]),
        [parse_asset(image, transport) for image in data["images"]],
        [parse_asset(file, transport) for file in data["files"]],
        [parse_frame(frame, transport) for frame in data["frames"]],
        Usage(usage["wall_ms"], usage["cpu_ms"], usage["peak_memory_bytes"]),
        data.get("restarted", False),
        data["warnings"],
        data["exit_code"],
        data["displays"],
        data.get("lost", []),
    )


def milliseconds(seconds: float | None) -> int | None:
    """Convert a timeout. A tiny one must not become zero, which asks for the default."""
    return None if seconds is None else round(seconds * 1000) or 1


def _input_file(name: str, content: bytes | str | Asset) -> dict[str, str]:
    if isinstance(content, Asset):
        return {"name": name, "asset": content.id}
    raw = content.encode() if isinstance(content, str) else content
    return {"name": name, "content_b64": base64.b64encode(raw).decode()}


def run(transport: Transport, path: str, code: str, options: CellOptions, uploads: Uploads) -> Execution:
    """Run code. Options that the client doesn't know go to the server, which names them."""
    fields: dict[str, Any] = {"code": code, **options}
    callbacks = {name: fields.pop(f"on_{name}", None) for name in ("stdout", "stderr", "image", "display")}
    fields["timeout_ms"] = milliseconds(fields.pop("timeout", None))
    fields["frames"] = uploads.ids(options.get("frames"))
    if (files := options.get("files")) is not None:
        fields["files"] = [_input_file(name, content) for name, content in files.items()]

    if not any(callbacks.values()):
        return _parse_execution(transport.call("POST", path, fields), transport)

    def deliver(event: str, data: Any) -> None:
        if not (callback := callbacks.get(event)):
            return
        if event == "image":
            callback(parse_asset(data, transport))
        else:
            callback(data if event == "display" else data["text"])

    return _parse_execution(transport.stream(path, fields, "execution", deliver), transport)
