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


@dataclass(frozen=True)
class Report:
    """A self-contained HTML file. Whoever has it, or its URL, has every row of its frames."""

    id: str
    title: str
    url: str
    expires_at: datetime  # of the URL
    frames: list[Frame]
    source: str | None = field(repr=False)
    _transport: Transport = field(repr=False, compare=False)

    def save(self, path: str | PathLike[str]) -> None:
        """Stream the HTML to a file."""
        with self._transport.signed(self.url) as (transport, signed_path):
            transport.save(signed_path, Path(path))

    def delete(self) -> None:
        """Remove the report from the server."""
        self._transport.call("DELETE", f"/v1/reports/{segment(self.id)}")


def parse_report(data: Mapping[str, Any], transport: Transport) -> Report:
    """Build a Report from the server's JSON."""
    frames = [parse_frame(frame, transport) for frame in data["frames"]]
    expires_at = parse_time(data["expires_at"])
    return Report(data["id"], data.get("title", ""), data["url"], expires_at, frames, data.get("source"), transport)
