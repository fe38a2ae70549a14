"""Sandboxes that last."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from typing import IO, Literal

from typing_extensions import Unpack

from . import _runs
from ._errors import APIError
from ._execution import Execution
from ._files import Directory
from ._frames import Uploads
from ._modes import Closing, M, opener, operation
from ._runs import Run, SessionRunOptions, SessionStartOptions
from ._transport import Transport, query, segment


@dataclass(frozen=True)
class SessionInfo:
    """What a session is like, and how it stands."""

    id: str
    state: Literal["awake", "asleep"]
    busy: bool
    language: str
    policy: Literal["standard", "strict"]
    allowed_imports: list[str] | None
    memory_mb: int
    memory_used_bytes: int
    idle_timeout_ms: int
    created_at: datetime
    last_used_at: datetime


@dataclass(frozen=True)
class SessionFile:
    """A file of a session's work directory."""

    path: str
    size: int
    modified: datetime


@dataclass(frozen=True)
class Variable:
    """One of a session's variables, in a line."""

    name: str
    type: str
    summary: str


class Session(Closing[M], Directory[M]):
    """A sandbox whose variables, files and frames last from one run to the next."""

    def __init__(self, transport: Transport, session_id: str) -> None:
        self.id = session_id
        self._transport = transport
        self._path = f"/v1/sessions/{segment(session_id)}"
        self._uploads = Uploads(transport)
        self._sharing_uploads = {session_id}  # with its branches, for as long as they are open

    def __repr__(self) -> str:
        return f"Session({self.id!r})"

    @operation
    async def run(self, code: str, **options: Unpack[SessionRunOptions]) -> Execution[M]:
        """Run code. A DataFrame in `frames` is sent once, and lasts as long as the session."""
        return await _runs.run(self._transport, f"{self._path}/run", code, options, self._uploads)

    @operation
    async def start(self, code: str, **options: Unpack[SessionStartOptions]) -> Run[M]:
        """Run code in the background. Later calls to the session wait their turn."""
        return await _runs.start(self._transport, f"{self._path}/run", code, options, self._uploads)

    @operation
    async def interrupt(self) -> None:
        """Stop the code that is running, and keep the variables."""
        await self._transport.call("POST", f"{self._path}/interrupt")

    @operation
    async def info(self) -> SessionInfo:
        """Describe it, without waking it."""
        return await self._transport.get(SessionInfo, self._path)

    @operation
    async def state(self) -> Literal["awake", "asleep"]:
        """Ask whether it is in memory, without waking it."""
        return (await self._transport.get(SessionInfo, self._path)).state

    @operation
    async def sleep(self) -> None:
        """Save it now, and free its memory until its next call."""
        await self._transport.call("POST", f"{self._path}/sleep")

    @opener
    async def branch(self) -> Session[M]:
        """Start an independent session with a copy of the variables, files and frames."""
        reply = await self._transport.call("POST", f"{self._path}/branch")
        branch: Session[M] = Session(self._transport, reply["id"])
        branch._uploads, branch._sharing_uploads = self._uploads, self._sharing_uploads
        self._sharing_uploads.add(branch.id)
        return branch

    @operation
    async def checkpoint(self) -> str:
        """Mark the variables and files as they are now, and return the checkpoint's id."""
        return str((await self._transport.call("POST", f"{self._path}/checkpoints"))["id"])

    @operation
    async def checkpoints(self) -> list[str]:
        """List the checkpoints' ids, the oldest first."""
        reply = await self._transport.call("GET", f"{self._path}/checkpoints")
        return [checkpoint["id"] for checkpoint in reply["checkpoints"]]

    @operation
    async def rollback(self, checkpoint: str) -> None:
        """Return the variables and files to a checkpoint, which stays for another time."""
        await self._transport.call("POST", f"{self._path}/rollback", {"checkpoint": checkpoint})

    @operation
    async def delete_checkpoint(self, checkpoint: str) -> None:
        """Free what only that checkpoint needed."""
        await self._transport.call("DELETE", f"{self._path}/checkpoints/{segment(checkpoint)}")

    @operation
    async def variables(self, language: str | None = None) -> list[Variable]:
        """List the variables of a language, by default the session's own."""
        reply = await self._transport.call("GET", f"{self._path}/variables{query(language=language)}")
        return self._transport.parse(list[Variable], reply["variables"])

    @operation
    async def files(self) -> list[SessionFile]:
        """List the files of the work directory."""
        reply = await self._transport.call("GET", f"{self._path}/files")
        return self._transport.parse(list[SessionFile], reply["files"])

    @operation
    async def write_file(self, name: str, content: bytes | str | IO[bytes]) -> None:
        """Put a file in the work directory. An open file is streamed."""
        await self._transport.upload("PUT", self._file(name), content)

    @operation
    async def close(self) -> None:
        """End the session. The frames, images and files that it made stay."""
        await self._close()

    async def _close(self) -> None:
        try:
            await self._transport.call("DELETE", self._path)
        except APIError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
        finally:
            self._sharing_uploads.discard(self.id)
            if not self._sharing_uploads:
                await self._uploads.discard()
