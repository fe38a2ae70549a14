"""Stored images and files."""

from __future__ import annotations

import base64
from dataclasses import dataclass, field
from datetime import datetime
from os import PathLike
from pathlib import Path

from ._modes import M, Remote, operation
from ._transport import segment


@dataclass(frozen=True)
class Asset(Remote[M]):
    """An image or a file that a run made. `url` needs no key, and works until `expires_at`."""

    id: str
    name: str | None
    url: str
    expires_at: datetime | None  # None if it came inline, and could not be stored
    mime_type: str
    size: int | None  # in bytes; a run doesn't give its images'
    created_at: datetime | None = field(repr=False)
    content_b64: str | None = field(repr=False)  # with inline=True

    @operation
    async def read(self) -> bytes:
        """Return the content."""
        if self.content_b64 is not None:
            return base64.b64decode(self.content_b64)
        return await self._transport.fetch(self.url)

    @operation
    async def save(self, path: str | PathLike[str]) -> None:
        """Stream the content to a file."""
        if (inline := self.content_b64) is not None:
            await self._transport.io.offload(lambda: Path(path).write_bytes(base64.b64decode(inline)))
        else:
            await self._transport.save(self.url, path)

    @operation
    async def delete(self) -> None:
        """Remove it from the server."""
        await self._transport.call("DELETE", f"/v1/assets/{segment(self.id)}")

    def _repr_png_(self) -> bytes | None:
        """Show an image in a notebook, which can't await it."""
        return Asset.read(self) if self.mime_type == "image/png" and self._transport.io.blocks else None
