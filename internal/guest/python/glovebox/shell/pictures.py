"""The pictures that a command has written."""

import os
from contextlib import suppress

from glovebox import source
from glovebox.charts import conversion
from glovebox.host import Header, Host

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp")

Listing = dict[str, tuple[int, int, int]]


def find() -> Listing:
    """Return the work directory's pictures, each with its time, size and inode."""
    found: Listing = {}
    directories = [source.WORK]
    while directories:
        with suppress(OSError), os.scandir(directories.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    directories.append(entry.path)
                elif entry.name.lower().endswith((*SUFFIXES, ".svg")) and entry.is_file(
                    follow_symlinks=False
                ):
                    stat = entry.stat()
                    found[entry.path] = (stat.st_mtime_ns, stat.st_size, stat.st_ino)
    return found


def send_new(host: Host, before: Listing, limits: Header) -> None:
    """Send those that are new or changed, in the order in which they were written."""
    new = sorted((marks[0], path) for path, marks in find().items() if before.get(path) != marks)
    for _, path in new[: limits["images"] + 1]:  # one too many tells the server that some were cut
        with suppress(Exception):  # it is no picture after all, and still comes back as a file
            _send(host, path, limits["result_bytes"])


def _send(host: Host, path: str, most_bytes: int) -> None:
    with open(path, "rb") as file:
        content = file.read(most_bytes + 1)
    if path.lower().endswith(".svg"):
        import json

        if b"<svg" in content and len(forms := json.dumps({"image/svg+xml": content.decode()})) <= most_bytes:
            host.send({"type": "display"}, forms.encode())
        return
    if len(png := conversion.to_png(content)) <= most_bytes:
        host.send({"type": "image", "saved_as": os.path.relpath(path, source.WORK)}, png)
