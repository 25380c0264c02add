"""Recognises code that is seldom differentiated: optimizers, tests, metrics and the like."""

from __future__ import annotations

import ast
from collections.abc import Container
from functools import lru_cache
from pathlib import PurePath

from gradlint.facts.bounds import guards
from gradlint.facts.flow import walk
from gradlint.frameworks import conventions
from gradlint.frameworks.conventions import ends_in, mentions
from gradlint.frameworks.ops import Op
from gradlint.ir.nodes import Frame, Graph, Node
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.module import Module
from gradlint.outline.syntax import dotted_name


def is_seldom_differentiated(operation: Node, owner: Frame, graph: Graph) -> bool:
    """Whether a finding in the frame `owner` should be capped at low confidence."""
    if _asks_for_no_gradient(operation):
        return True
    if owner.function and _only_forwards(owner.function, operation):
        return True
    return is_seldom_differentiated_call(owner, graph.reads_gradients)


def is_seldom_differentiated_call(owner: Frame, read_gradients: Container[Frame] = ()) -> bool:
    """Whether that holds for every finding in a frame, whatever its operation."""
    if is_test_file(owner.module):
        return True
    frames = list(owner.stack())
    root = frames[-1].function
    if root and root.name in conventions.FORWARD_METHODS and _is_layer(root, frames[-1]):
        return False
    functions = [
        (function, frame)
        for frame in frames
        for function in (frame.function.lineage() if frame.function else ())
    ]
    if any(_is_special(function, frame, frame in read_gradients) for function, frame in functions):
        return True
    names = [function.qualified_name for function, _ in functions]
    if not _is_special_file(owner.module):
        return False
    in_metrics = _path(owner.module).stem == "metrics"
    trained = conventions.IMAGE_METRICS if in_metrics else conventions.TRAINED
    return not any(mentions(name, trained) for name in names)


def _path(module: Module) -> PurePath:
    return module.source.path or PurePath(module.source.filename)


@lru_cache(maxsize=1)
def is_test_file(module: Module) -> bool:
    name = _path(module).stem
    return (
        name.startswith("test_")
        or name.endswith("_test")
        or name in ("conftest", "tests", "test_util", "testing")
        or _path(module).parent.name in ("tests", "test")
    )


@lru_cache(maxsize=1)
def _is_special_file(module: Module) -> bool:
    """Whether a file defines an optimizer, or is filed under optimizers, samplers or metrics."""
    names = (_path(module).stem, *module.packages[1:])
    return any(mentions(name, conventions.UNTRAINED_MODULES) for name in names) or any(
        _builds_optimizer(function)
        or (function.owner and any(map(conventions.is_optimizer, _own_bases(function))))
        for function in module.functions
    )


def _asks_for_no_gradient(operation: Node) -> bool:
    """Whether the code runs only after a test of `requires_grad`."""
    return any(
        conventions.GRADIENT_QUERIES.search(node.label or "")
        and link.holds == _is_negated(link.condition, node)
        for link in guards(operation.branch)
        for node in walk(link.condition, lambda each: each.inputs)
    )


def _is_negated(condition: Node, query: Node) -> bool:
    negations = (each for each in walk(condition, lambda at: at.inputs) if each.op is Op.NOT)
    return any(query in walk(each, lambda at: at.inputs) for each in negations)


def _is_layer(function: FunctionOutline, frame: Frame) -> bool:
    """Whether a `forward` or `__call__` belongs to a model, not to a transform or a schedule."""
    return function.name != "__call__" or not _in_special_class(function, frame)


def _own_bases(function: FunctionOutline) -> list[str]:
    return [dotted_name(base) for base in function.owner.syntax.bases] if function.owner else []


def _in_special_class(function: FunctionOutline, frame: Frame) -> bool:
    if function.owner is None:
        return False
    names = (*_own_bases(function), *frame.base_names)
    return conventions.is_optimizer(function.owner.name) or any(
        ends_in(name, conventions.UNTRAINED_BASES) or name.endswith("TestCase") for name in names
    )


def _is_special(function: FunctionOutline, frame: Frame, reads_gradients: bool) -> bool:
    name = function.name
    if (
        name.startswith("test_")
        or _in_special_class(function, frame)
        or _builds_optimizer(function)
    ):
        return True
    if not isinstance(function.syntax, ast.Lambda) and conventions.says_no_gradient(
        ast.get_docstring(function.syntax, clean=False) or ""
    ):
        return True
    # A training step reads `.grad` too, but it also calls `backward`.
    if reads_gradients and "backward" not in function.contents.attributes:
        return True
    if name in conventions.CONSTRUCTORS:
        return any(conventions.LAYER_BASES.search(base) for base in frame.base_names)
    return mentions(name, conventions.UNTRAINED_FUNCTIONS) and not mentions(
        name, conventions.LOSSES
    )


def _builds_optimizer(function: FunctionOutline) -> bool:
    syntax = function.syntax
    if isinstance(syntax, ast.Lambda):
        return False
    results = (syntax.returns, getattr(syntax.body[-1], "value", None))
    return any(each and conventions.OPTIMIZER_STATE.search(dotted_name(each)) for each in results)


def _only_forwards(function: FunctionOutline, operation: Node) -> bool:
    """Whether a function hands its argument straight to the operation that it is named after."""
    is_call = function.owner is not None and function.name in conventions.FORWARD_METHODS
    name = function.owner.name if function.owner and is_call else function.name
    spellings = ((operation.label or "").rpartition(".")[2], str(operation.op))
    return (
        operation.frame.function is function
        and isinstance(operation.operand_syntax(0), ast.Name)
        and (
            name.lstrip("_").lower() in spellings
            or (operation.op is Op.NORM and name.endswith("_norm") and function.contents.size < 12)
        )
        and not any(each.op in (Op.SUB, Op.SUM, Op.ADD) for each in operation.inputs)
    )
