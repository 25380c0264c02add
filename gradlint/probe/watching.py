"""Gives each framework a watcher, when the script imports it."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Protocol

from .session import Session

# The module whose import is awaited, and the probe's module for it.
_FRAMEWORKS = {
    "torch": "pytorch",
    "jax": "jax",
    "optax": "jax.optax",
    "tensorflow": "tensorflow",
    "keras.src.optimizers.base_optimizer": "keras",
    "keras.src.backend.jax.trainer": "jax.keras",
}


class Watcher(Protocol):
    def finish(self, error: BaseException | None) -> None:
        """Report what is left to tell. `error` is the exception that ended the script."""

    def close(self) -> None: ...


watchers: dict[str, Any] = {}
"""Those of the current session. Patches stay for good, and do nothing without their watcher."""


class Watching:
    def __init__(self, session: Session, on_attach: Callable[[], None] = lambda: None) -> None:
        self.session = session
        self._on_attach = on_attach
        self._finder = _ImportFinder(self._attach)
        sys.meta_path.insert(0, self._finder)
        for name in _FRAMEWORKS:
            if sys.modules.get(name):
                self._attach(name)

    def finish(self, error: BaseException | None) -> None:
        self.session.ending()
        for watcher in list(watchers.values()):
            if self.session.is_active:
                with self.session:
                    watcher.finish(error)

    def close(self) -> None:
        self.session.is_active = False
        if self._finder in sys.meta_path:
            sys.meta_path.remove(self._finder)
        while watchers:
            with self.session:
                watchers.popitem()[1].close()

    def _attach(self, name: str) -> None:
        with self.session:
            module = importlib.import_module(f"{__package__}.{_FRAMEWORKS[name]}")
            if name not in watchers and hasattr(module, "watch"):
                watchers[name] = module.watch(self.session)
            self._on_attach()


def active(name: str) -> Any:
    """Return the watcher of a framework, if it is at work."""
    watcher = watchers.get(name)
    return watcher if watcher is not None and watcher.session.is_active else None


class _ImportFinder:
    """Finds nothing itself, and calls back once the import of a framework is complete."""

    def __init__(self, imported: Callable[[str], None]) -> None:
        self._imported = imported

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _FRAMEWORKS:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                # A folder that merely has the name is a namespace package, with no location.
                if spec.has_location:
                    loader: Any = _Loader(spec.loader, self._imported)
                    spec.loader = loader
                return spec
        return None


class _Loader:
    def __init__(self, real: Any, imported: Callable[[str], None]) -> None:
        self._real = real
        self._imported = imported

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)

    def exec_module(self, module: Any) -> None:
        name = module.__spec__.name
        module.__loader__ = module.__spec__.loader = self._real
        self._real.exec_module(module)
        self._imported(name)
