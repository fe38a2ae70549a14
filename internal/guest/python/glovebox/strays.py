"""Notices a document that the code left in /tmp, where nobody will get it."""

import os
import sys

from glovebox import source

_DELIVERABLES = (
    *(".docx", ".pptx", ".xlsx", ".pdf", ".csv", ".tsv", ".parquet", ".zip"),
    *(".html", ".md", ".png", ".jpg", ".jpeg", ".svg", ".gif", ".mp4"),
)
_WAYS_TO_TMP = ("tmp", "tempfile", "TMP", "~", "home", "HOME")
_LISTED = 5

Listing = dict[str, int]


def find(code: str) -> Listing | None:
    """Return the documents in /tmp with their times, or None for code that has no way there."""
    for word in _WAYS_TO_TMP:
        if word in code:
            return _list("/tmp")
    return None


def report(before: Listing | None) -> None:
    """Tell of those that are new, unless the code has also written a document where it belongs."""
    if before is None:
        return
    new = {path: time for path, time in _list("/tmp").items() if before.get(path) != time}
    if new and max(_list(source.WORK).values(), default=0) < max(new.values()):
        names = ", ".join(sorted(new)[:_LISTED])
        sys.stderr.write(
            f"Hint: files in /tmp are not delivered ({names}). "
            f"Write what the user should get to the work directory, {source.WORK}.\n"
        )


def _list(top: str) -> Listing:
    found: Listing = {}
    for directory, children, names in os.walk(top):
        children[:] = [child for child in children if not child.startswith(".")]
        for name in names:
            if name.lower().endswith(_DELIVERABLES):
                try:
                    found[f"{directory}/{name}"] = os.lstat(f"{directory}/{name}").st_ctime_ns
                except OSError:
                    continue  # something in the background has removed it
    return found
