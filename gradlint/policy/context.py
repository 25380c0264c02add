"""Signs that nobody differentiates some code: it is an optimizer, a test, a metric or the like."""

from __future__ import annotations

import ast
from collections.abc import Callable, Container
from itertools import pairwise
from pathlib import PurePath

from gradlint.analysis.search import reachable
from gradlint.analysis.values.solver import branches
from gradlint.frameworks.contracts import (
    CONSTRUCTORS,
    EVALUATION_HOOKS,
    FORWARD_METHODS,
    OPTIMIZER_STATE,
    UNTRAINED_HOOKS,
)
from gradlint.frameworks.torch import TORCH
from gradlint.ir.nodes import Frame, Graph, Node
from gradlint.ir.reasons import Basis, Demand, Reason, Site
from gradlint.ops import Op
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.module import Module
from gradlint.outline.paths import shared_depth
from gradlint.outline.syntax import dotted_name
from gradlint.policy import words

Sign = tuple[str, Basis]

_LONGEST_WRAPPER = 12
"""In nodes of the syntax tree: one call."""


def context_of(operation: Node, owner: Frame, flow: Reason, graph: Graph) -> Reason:
    """Return the demand for an operation, given where its gradient flows and the code around it."""
    site = Site(owner, owner.function.syntax) if owner.function else operation
    if flow.says is Demand.NEVER:
        return flow
    if is_test_file(owner.module):
        return Reason(Demand.INFERENCE, site, "the file is a test", Basis.GUESSED)
    if flow.says is Demand.ROOT:
        return flow
    for frame in owner.stack():
        if frame.function and _is_never_trained(frame.function, frame):
            text = f"nobody differentiates what `{frame.function.name}` returns"
            return Reason(Demand.NEVER, Site(frame, frame.function.syntax), text, Basis.LIBRARY)
    if query := _asks_for_no_gradient(operation):
        return Reason(Demand.INFERENCE, query, "it runs only if this is false", Basis.DECLARED)
    if owner.function and not owner.caller and _only_forwards(owner.function, operation):
        text = "the function only forwards to the operation that it is named after"
        return Reason(Demand.INFERENCE, site, text)
    frames = [*owner.stack()]
    top = frames[-1].function
    if top and top.name in FORWARD_METHODS:  # a layer may train through whatever it calls
        frames = frames[-1:]
    for inner, frame in pairwise([owner, *frames]):
        if inner is not frame and inner.function and words.TRAINED.end(inner.function.name):
            break  # a loss is there to be differentiated, whoever holds it
        is_constructor = frame.function and frame.function.name in CONSTRUCTORS
        if is_constructor and inner.is_handed_on:  # what it stores is called later
            continue
        if sign := _sign_in_call(frame, graph.reads_gradients):
            site = Site(frame, frame.function.syntax) if frame.function else operation
            return Reason(Demand.INFERENCE, site, *sign)
    return flow


def _is_never_trained(function: FunctionOutline, frame: Frame) -> bool:
    if function.owner is None:
        return False
    bases = (*_own_bases(function), *frame.base_names)
    ends = UNTRAINED_HOOKS.get(function.name, ())
    return function.name in EVALUATION_HOOKS or any(each.endswith(ends) for each in bases)


def _sign_in_call(frame: Frame, read_gradients: Container[Frame]) -> Sign | None:
    """Return a sign that holds for all that one call computes."""
    functions = list(frame.function.lineage()) if frame.function else []
    for function in functions:
        if sign := _sign_in_function(function, frame, frame in read_gradients):
            return sign
    if not functions and not words.DEMO_FOLDERS.isdisjoint(_path(frame.module).parent.parts[-2:]):
        return "a demo's own lines are differentiated there or nowhere", Basis.GUESSED
    names = (each for function in functions for each in function.qualified_name.split("."))
    if not _is_untrained_file(frame.module) or any(map(words.TRAINED.end, names)):
        return None
    return "the file belongs to an optimizer, a sampler, a dataset or the like", Basis.GUESSED


def counts_as_caller(path: str, hazardous: str) -> bool:
    """Tests and demos neither confirm nor clear a hazard, except one in the same demo."""
    parts = PurePath(path).parent.parts
    shared = shared_depth(path, hazardous)
    folders = words.TEST_FOLDERS | words.DEMO_FOLDERS
    return not words.TEST_FILES.fullmatch(PurePath(path).stem) and folders.isdisjoint(
        parts[shared:]
    )


def is_registration(decorator: ast.expr) -> bool:
    return words.REGISTRIES.in_(dotted_name(decorator))


def _path(module: Module) -> PurePath:
    return module.source.path or PurePath(module.source.filename)


def _once_for_each_file(test: Callable[[Module], bool]) -> Callable[[Module], bool]:
    def remembered(module: Module) -> bool:
        if test not in module.verdicts:
            module.verdicts[test] = test(module)
        return module.verdicts[test]

    return remembered


@_once_for_each_file
def is_test_file(module: Module) -> bool:
    path = _path(module)
    return (
        words.TEST_FILES.fullmatch(path.stem) is not None or path.parent.name in words.TEST_FOLDERS
    )


@_once_for_each_file
def _is_untrained_file(module: Module) -> bool:
    names = (_path(module).stem, *module.packages[1:])
    return any(map(words.UNTRAINED_MODULES.in_, names)) or any(
        _builds_optimizer(function) or any(map(words.OPTIMIZERS.end, _own_bases(function)))
        for function in module.functions
    )


def _asks_for_no_gradient(operation: Node) -> Node | None:
    """Return the test of `requires_grad` that the code runs only after failing."""
    for link in branches(operation.branch):
        for part in _parts(link.condition):
            if words.GRADIENT_QUERIES.search(part.label or ""):
                negations = (each for each in _parts(link.condition) if each.op is Op.NOT)
                if link.holds == any(part in _parts(each) for each in negations):
                    return part
    return None


def _parts(condition: Node) -> list[Node]:
    return reachable(condition, lambda at: at.inputs if at.op in (Op.NOT, Op.AND, Op.OR) else ())


def _own_bases(function: FunctionOutline) -> list[str]:
    return [dotted_name(base) for base in function.owner.syntax.bases] if function.owner else []


def _untrained_class(function: FunctionOutline, frame: Frame) -> str | None:
    """Return the name of a method's class, or of a base of it, that says so."""
    if function.owner is None:
        return None
    bases = (*_own_bases(function), *frame.base_names)
    if base := next(filter(words.PREPROCESSORS.search, bases), None):
        return base
    # A layer may well be called a sampler or a processor, and be trained.
    is_layer = function.name != "__call__" and any(map(words.LAYER_BASES.end, bases))
    for name in (
        () if is_layer and function.name in FORWARD_METHODS else (*bases, function.owner.name)
    ):
        is_foreign_metric = "." in name and name.endswith("Metric")  # a project's own may be a loss
        if words.UNTRAINED_CLASSES.end(name) or name.endswith("TestCase") or is_foreign_metric:
            return name
    return None


def _sign_in_function(
    function: FunctionOutline, frame: Frame, reads_gradients: bool
) -> Sign | None:
    name = function.name
    if base := _untrained_class(function, frame):
        return (
            f"`{name}` is a method of `{base}`, a kind of class that is not trained",
            Basis.DERIVED,
        )
    if _builds_optimizer(function):
        return f"`{name}` builds an optimizer", Basis.LIBRARY
    if _says_no_gradient(function):
        return f"the docstring of `{name}` says that no gradient flows", Basis.DECLARED
    # A training step reads `.grad` too, but it also calls `backward`.
    is_torch = frame.module.framework in (TORCH, None)
    if reads_gradients and is_torch and "backward" not in function.contents.attributes:
        return f"`{name}` reads `.grad`, as an optimizer does", Basis.DERIVED
    if name in CONSTRUCTORS:
        is_layer = function is frame.function and any(map(words.LAYER_BASES.end, frame.base_names))
        return ("a layer's constructor runs before training", Basis.GUESSED) if is_layer else None
    is_untrained = words.UNTRAINED_FUNCTIONS.in_(name) and not words.LOSSES.in_(name)
    if is_untrained or name.startswith("test_"):
        return f"the name `{name}` suggests code that is not trained", Basis.GUESSED
    return None


def _says_no_gradient(function: FunctionOutline) -> bool:
    if isinstance(function.syntax, ast.Lambda):
        return False
    text = (ast.get_docstring(function.syntax, clean=False) or "").lower()
    is_on_topic = "grad" in text or "differentiable" in text  # quicker than the pattern
    return is_on_topic and words.NO_GRADIENT_PHRASES.search(" ".join(text.split())) is not None


def _builds_optimizer(function: FunctionOutline) -> bool:
    syntax = function.syntax
    if isinstance(syntax, ast.Lambda):
        return False
    results = (syntax.returns, getattr(syntax.body[-1], "value", None))
    return any(each and OPTIMIZER_STATE.search(dotted_name(each)) for each in results)


def _only_forwards(function: FunctionOutline, operation: Node) -> bool:
    """Whether a function hands its argument straight to the operation that it is named after."""
    is_call = function.owner is not None and function.name in FORWARD_METHODS
    name = function.owner.name if function.owner and is_call else function.name
    spellings = ((operation.label or "").rpartition(".")[2], str(operation.op))
    is_short = function.contents.size < _LONGEST_WRAPPER
    return (
        operation.frame.function is function
        and isinstance(operation.operand_syntax(0), ast.Name)
        and (
            name.lstrip("_").lower() in spellings
            or (operation.op is Op.NORM and name.endswith("_norm") and is_short)
        )
        and not any(each.op in (Op.SUB, Op.SUM, Op.ADD) for each in operation.inputs)
    )
