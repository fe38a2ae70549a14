"""Which names are the user's variables, and a line about each."""

import sys
import types
from typing import Any

_RUNNERS_NAMES = frozenset(
    f"__{name}__"
    for name in ("name", "file", "doc", "builtins", "loader", "spec", "package", "result", "warningregistry")
)
_SUMMARY_LENGTH = 100
_MOST_COLUMNS = 20


def variables(namespace: dict[str, Any]) -> dict[str, Any]:
    """Return what the user's code has put in the namespace."""
    return {name: value for name, value in list(namespace.items()) if name not in _RUNNERS_NAMES}


def describe(namespace: dict[str, Any]) -> list[dict[str, str]]:
    """List the variables. No method of the user's is called, so this changes nothing."""
    return [
        {"name": name, "type": type(value).__name__, "summary": _clip(_summary(value))}
        for name, value in variables(namespace).items()
        if not name.startswith("__")
    ]


def _summary(value: Any) -> str:
    kind = type(value)
    library = kind.__module__.partition(".")[0] if isinstance(kind.__module__, str) else ""
    if kind in (str, bytes):
        return repr(value[:_SUMMARY_LENGTH])
    if kind is int and value.bit_length() > 1000:
        return f"{value.bit_length()} bits"
    if kind in (list, tuple, set, frozenset, dict, bytearray):
        return f"{len(value)} item{'' if len(value) == 1 else 's'}"
    if kind is types.ModuleType:
        return str(value.__name__)
    if kind is types.FunctionType:
        return f"{value.__name__}({', '.join(value.__code__.co_varnames[: value.__code__.co_argcount])})"
    if library == "pandas" and isinstance(value, sys.modules["pandas"].DataFrame):
        return f"{len(value)} rows; columns {', '.join(map(str, value.columns[:_MOST_COLUMNS]))}"
    if library in ("pandas", "numpy") and getattr(value, "shape", None):
        return f"{' × '.join(map(str, value.shape))} of {getattr(value, 'dtype', 'values')}"
    if kind in (int, float, complex, bool, range, type(None)) or library in ("datetime", "decimal", "numpy"):
        return str(value)
    return ""


def _clip(text: str) -> str:
    return text if len(text) <= _SUMMARY_LENGTH else text[: _SUMMARY_LENGTH - 1] + "…"
