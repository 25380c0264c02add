"""Find and fix NaN gradients in PyTorch, JAX, TensorFlow and Keras code without running it."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gradlint.api import check_paths, check_source, fix_source
    from gradlint.facts import Facts
    from gradlint.finding import Confidence, Finding
    from gradlint.frameworks.ops import Op
    from gradlint.ir.nodes import Node
    from gradlint.rulebook.hazard import Hazard
    from gradlint.rulebook.repairs import Floor
    from gradlint.rulebook.rule import Rule
    from gradlint.settings import Settings

__version__ = "0.1.0"

__all__ = [
    "Confidence",
    "Facts",
    "Finding",
    "Floor",
    "Hazard",
    "Node",
    "Op",
    "Rule",
    "Settings",
    "check_paths",
    "check_source",
    "fix_source",
]

# Imported on first use, so that a run answered by the cache does not load the engine.
_HOMES = {
    "Confidence": "finding",
    "Facts": "facts",
    "Finding": "finding",
    "Floor": "rulebook.repairs",
    "Hazard": "rulebook.hazard",
    "Node": "ir.nodes",
    "Op": "frameworks.ops",
    "Rule": "rulebook.rule",
    "Settings": "settings",
    "check_paths": "api",
    "check_source": "api",
    "fix_source": "api",
}

if not TYPE_CHECKING:  # A type checker would take it to mean that every name exists.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'gradlint' has no attribute {name!r}")
        return getattr(importlib.import_module(f"gradlint.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
