"""Sandboxes that last."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from http import HTTPStatus
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal
from urllib.parse import quote

from ._errors import APIError
from ._execution import Execution, SessionCellOptions, run
from ._frames import Uploads
from ._json import parse_time
from ._transport import Transport, segment

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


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


class Session:
    """A sandbox whose variables, files and frames last from one run to the next."""

    def __init__(self, transport: Transport, session_id: str) -> None:
        self.id = session_id
        self._transport = transport
        self._path = f"/v1/sessions/{segment(session_id)}"
        self._uploads = Uploads(transport)
        self._sharing_uploads = {session_id}  # with its branches, for as long as they are open

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Session({self.id!r})"

    def run(self, code: str, **options: Unpack[SessionCellOptions]) -> Execution:
        """Run code. A DataFrame in `frames` is sent once, and lasts as long as the session."""
        return run(self._transport, f"{self._path}/run", code, options, self._uploads)

    def interrupt(self) -> None:
        """Stop the code that another thread is running, and keep the variables."""
        self._transport.call("POST", f"{self._path}/interrupt")

    def state(self) -> Literal["awake", "asleep"]:
        """Ask whether it is in memory, without waking it."""
        return "awake" if self._transport.call("GET", self._path)["state"] == "awake" else "asleep"

    def sleep(self) -> None:
        """Save it now, and free its memory until its next call."""
        self._transport.call("POST", f"{self._path}/sleep")

    def branch(self) -> Session:
        """Start an independent session with a copy of the variables, files and frames."""
        branch = Session(self._transport, self._transport.call("POST", f"{self._path}/branch")["id"])
        branch._uploads, branch._sharing_uploads = self._uploads, self._sharing_uploads
        self._sharing_uploads.add(branch.id)
        return branch

    def checkpoint(self) -> str:
        """Mark the variables and files as they are now, and return the checkpoint's id."""
        return str(self._transport.call("POST", f"{self._path}/checkpoints")["id"])

    def checkpoints(self) -> list[str]:
        """List the checkpoints' ids, the oldest first."""
        return [c["id"] for c in self._transport.call("GET", f"{self._path}/checkpoints")["checkpoints"]]

    def rollback(self, checkpoint: str) -> None:
        """Return the variables and files to a checkpoint, which stays for another time."""
        self._transport.call("POST", f"{self._path}/rollback", {"checkpoint": checkpoint})

    def delete_checkpoint(self, checkpoint: str) -> None:
        """Free what only that checkpoint needed."""
        self._transport.call("DELETE", f"{self._path}/checkpoints/{segment(checkpoint)}")

    def variables(self, language: str = "") -> list[Variable]:
        """List the variables of a language, by default the session's own."""
        reply = self._transport.call("GET", f"{self._path}/variables?language={segment(language)}")
        return [Variable(v["name"], v["type"], v["summary"]) for v in reply["variables"]]

    def files(self) -> list[SessionFile]:
        """List the files of the work directory."""
        reply = self._transport.call("GET", f"{self._path}/files")
        return [SessionFile(f["path"], f["size"], parse_time(f["modified"])) for f in reply["files"]]

    def write_file(self, name: str, content: bytes | str | IO[bytes]) -> None:
        """Put a file in the work directory. An open file is streamed."""
        body = content.encode() if isinstance(content, str) else content
        self._transport.upload("PUT", self._file(name), body)

    def read_file(self, name: str) -> bytes:
        """Return a file from the work directory."""
        return self._transport.fetch(self._file(name))

    def save_file(self, name: str, path: str | PathLike[str]) -> None:
        """Stream a file from the work directory to a local path."""
        self._transport.save(self._file(name), Path(path))

    def delete_file(self, name: str) -> None:
        """Remove a file from the work directory."""
        self._transport.call("DELETE", self._file(name))

    def close(self) -> None:
        """End the session. The frames, images and files that it made stay."""
        try:
            self._transport.call("DELETE", self._path)
        except APIError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
        finally:
            self._sharing_uploads.discard(self.id)
            if not self._sharing_uploads:
                self._uploads.discard()

    def _file(self, name: str) -> str:
        return f"{self._path}/files/{quote(name)}"
