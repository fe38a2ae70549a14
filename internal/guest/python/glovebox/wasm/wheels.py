"""Installs the archives of Pyodide's distribution.

pyodide.loadPackage is asynchronous, so an import statement can't wait for it. Unpacking is all
that is needed in Node, which can compile an extension module at the moment of its import.
"""

import site
from collections.abc import Iterable

from glovebox.wasm.bridge import Bridge

_SHARED_LIBRARIES = "/usr/lib"
_unpacked: set[str] = set()


def unpack(bridge: Bridge, paths: Iterable[str]) -> list[str]:
    """Unpack the archives among the server's paths. Return the others, which are for sys.path."""
    directories = []
    for path in paths:
        if not path.endswith((".whl", ".zip")):
            directories.append(path)
        elif path not in _unpacked:
            _extract(bridge, path, site.getsitepackages()[0] if path.endswith(".whl") else _SHARED_LIBRARIES)
            _unpacked.add(path)
    return directories


def _extract(bridge: Bridge, path: str, target: str) -> None:
    import zipfile

    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.is_dir():
                bridge.store(f"{target}/{member.filename}", archive.read(member))
