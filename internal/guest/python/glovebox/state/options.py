"""State that lives in modules: libraries' options, random generators, the directory, the environment.

Only what differs from a new session is saved, so that a later release's defaults still apply.
"""

import importlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

Settings = dict[str, Any]
Change = tuple[str, str, Any]  # module, key, value

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "no_proxy")  # the server decides these anew


def _pandas(pandas: Any) -> Settings:
    def flatten(tree: Settings, prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in tree.items():
            yield from flatten(value, f"{prefix}{key}.") if type(value) is dict else [(prefix + key, value)]

    return dict(flatten(pandas.options.d, ""))


def _process(_os: Any) -> Settings:
    mask = os.umask(0)
    os.umask(mask)
    settings: Settings = {f"${k}": v for k, v in os.environ.items() if k.lower() not in _PROXY_VARIABLES}
    with suppress(FileNotFoundError):  # it has been removed
        settings["directory"] = os.getcwd()
    return {**settings, "umask": mask, "path": list(sys.path), "recursion": sys.getrecursionlimit()}


def _set_process(_os: Any, key: str, value: Any) -> None:
    if key.startswith("$") and value is None:
        os.environ.pop(key[1:], None)
    elif key.startswith("$"):
        os.environ[key[1:]] = value
        if key == "$TZ":
            sys.modules["time"].tzset()
    elif key == "path":  # the runtime's own directories may have moved
        sys.path[:0] = [p for p in value if p not in sys.path and not p.startswith(("/opt/", "/usr/"))]
    else:
        {"directory": os.chdir, "umask": os.umask, "recursion": sys.setrecursionlimit}[key](value)


def _set_filters(warnings: Any, _key: str, filters: list[Any]) -> None:
    warnings.resetwarnings()
    warnings.filters.extend(filters)


# For each module: how to read its settings, and how to set one.
_MODULES: dict[str, tuple[Callable[[Any], Settings], Callable[[Any, str, Any], object]]] = {
    "os": (_process, _set_process),
    "random": (lambda m: {"state": m.getstate()}, lambda m, _, state: m.setstate(state)),
    "warnings": (lambda m: {"filters": list(m.filters)}, _set_filters),
    "decimal": (lambda m: {"context": m.getcontext().copy()}, lambda m, _, c: m.setcontext(c.copy())),
    "numpy": (
        lambda m: {"set_printoptions": m.get_printoptions(), "seterr": m.geterr()},
        lambda m, setter, values: getattr(m, setter)(**values),
    ),
    "numpy.random": (lambda m: {"state": m.get_state()}, lambda m, _, state: m.set_state(state)),
    "pandas": (_pandas, lambda m, key, value: m.set_option(key, value)),
    "matplotlib": (
        lambda m: {key: value for key, value in dict.items(m.rcParams) if key != "backend"},
        lambda m, key, value: m.rcParams.update({key: value}),
    ),
    "sklearn": (lambda m: m.get_config(), lambda m, key, value: m.set_config(**{key: value})),
    "plotly.io._templates": (
        lambda m: {"default": m.templates.default},
        lambda m, key, value: setattr(m.templates, key, value),
    ),
}

_defaults: dict[str, Settings] = {}


def note_defaults() -> None:
    """Call this before any code has run."""
    _defaults.update({name: read(sys.modules[name]) for name, (read, _) in _loaded()})


def changes() -> list[Change]:
    """Return the settings that are not a new session's. One that has been removed is None."""
    found: list[Change] = []
    for name, (read, _) in _loaded():
        with suppress(Exception):  # the code has broken the module, or a new version has other insides
            now, before = read(sys.modules[name]), _defaults.get(name, {})
            found += [(name, key, None) for key in before.keys() - now.keys()]
            found += [
                (name, key, now[key]) for key in now if key not in before or _differ(now[key], before[key])
            ]
    return found


def reset() -> None:
    """Go back to a new session's settings, as far as they are known."""
    for name, key, _ in changes():
        if name in _defaults:
            with suppress(Exception):
                apply((name, key, _defaults[name].get(key)))


def apply(change: Change) -> None:
    """Make one of the changes."""
    name, key, value = change
    _MODULES[name][1](importlib.import_module(name), key, value)


def _loaded() -> list[tuple[str, Any]]:
    return [item for item in _MODULES.items() if item[0] in sys.modules]


def _differ(a: Any, b: Any) -> bool:
    try:
        return bool(a != b)
    except ValueError:  # it holds an array
        return True
