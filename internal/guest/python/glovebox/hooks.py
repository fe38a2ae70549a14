"""Adapts a library at the moment when it is imported, in a template or by the user's code."""

import importlib
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Adapter = Callable[[Any], None]
Setting = Callable[[], AbstractContextManager[None]]

_adapters: dict[str, list[Adapter]] = {}
_settings: dict[str, Setting] = {}


def install() -> None:
    """Start watching imports."""
    sys.meta_path.insert(0, _Watcher())


def after_import(name: str, adapt: Adapter, *, during: Setting | None = None) -> None:
    """Call adapt with the module once it has loaded, which may be now.

    If given, `during` makes the context in which the module loads.
    """
    if name in sys.modules:
        adapt(sys.modules[name])
        return
    _adapters.setdefault(name, []).append(adapt)
    if during:
        _settings[name] = during


def lazily(name: str) -> Callable[..., Any]:
    """Return a function such as "charts.movies.adapt", whose module loads only when it is called."""
    module, _, function = f"glovebox.{name}".rpartition(".")
    return lambda *args, **options: getattr(importlib.import_module(module), function)(*args, **options)


class _Watcher:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _adapters:
            return None
        for finder in sys.meta_path:
            if finder is not self and (spec := finder.find_spec(name, path, target)):
                spec.loader = _AdaptingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _AdaptingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        name = module.__name__
        module.__loader__ = module.__spec__.loader = self._loader
        with _settings.get(name, nullcontext)():
            self._loader.exec_module(module)
        for adapt in _adapters.pop(name, ()):
            adapt(module)
