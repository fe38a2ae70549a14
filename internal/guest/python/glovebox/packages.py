"""Packages on demand: an import that fails asks the server for the package."""

import importlib
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import FrameType, ModuleType

from glovebox import source
from glovebox.host import Host, ServerError


class Installer:
    """The last finder on sys.meta_path: it sees only what no other could find."""

    def __init__(self) -> None:
        self._host: Host | None = None

    def open(self, host: Host, paths: Iterable[str]) -> None:
        """Begin a run, with the packages that the server has ready for it."""
        self._host = host
        _extend_path(paths)

    def is_open(self) -> bool:
        """Report whether there is a server to ask."""
        return self._host is not None

    def host(self) -> Host:
        """Return the way to the server."""
        if self._host is None:
            raise ServerError("packages can be installed only during a run")
        return self._host

    def fetch(self, name: str) -> str:
        """Have "fonts" or "maps" installed, and return their directory. ServerError says why not."""
        if sys.platform == "emscripten":
            raise ServerError(f"Pyodide can't have the {name}")
        reply, _ = self.host().call({"type": "install", "ecosystem": "data", "name": name})
        return str(reply["paths"][0])

    def require(self, name: str) -> None:
        """Have a package installed. ServerError says why it can't be."""
        reply, _ = self.host().call({"type": "install", "name": name})
        _extend_path(reply.get("paths") or ())
        importlib.invalidate_caches()

    def find_spec(
        self, name: str, path: Sequence[str] | None, _target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Install what the user's code imports. Libraries that probe for extras get nothing."""
        if (
            path is not None
            or name in sys.stdlib_module_names
            or not (importer := _importer(sys._getframe(1)))
        ):
            return None
        is_restoring = str(importer.f_globals.get("__name__")).startswith(
            "glovebox.state."
        )  # a user's variables
        if name in ("micropip", "IPython") and (is_restoring or source.is_users(importer)):
            return PathFinder.find_spec(name, [f"{sys.modules['glovebox'].__path__[0]}/standins"])
        if not source.is_users(importer):
            return None
        # A module written within the same clock tick as the last import is missing from the cache.
        importlib.invalidate_caches()
        if spec := PathFinder.find_spec(name):
            return spec
        try:
            self.require(name)
        except ServerError as refusal:
            raise ModuleNotFoundError(f"No module named {name!r}: {refusal}", name=name) from None
        return PathFinder.find_spec(name)


installer = Installer()


def install() -> None:
    """Start answering failed imports."""
    sys.meta_path.append(installer)


def installed_paths() -> list[str]:
    """Return where the packages are that the server has added."""
    return [path for path in sys.path if path.startswith("/opt/glovebox/packages/")]


def _extend_path(paths: Iterable[str]) -> None:
    # At the end, so that nothing shadows the pinned packages.
    sys.path.extend([path for path in paths if path not in sys.path])


def _importer(frame: FrameType | None) -> FrameType | None:
    machinery = (
        "importlib",
        "importlib._bootstrap",
        "_frozen_importlib",
        "glovebox.allowlist",
        "glovebox.hooks",
    )
    while frame and frame.f_globals.get("__name__") in machinery:
        frame = frame.f_back
    return frame
