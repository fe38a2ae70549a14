"""Stored reports."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Literal, TypedDict

from ._frames import Frame
from ._modes import M, Remote, operation
from ._transport import query, segment


class Appearance(TypedDict, total=False):
    """How a report looks. Without provenance, it doesn't say where its frames came from."""

    title: str
    theme: Literal["auto", "light", "dark"]
    locale: str
    provenance: bool
    time_zone: str
    show_code: bool


@dataclass(frozen=True)
class Report(Remote[M]):
    """A self-contained HTML file. Whoever has it, or its URL, has every row of the columns that it uses."""

    id: str
    title: str
    url: str
    expires_at: datetime  # of the URL
    frames: list[Frame[M]]
    warnings: list[str]  # what its charts combined or left out
    size: int
    created_at: datetime
    theme: str | None = field(repr=False)
    locale: str | None = field(repr=False)
    time_zone: str | None = field(repr=False)
    show_code: bool = field(repr=False)
    source: str | None = field(repr=False)

    @operation
    async def save(self, path: str | PathLike[str]) -> None:
        """Write a file: a PDF or a PNG if its name says so, and otherwise the HTML."""
        format = Path(path).suffix.lower().removeprefix(".")
        await self._transport.save(self._export(format) if format in ("pdf", "png") else self.url, path)

    @operation
    async def export(self, format: Literal["pdf", "png"] = "pdf") -> bytes:
        """Return the report as the server's Chromium draws it."""
        return await self._transport.fetch(self._export(format))

    @operation
    async def refresh(self) -> Report[M]:
        """Make a new report of the same code, over its SQL run again under the same role."""
        return self._transport.parse(Report[M], await self._transport.call("POST", f"{self._path}/refresh"))

    @operation
    async def delete(self) -> None:
        """Remove the report from the server."""
        await self._transport.call("DELETE", self._path)

    @property
    def _path(self) -> str:
        return f"/v1/reports/{segment(self.id)}"

    def _export(self, format: str) -> str:
        return f"{self._path}/export{query(format=format)}"
