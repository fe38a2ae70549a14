"""Stored tables."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias
from urllib.parse import urlencode

from ._errors import GloveboxError
from ._http import Body
from ._transport import Transport, segment

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


class ArrowStream(Protocol):
    """A table of pyarrow, Polars, DuckDB or any library that exports Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Table: TypeAlias = "pd.DataFrame | pd.Series[Any] | ArrowStream"
Frames: TypeAlias = "Mapping[str, Frame | str | Table]"
Format: TypeAlias = Literal["json", "csv", "xlsx", "arrow", "parquet"]


class FileWarning(UserWarning):
    """Something was decided or left out when a file was read."""


@dataclass(frozen=True)
class Column:
    """A column of a frame."""

    name: str
    type: str


@dataclass(frozen=True)
class Origin:
    """Where a frame came from: a file's or datasource's name, and the SQL or code."""

    kind: Literal["file", "sql", "code"]
    name: str | None
    text: str | None


@dataclass(frozen=True)
class Frame:
    """An immutable table on the server. Its data is fetched only when asked for."""

    id: str
    name: str | None
    description: str
    rows: int
    columns: list[Column]
    origin: Origin | None  # left out of a report's frames
    notes: list[str]  # what the importer decided or left out
    _transport: Transport = field(repr=False, compare=False)

    def to_pandas(self, *, exact: bool = False) -> pd.DataFrame:
        """Fetch the frame as a DataFrame. Integers with gaps are floats, unless exact or past 2**53."""
        return fetch_dataframe(self._transport, self.id, exact=exact)

    def to_arrow(self) -> pa.Table:
        """Fetch the frame as an Arrow table."""
        from . import _arrow

        return _arrow.decode(self._transport.fetch(_path(self.id, "arrow")))

    def records(self, *, offset: int = 0, max_rows: int | None = None) -> list[dict[str, Any]]:
        """Fetch the frame as a list of rows. This needs neither pandas nor pyarrow."""
        part = f"&offset={offset}" + (f"&max_rows={max_rows}" if max_rows else "")
        rows: list[dict[str, Any]] = json.loads(self._transport.fetch(_path(self.id, "json") + part))
        return rows

    def save(self, path: str | PathLike[str], format: Format = "csv") -> None:
        """Stream the frame to a file."""
        self._transport.save(_path(self.id, format), Path(path))

    def delete(self) -> None:
        """Remove the frame from the server."""
        delete_frame(self._transport, self.id)


def parse_frame(data: Mapping[str, Any], transport: Transport) -> Frame:
    """Build a Frame from the server's JSON."""
    origin = data.get("origin")
    return Frame(
        data["id"],
        data.get("name"),
        data["description"],
        data["rows"],
        [Column(column["name"], column["type"]) for column in data["columns"]],
        origin and Origin(origin["kind"], origin.get("name"), origin.get("text")),
        data.get("notes") or [],
        transport,
    )


def _path(frame_id: str, format: Format) -> str:
    return f"/v1/frames/{segment(frame_id)}?format={format}"


def fetch_dataframe(transport: Transport, frame_id: str, *, exact: bool = False) -> pd.DataFrame:
    """Fetch a frame as a DataFrame."""
    from . import _arrow

    return _arrow.to_pandas(_arrow.decode(transport.fetch(_path(frame_id, "arrow"))), exact=exact)


def delete_frame(transport: Transport, frame_id: str) -> None:
    """Remove a frame from the server."""
    transport.call("DELETE", f"/v1/frames/{segment(frame_id)}")


def import_file(transport: Transport, body: Body, options: Mapping[str, object]) -> list[Frame]:
    """Upload a file, and pass on the server's warnings about it."""
    query = {
        name: str(value).lower() if isinstance(value, bool) else value
        for name, value in options.items()
        if value is not None
    }
    reply = transport.upload("POST", f"/v1/frames?{urlencode(query)}", body)
    for warning in reply["warnings"]:
        warnings.warn(warning, FileWarning, stacklevel=3)
    return [parse_frame(frame, transport) for frame in reply["frames"]]


def upload_table(transport: Transport, table: Table, name: str, description: str | None) -> Frame:
    """Store a table as a frame."""
    from . import _arrow

    options = {"name": f"{name}.arrow", "description": description}
    return import_file(transport, _arrow.encode(table), options)[0]


class Uploads:
    """The tables that were uploaded on a caller's behalf, which nobody else would delete."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._ids: list[str] = []

    def ids(self, frames: Frames | None) -> dict[str, str] | None:
        """Return each frame's id, after uploading those that have none."""
        return {name: self._id(name, frame) for name, frame in frames.items()} if frames else None

    def _id(self, name: str, frame: Frame | str | Table) -> str:
        if isinstance(frame, str):
            return frame
        if isinstance(frame, Frame):
            return frame.id
        uploaded = upload_table(self._transport, frame, name, None).id
        self._ids.append(uploaded)
        return uploaded

    def discard(self) -> None:
        """Delete them. A failure to tidy up must not hide the caller's result or error."""
        while self._ids:
            with suppress(GloveboxError):
                delete_frame(self._transport, self._ids.pop())

    @contextmanager
    def kept_on_success(self, frames: Frames | None) -> Iterator[dict[str, str] | None]:
        """Give the frames' ids to a request whose reply will refer to them."""
        try:
            yield self.ids(frames)
        except BaseException:
            self.discard()
            raise
