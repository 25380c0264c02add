"""Find and fix NaN gradients in PyTorch, JAX, TensorFlow and Keras code without running it."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gradlint.analysis.domains.evidence import Cause
    from gradlint.analysis.exposure import Exposure
    from gradlint.analysis.patterns import complemented_exponential, factors, number, unwrap
    from gradlint.analysis.search import nearby
    from gradlint.api import check_paths, check_source, fix_source
    from gradlint.finding import Confidence, Finding
    from gradlint.frameworks.packs import Rows
    from gradlint.ir.nodes import Node
    from gradlint.ops import Op
    from gradlint.ops.singular import Family
    from gradlint.reasons import Occurrence, Reason, Role, Why
    from gradlint.rulebook.facts import Facts
    from gradlint.rulebook.hazard import Hazard, Message
    from gradlint.rulebook.repairs import (
        Clip,
        Effect,
        FillGaps,
        Floor,
        GuardByTest,
        GuardOrigin,
        Replace,
        Rewrite,
        SetKeyword,
        SetOperand,
        Watch,
    )
    from gradlint.rulebook.rule import Rule
    from gradlint.running.watch import NonFiniteError, watch
    from gradlint.settings import Settings

__version__ = "0.1.0"

__all__ = [
    "Cause",
    "Clip",
    "Confidence",
    "Effect",
    "Exposure",
    "Facts",
    "Family",
    "FillGaps",
    "Finding",
    "Floor",
    "GuardByTest",
    "GuardOrigin",
    "Hazard",
    "Message",
    "Node",
    "NonFiniteError",
    "Occurrence",
    "Op",
    "Reason",
    "Replace",
    "Rewrite",
    "Role",
    "Rows",
    "Rule",
    "SetKeyword",
    "SetOperand",
    "Settings",
    "Watch",
    "Why",
    "check_paths",
    "check_source",
    "complemented_exponential",
    "factors",
    "fix_source",
    "nearby",
    "number",
    "unwrap",
    "watch",
]

# Imported on first use, so that a run answered by the cache does not load the engine.
_MODULES = {
    "api": "check_paths check_source fix_source",
    "analysis.domains.evidence": "Cause",
    "analysis.patterns": "complemented_exponential factors number unwrap",
    "analysis.exposure": "Exposure",
    "analysis.search": "nearby",
    "finding": "Confidence Finding",
    "frameworks.packs": "Rows",
    "ir.nodes": "Node",
    "reasons": "Occurrence Reason Role Why",
    "ops": "Op",
    "ops.singular": "Family",
    "rulebook.facts": "Facts",
    "rulebook.hazard": "Hazard Message",
    "rulebook.repairs": (
        "Clip Effect FillGaps Floor GuardByTest GuardOrigin Replace Rewrite SetKeyword SetOperand "
        "Watch"
    ),
    "rulebook.rule": "Rule",
    "running.watch": "NonFiniteError watch",
    "settings": "Settings",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

if not TYPE_CHECKING:  # A type checker would take it to mean that every name exists.

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'gradlint' has no attribute {name!r}")
        return getattr(importlib.import_module(f"gradlint.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
