"""Pyodide's installer, as far as code written for it needs: the server does the installing."""

import re
from collections.abc import Generator, Iterable

from glovebox.host import ServerError
from glovebox.packages import installer


class _Installed:
    """Can be awaited, as micropip's result must be, but needn't."""

    def __await__(self) -> Generator[None, None, None]:
        yield from ()

    def __repr__(self) -> str:
        return "installed"


def install(requirements: str | Iterable[str], *_args: object, **_options: object) -> _Installed:
    """Make packages from the operator's on-demand list importable. The operator picks versions."""
    for requirement in [requirements] if isinstance(requirements, str) else requirements:
        name = re.split(r"[\s\[<>=!~;]", requirement.strip(), maxsplit=1)[0]
        try:
            installer.require(name)
        except ServerError as refusal:
            raise ValueError(f"can't install {requirement!r}: {refusal}") from None
    return _Installed()
