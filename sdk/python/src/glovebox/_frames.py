"""Stored tables."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypedDict

from ._errors import APIError
from ._modes import M, Remote, operation
from ._transport import Body, Transport, query, segment

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


class ArrowStream(Protocol):
    """A table of pyarrow, Polars, DuckDB or any library that exports Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Tabular: TypeAlias = "pd.DataFrame | pd.Series[Any] | ArrowStream"
Frames: TypeAlias = "Mapping[str, Frame[Any] | str | Tabular]"
Format: TypeAlias = Literal["json", "csv", "xlsx", "arrow", "parquet"]


class FileOptions(TypedDict, total=False):
    """What settles an ambiguous file. Whatever is left out is detected."""

    sheet: str
    header_row: int
    encoding: str
    separator: str
    decimal: str
    dayfirst: bool
    yearfirst: bool
    century: int
    swapped: bool
    multiline: bool
    totals: str
    locale: str
    description: str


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
class Frame(Remote[M]):
    """An immutable table on the server. Its data is fetched only when asked for."""

    id: str
    name: str | None
    description: str
    rows: int
    columns: list[Column]
    origin: Origin | None  # left out of a report's frames
    notes: list[str]  # what the importer decided or left out
    created_at: datetime | None = field(repr=False)
    as_of: datetime | None = field(repr=False)  # of a query: when its data was read from the source
    aliases: list[str] = field(repr=False)  # in a report: its other names

    @operation
    async def to_pandas(self, *, exact: bool = False) -> pd.DataFrame:
        """Fetch the frame as a DataFrame. Integers with gaps are floats, unless exact or past 2**53."""
        return await fetch_dataframe(self._transport, self.id, exact=exact)

    @operation
    async def to_arrow(self) -> pa.Table:
        """Fetch the frame as an Arrow table."""
        from . import _arrow

        file = await self._transport.fetch(frame_path(self.id, format="arrow"))
        return await self._transport.io.offload(lambda: _arrow.decode(file))

    @operation
    async def records(self, *, offset: int = 0, max_rows: int | None = None) -> list[dict[str, Any]]:
        """Fetch the frame as a list of rows. This needs neither pandas nor pyarrow."""
        path = frame_path(self.id, format="json", offset=offset, max_rows=max_rows or None)
        rows: list[dict[str, Any]] = await self._transport.call("GET", path)
        return rows

    @operation
    async def save(self, path: str | PathLike[str], format: Format = "csv") -> None:
        """Stream the frame to a file."""
        await self._transport.save(frame_path(self.id, format=format), path)

    @operation
    async def delete(self) -> None:
        """Remove the frame from the server."""
        await self._transport.call("DELETE", frame_path(self.id))


def frame_path(frame_id: str, **parameters: object) -> str:
    """Return a frame's route."""
    return f"/v1/frames/{segment(frame_id)}{query(**parameters)}"


async def fetch_dataframe(transport: Transport, frame_id: str, *, exact: bool = False) -> pd.DataFrame:
    """Fetch a frame as a DataFrame."""
    from . import _arrow

    file = await transport.fetch(frame_path(frame_id, format="arrow"))
    return await transport.io.offload(lambda: _arrow.to_pandas(_arrow.decode(file), exact=exact))


def pass_on(notes: list[str]) -> None:
    """Give the server's warnings about a file, at the caller's own line."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    for note in notes:
        warnings.warn(note, FileWarning, stacklevel=level)


async def import_file(transport: Transport, body: Body, **options: object) -> list[Frame[Any]]:
    """Store a file's tables as frames."""
    reply = await transport.upload("POST", f"/v1/frames{query(**options)}", body)
    pass_on(reply["warnings"])
    return transport.parse(list[Frame[Any]], reply["frames"])


async def upload_table(
    transport: Transport, table: Tabular, name: str, description: str | None
) -> Frame[Any]:
    """Store a table as a frame."""
    from . import _arrow

    pieces = await transport.io.offload(lambda: _arrow.encode(table))
    return (await import_file(transport, pieces, name=f"{name}.arrow", description=description))[0]


class Uploads:
    """The tables that were uploaded on a caller's behalf, which nobody else would delete."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._ids: list[str] = []

    async def ids(self, frames: Frames | None) -> dict[str, str] | None:
        """Return each frame's id, after uploading those that have none."""
        return {name: await self._id(name, frame) for name, frame in frames.items()} if frames else None

    async def _id(self, name: str, frame: Frame[Any] | str | Tabular) -> str:
        if isinstance(frame, str):
            return frame
        if isinstance(frame, Frame):
            return frame.id
        uploaded = (await upload_table(self._transport, frame, name, None)).id
        self._ids.append(uploaded)
        return uploaded

    async def discard(self) -> None:
        """Delete them."""
        ids, self._ids = self._ids, []
        await self._transport.discard(*map(frame_path, ids))

    @asynccontextmanager
    async def kept_on_success(self, frames: Frames | None) -> AsyncIterator[dict[str, str] | None]:
        """Give the frames' ids to a request whose reply will refer to them."""
        try:
            yield await self.ids(frames)
        except BaseException as error:
            # An agent's question back refers to them too.
            if not (isinstance(error, APIError) and error.question):
                await self.discard()
            raise
