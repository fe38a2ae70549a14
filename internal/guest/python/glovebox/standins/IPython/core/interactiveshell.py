"""Notebooks often begin by setting options on this class."""


class InteractiveShell:
    """Takes any option, to no effect."""

    @staticmethod
    def initialized() -> bool:
        """Report that there is no such shell."""
        return False
