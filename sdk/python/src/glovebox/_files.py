"""What sessions and workspaces share: a directory of files."""

from __future__ import annotations

from os import PathLike

from ._modes import M, Remote, operation
from ._transport import segment


class Directory(Remote[M]):
    """Holds files, which its code opens by name."""

    _path: str

    @operation
    async def read_file(self, name: str) -> bytes:
        """Return a file's content."""
        return await self._transport.fetch(self._file(name))

    @operation
    async def save_file(self, name: str, path: str | PathLike[str]) -> None:
        """Stream a file to a local path."""
        await self._transport.save(self._file(name), path)

    @operation
    async def delete_file(self, name: str) -> None:
        """Remove a file."""
        await self._transport.call("DELETE", self._file(name))

    def _file(self, name: str) -> str:
        if name.startswith("/"):
            raise ValueError(f"give the path within the work directory, not {name!r}")
        return f"{self._path}/files/{'/'.join(map(segment, name.removeprefix('./').split('/')))}"
