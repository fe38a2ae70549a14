"""As much of IPython as code that displays things needs. The real one takes half a second to import."""

from . import display

__all__ = ["display", "get_ipython", "version_info"]

# Libraries look at these once the name is in sys.modules.
__version__ = "9.0.0"
version_info = (9, 0, 0, "")


def get_ipython() -> None:
    """Return nothing, so that libraries don't take this for a kernel with a browser behind it."""
