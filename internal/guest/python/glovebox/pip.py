"""pip's everyday commands. The server does the installing, and only from the operator's list."""

import re
import sys
from collections.abc import Iterator

from glovebox.host import ServerError
from glovebox.packages import installer

_OPTIONS_WITH_VALUES = """
    -c --constraint -i --index-url --extra-index-url -f --find-links -t --target --prefix --root --proxy
    --trusted-host --timeout --default-timeout --retries --cache-dir --only-binary --no-binary --progress-bar
    --upgrade-strategy --root-user-action --format --channel
"""


def main(arguments: list[str]) -> int:
    """Run a command line, and return its exit status."""
    quiet = any(re.fullmatch(r"--quiet|-[A-Za-z]*q[A-Za-z]*", argument) for argument in arguments)
    try:
        command, *names = list(_words(arguments)) or ["--version"]
    except OSError as error:
        return _fail(f"could not open the requirements file: {error}")
    if command == "install" and names:
        return max([_install(name, quiet=quiet) for name in names])
    if command == "show" and names:
        return max([_show(name) for name in names])
    if command in ("list", "freeze"):
        separator = " " if command == "list" else "=="
        sys.stdout.writelines(f"{name}{separator}{version}\n" for name, version in _installed())
        return 0
    if command == "--version":
        print("pip, as Glovebox stands in for it")
        return 0
    return _fail("pip can do only this here: install NAME, show NAME, list and freeze")


def _words(arguments: list[str]) -> Iterator[str]:
    """Leave out options, and put the content of a requirements file in its place."""
    rest = iter(arguments)
    for argument in rest:
        if argument in ("-r", "--requirement"):
            with open(next(rest, ""), encoding="utf-8-sig") as file:
                lines = (line.partition("#")[0].strip() for line in file)
                yield from (line for line in lines if line and not line.startswith("-"))
        elif argument in _OPTIONS_WITH_VALUES.split():
            next(rest, None)
        elif not argument.startswith("-"):
            yield argument


def _install(requirement: str, *, quiet: bool) -> int:
    name = re.split(r"[\s\[<>=!~;]", requirement, maxsplit=1)[0]
    if name.lower() in ("pip", "setuptools", "wheel", "ipython"):  # upgraded by habit, and not needed
        return 0
    if not installer.is_open():
        print(f"{name} will be installed when the code imports it, if it is on the operator's list.")
        return 0
    try:
        installer.require(name)
    except ServerError as refusal:
        return _fail(str(refusal))
    version = _version(name)
    if version and not _fits(version, requirement):
        print(
            f"WARNING: {name} is {version}, not {requirement}: the operator chooses versions", file=sys.stderr
        )
    elif not quiet:
        print(f"Successfully installed {name} {version}".rstrip())
    return 0


def _fits(version: str, requirement: str) -> bool:
    if not re.search("[<>=]", requirement) or sys.platform == "emscripten":  # which lacks packaging
        return True
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return Requirement(requirement).specifier.contains(version, prereleases=True)
    except InvalidRequirement:
        return False


def _show(name: str) -> int:
    if version := _version(name):
        print(f"Name: {name}\nVersion: {version}")
        return 0
    return _fail(f"{name} is not installed")


def _version(name: str) -> str:
    from importlib import metadata

    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return ""


def _installed() -> list[tuple[str, str]]:
    from importlib import metadata

    return sorted({(found.name.lower(), found.version) for found in metadata.distributions()})


def _fail(message: str) -> int:
    print(f"ERROR: {message}", file=sys.stderr)
    return 1
