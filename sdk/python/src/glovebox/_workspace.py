"""Workspaces: one conversation's files, frames, session and answers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import IO, Any, Generic, Literal

from typing_extensions import Unpack

from . import _agents, _functions
from ._agents import (
    Analysis,
    GeneratedReport,
    ModelUsage,
    QuestionOptions,
    ReportQuestionOptions,
    Snippet,
    Step,
)
from ._assets import Asset
from ._datasources import Role
from ._files import Directory
from ._frames import FileOptions, Frame, Frames, pass_on
from ._functions import ToolResult
from ._modes import M, operation
from ._reports import Report
from ._transport import Transport, query, segment


class WorkspaceOptions(Role, total=False):
    """What a workspace begins with. One that exists gains the frames and the title."""

    datasource: str
    frames: Frames
    title: str


class UploadOptions(FileOptions, total=False):
    """With `tables=False`, a table is kept only as a file."""

    tables: bool


@dataclass(frozen=True)
class _File:
    path: str
    size: int
    modified: datetime
    source: Literal["upload", "code"]
    id: str  # of the asset
    mime_type: str
    url: str
    expires_at: datetime


@dataclass(frozen=True)
class WorkspaceFile(_File):
    """A file of a workspace, with the names of the frames that it became."""

    frames: list[str]


@dataclass(frozen=True)
class Upload(_File, Generic[M]):
    """A file that has just been stored, with the frames that it became."""

    frames: list[Frame[M]]
    warnings: list[str]


@dataclass(frozen=True)
class Turn(Generic[M]):
    """A question and what came of it. With the status `asked`, `answer` is a question back."""

    id: str
    kind: Literal["analysis", "report"]
    status: Literal["running", "ok", "asked", "failed"]
    question: str
    answer: str | None
    error: str | None
    report: Report[M] | None
    images: list[Asset[M]]
    files: list[Asset[M]]
    frames: list[Frame[M]]
    code: list[Snippet]
    steps: list[Step[M]] = field(repr=False)
    usage: ModelUsage
    created_at: datetime


@dataclass(frozen=True)
class WorkspaceSummary:
    """A workspace as a list has it."""

    id: str
    title: str
    datasource: str | None
    role: str | None
    variables: dict[str, Any]
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None  # only if a tool made it unasked


@dataclass(frozen=True)
class WorkspaceInfo(WorkspaceSummary, Generic[M]):
    """All that a workspace holds, the oldest first."""

    session_id: str | None
    frames: list[Frame[M]]
    files: list[WorkspaceFile]
    turns: list[Turn[M]]


class Workspace(Directory[M]):
    """A conversation that the server keeps: each question sees the files, frames and answers before it."""

    def __init__(self, transport: Transport, workspace_id: str) -> None:
        self.id = workspace_id
        self._transport = transport
        self._path = f"/v1/workspaces/{segment(workspace_id)}"

    def __repr__(self) -> str:
        return f"Workspace({self.id!r})"

    @operation
    async def info(self) -> WorkspaceInfo[M]:
        """Return its frames, files and turns, with newly signed URLs."""
        return await self._transport.get(WorkspaceInfo[M], self._path)

    @operation
    async def write_file(
        self, name: str, content: bytes | str | IO[bytes], **options: Unpack[UploadOptions]
    ) -> Upload[M]:
        """Store a file for its code to open. A table also becomes frames: sales.csv is df_sales."""
        return await self._store(name, content, options)

    @operation
    async def upload_file(self, path: str | PathLike[str], **options: Unpack[UploadOptions]) -> Upload[M]:
        """Store a local file under its own name, as `write_file` does."""
        with Path(path).open("rb") as file:
            return await self._store(Path(path).name, file, options)

    @operation
    async def analyze(self, question: str, **options: Unpack[QuestionOptions]) -> Analysis[M]:
        """Have the server's model answer in Markdown."""
        return await _agents.analyze(self._transport, question, {**options, "workspace": self.id})

    @operation
    async def generate_report(
        self, question: str, **options: Unpack[ReportQuestionOptions]
    ) -> GeneratedReport[M]:
        """Have the server's model answer with a verified report."""
        return await _agents.generate_report(self._transport, question, {**options, "workspace": self.id})

    @operation
    async def call_tool(self, name: str, arguments: str | Mapping[str, object]) -> ToolResult:
        """Call one of `Client.tools` here, with the arguments that your own model wrote."""
        return await _functions.call_tool(self._transport, name, arguments, workspace=self.id)

    @operation
    async def delete(self, *, purge: bool = False) -> None:
        """Remove its turns, session, uploads and their frames. With `purge`, all that it made goes too."""
        await self._transport.call("DELETE", self._path + query(purge=purge or None))

    async def _store(self, name: str, content: bytes | str | IO[bytes], options: UploadOptions) -> Upload[M]:
        reply = await self._transport.upload("PUT", self._file(name) + query(**options), content)
        pass_on(reply["warnings"])
        return self._transport.parse(Upload[M], reply)
