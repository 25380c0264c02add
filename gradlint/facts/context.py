"""Recognises code that is seldom differentiated: optimizers, tests, metrics and the like."""

from __future__ import annotations

import ast
from pathlib import PurePath

from gradlint.frameworks import conventions
from gradlint.frameworks.conventions import mentions
from gradlint.graph.nodes import Frame, Graph, Node
from gradlint.outline.definitions import FunctionOutline, dotted_name
from gradlint.outline.module import Module

_NOT_TRAINED = conventions.OPTIMIZERS | conventions.METRICS | conventions.DATA


def is_seldom_differentiated(operation: Node, owner: Frame, graph: Graph) -> bool:
    """Whether a finding in the frame `owner` should be capped at low confidence."""
    if _is_test_file(owner.module):
        return True
    frames = list(owner.stack())
    root = frames[-1].function
    if root and root.name in conventions.FORWARD_METHODS and _is_layer(root, frames[-1]):
        return False
    return any(
        _is_special(function, frame)
        or (frame in graph.reads_gradients and _is_update(function))
        or _only_forwards(function, operation)
        for frame in frames
        for function in (frame.function.lineage() if frame.function else ())
    )


def _is_test_file(module: Module) -> bool:
    path = module.source.path or PurePath(module.source.filename)
    name = path.stem
    return (
        name.startswith("test_")
        or name.endswith("_test")
        or name in ("conftest", "tests", "test_util", "testing")
        or path.parent.name in ("tests", "test")
    )


def _is_layer(function: FunctionOutline, frame: Frame) -> bool:
    """Whether a `forward` or `__call__` belongs to a model, not to a transform or a schedule."""
    return function.name != "__call__" or not _in_special_class(function, frame)


def _in_special_class(function: FunctionOutline, frame: Frame) -> bool:
    if function.owner is None:
        return False
    names = [dotted_name(base).rpartition(".")[2] for base in function.owner.syntax.bases]
    names += [base.rpartition(".")[2] for base in frame.base_names]
    return any(mentions(name, _NOT_TRAINED) or name.endswith("TestCase") for name in names)


def _is_special(function: FunctionOutline, frame: Frame) -> bool:
    name = function.name
    if name.startswith("test_") or _in_special_class(function, frame):
        return True
    if _builds_optimizer(function):
        return True
    if mentions(name, conventions.LOSSES):
        return False
    in_layer = any(conventions.LAYER_BASES.search(base) for base in frame.base_names)
    if name in conventions.CONSTRUCTORS:
        return in_layer
    return mentions(name, conventions.UNTRAINED_FUNCTIONS)


def _builds_optimizer(function: FunctionOutline) -> bool:
    syntax = function.syntax
    if isinstance(syntax, ast.Lambda):
        return False
    results = (syntax.returns, getattr(syntax.body[-1], "value", None))
    return any(each and conventions.OPTIMIZER_STATE.search(dotted_name(each)) for each in results)


def _is_update(function: FunctionOutline) -> bool:
    """A training step reads `.grad` too, but it also computes a loss."""
    return not any(
        isinstance(part, ast.Attribute) and part.attr == "backward"
        for part in ast.walk(function.syntax)
    )


def _only_forwards(function: FunctionOutline, operation: Node) -> bool:
    """Whether a function is a thin wrapper around the operation that it is named after."""
    spelled = (operation.label or "").rpartition(".")[2]
    owner = function.owner.name.lower() if function.owner and function.name == "call" else None
    return (
        operation.frame.function is function
        and bool(spelled)
        and spelled
        in (
            function.name.lstrip("_"),
            owner,
        )
    )
