"""allowed_imports. It is guidance for a model, not a boundary: the jail is."""

import builtins
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from types import CodeType, ModuleType
from typing import Any

# The standard library that computes, and doesn't reach processes, the network or the interpreter.
_HARMLESS = """
    __future__ abc argparse array ast asyncio base64 binascii bisect bz2 calendar cmath codecs
    collections colorsys concurrent configparser contextlib contextvars copy csv dataclasses datetime
    decimal difflib enum errno fnmatch fractions functools gettext graphlib gzip hashlib heapq hmac html
    io ipaddress itertools json keyword locale logging lzma math mimetypes numbers operator pathlib
    pprint queue random re reprlib secrets shlex statistics string struct textwrap threading time timeit
    tomllib traceback types typing unicodedata unittest urllib.parse uuid warnings weakref xml zipfile
    zlib zoneinfo
"""

# Packages that are imported under another name than the one that they are installed by.
_IMPORT_NAMES = {
    "beautifulsoup4": "bs4",
    "matplotlib": "mpl_toolkits pylab",
    "opencv_python": "cv2",
    "opencv_python_headless": "cv2",
    "pillow": "PIL",
    "pyyaml": "yaml",
    "scikit_image": "skimage",
    "scikit_learn": "sklearn",
}


def restricted_builtins(packages: Sequence[str], given: Iterable[str]) -> dict[str, Any]:
    """Return builtins for the user's namespace. Libraries keep the real ones, and so are not judged."""
    allowed = {name.lower() for name in (*_HARMLESS.split(), *given, *_import_names(packages))}
    listed = f"{', '.join(packages)} and " if packages else ""

    def is_allowed(name: str) -> bool:
        parts = name.lower().split(".")
        return any(".".join(parts[: depth + 1]) in allowed for depth in range(len(parts)))

    def restricted_import(
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> ModuleType:
        # C code imports through the calling frame's builtins too, for unpickling, strptime and
        # ndarray.mean among others. It alone passes an empty list where a statement passes None.
        from_c = globals is not None and fromlist == [] and not _spelled_out(name, sys._getframe(1).f_code)
        members_allowed = bool(fromlist) and all(is_allowed(f"{name}.{member}") for member in fromlist or ())
        if not (from_c or level or members_allowed or is_allowed(name)):
            refusal = ImportError(
                f"import of {name!r} is not allowed. This code may import only {listed}"
                "the harmless standard library, such as math, json, re, datetime, collections and statistics",
                name=name,
            )
            refusal.denied = "import"  # type: ignore[attr-defined]
            raise refusal
        return builtins.__import__(name, globals, locals, fromlist or (), level)

    return {**vars(builtins), "__import__": restricted_import}


def _spelled_out(name: str, caller: CodeType) -> bool:
    """Recognise the old idiom __import__("os", globals(), locals(), []), which looks like C's call."""
    return "__import__" in caller.co_names and name in caller.co_consts


def _import_names(packages: Iterable[str]) -> Iterable[str]:
    for package in packages:
        name = re.split(r"[\s\[<>=!~;]", package.strip(), maxsplit=1)[0].lower().replace("-", "_")
        yield from (name, name.removeprefix("python_"), *_IMPORT_NAMES.get(name, "").split())
