"""Stored reports."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict

from ._frames import Frame, parse_frame
from ._json import parse_time
from ._transport import Transport, segment


class Appearance(TypedDict, total=False):
    """How a report looks. Without provenance, it doesn't say where its frames came from."""

    title: str
    theme: Literal["auto", "light", "dark"]
    locale: str
    provenance: bool
    time_zone: str
    show_code: bool


@dataclass(frozen=True)
class Report:
    """A self-contained HTML file. Whoever has it, or its URL, has every row of the columns that it uses."""

    id: str
    title: str
    url: str
    expires_at: datetime  # of the URL
    frames: list[Frame]
    warnings: list[str]  # what its charts combined or left out
    source: str | None = field(repr=False)
    _transport: Transport = field(repr=False, compare=False)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file: a PDF or a PNG if its name says so, and otherwise the HTML."""
        format = Path(path).suffix.lower().removeprefix(".")
        if format in ("pdf", "png"):
            self._transport.save(f"{self._path}/export?format={format}", Path(path))
            return
        with self._transport.signed(self.url) as (transport, signed_path):
            transport.save(signed_path, Path(path))

    def export(self, format: Literal["pdf", "png"] = "pdf") -> bytes:
        """Return the report as the server's Chromium draws it."""
        return self._transport.fetch(f"{self._path}/export?format={segment(format)}")

    def refresh(self) -> Report:
        """Make a new report of the same code, over its SQL run again under the same role."""
        return parse_report(self._transport.call("POST", f"{self._path}/refresh"), self._transport)

    def delete(self) -> None:
        """Remove the report from the server."""
        self._transport.call("DELETE", self._path)

    @property
    def _path(self) -> str:
        return f"/v1/reports/{segment(self.id)}"


def parse_report(data: Mapping[str, Any], transport: Transport) -> Report:
    """Build a Report from the server's JSON."""
    frames = [parse_frame(frame, transport) for frame in data["frames"]]
    expires_at = parse_time(data["expires_at"])
    return Report(
        data["id"],
        data.get("title", ""),
        data["url"],
        expires_at,
        frames,
        data["warnings"],
        data.get("source"),
        transport,
    )
