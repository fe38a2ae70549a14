"""Sandboxes that last."""

from __future__ import annotations

from http import HTTPStatus
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING
from urllib.parse import quote

from ._errors import APIError
from ._execution import CellOptions, Execution, run
from ._frames import Uploads
from ._transport import Transport, segment

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


class Session:
    """A sandbox whose variables, files and frames last from one run to the next."""

    def __init__(self, transport: Transport, session_id: str) -> None:
        self.id = session_id
        self._transport = transport
        self._path = f"/v1/sessions/{segment(session_id)}"
        self._uploads = Uploads(transport)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Session({self.id!r})"

    def run(self, code: str, **options: Unpack[CellOptions]) -> Execution:
        """Run code. A DataFrame in `frames` is sent once, and lasts as long as the session."""
        return run(self._transport, f"{self._path}/run", code, options, self._uploads)

    def interrupt(self) -> None:
        """Stop the code that another thread is running, and keep the variables."""
        self._transport.call("POST", f"{self._path}/interrupt")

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
        """End the session. Frames that it saved go with it, unless they were fetched or used."""
        try:
            self._transport.call("DELETE", self._path)
        except APIError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
        finally:
            self._uploads.discard()

    def _file(self, name: str) -> str:
        return f"{self._path}/files/{quote(name)}"
