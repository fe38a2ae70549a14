"""Advice for the mistakes that models make most."""


def suggest(_error: BaseException) -> str:
    """Return a hint for the error, or nothing."""
    return ""
