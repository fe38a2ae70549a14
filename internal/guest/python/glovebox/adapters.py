"""All that Glovebox changes in libraries, for cells and for a shell's python3 alike."""

from glovebox import charts, hooks, packages, pitfalls


def install() -> None:
    """Have each library adapted when it is imported. Call it before any is."""
    hooks.install()
    packages.install()
    charts.install()
    pitfalls.install()
