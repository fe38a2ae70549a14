"""`python3 -m venv`. A real one would lack the runtime's packages, and its pip could reach no index."""

import os
from pathlib import Path
from typing import Any

from glovebox.shell import GUEST_DIRECTORY, bash


def adapt(venv: Any) -> None:
    """Make each new environment another name for the sandbox's own."""
    venv.EnvBuilder.create = _create


def _create(_builder: object, env_dir: str) -> None:
    root = os.path.abspath(env_dir)
    programs = Path(root, "bin")
    programs.mkdir(parents=True, exist_ok=True)
    for name in "python", "python3", "pip", "pip3":
        (programs / name).write_text(f'#!/bin/sh\nexec {GUEST_DIRECTORY}/bin/{name} "$@"\n')
        (programs / name).chmod(0o755)
    (programs / "activate").write_text(
        bash.exports({"VIRTUAL_ENV": root}) + "deactivate() { unset VIRTUAL_ENV; }\n"
    )
