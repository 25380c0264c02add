"""Signs that nobody differentiates some code: it is an optimizer, a test, a metric or the like."""

from __future__ import annotations

import ast
from collections.abc import Container
from functools import lru_cache
from pathlib import PurePath

from gradlint.analysis.search import reachable
from gradlint.analysis.values.solver import branches
from gradlint.frameworks.contracts import CONSTRUCTORS, FORWARD_METHODS, OPTIMIZER_STATE
from gradlint.ir.nodes import Frame, Graph, Node
from gradlint.ir.reasons import Basis, Demand, Reason, Site
from gradlint.ops import Op
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.module import Module
from gradlint.outline.syntax import dotted_name
from gradlint.policy import words

Sign = tuple[str, Basis]

_LONGEST_WRAPPER = 12
"""In nodes of the syntax tree: one call."""


def sign_of_inference(operation: Node, owner: Frame, graph: Graph) -> Reason | None:
    """Return the first sign for a hazard that is reported in the frame `owner`."""
    if query := _asks_for_no_gradient(operation):
        return Reason(Demand.INFERENCE, query, "it runs only if this is false", Basis.DECLARED)
    if owner.function and _only_forwards(owner.function, operation):
        text = "the function only forwards to the operation that it is named after"
        return Reason(Demand.INFERENCE, Site(owner, owner.function.syntax), text, Basis.GUESSED)
    sign = sign_in_call(owner, graph.reads_gradients)
    site = Site(owner, owner.function.syntax) if owner.function else operation
    return sign and Reason(Demand.INFERENCE, site, *sign)


def sign_in_call(owner: Frame, read_gradients: Container[Frame] = ()) -> Sign | None:
    """Return a sign that holds for every finding in a frame, whatever its operation."""
    if is_test_file(owner.module):
        return "the file is a test", Basis.GUESSED
    frames = list(owner.stack())
    root = frames[-1].function
    if root and root.name in FORWARD_METHODS and _is_layer(root, frames[-1]):
        return None
    functions = [
        (function, frame)
        for frame in frames
        for function in (frame.function.lineage() if frame.function else ())
    ]
    for function, frame in functions:
        if sign := _sign_in_function(function, frame, frame in read_gradients):
            return sign
    if not _is_untrained_file(owner.module):
        return None
    trained = words.IMAGE_METRICS if _path(owner.module).stem == "metrics" else words.TRAINED
    if any(trained.in_(function.qualified_name) for function, _ in functions):
        return None
    return "the file belongs to an optimizer, a sampler, a metric or the like", Basis.GUESSED


def may_be_trained(name: str) -> bool:
    """Whether a function's name alone outweighs the signs around it."""
    return name in FORWARD_METHODS or words.TRAINED.in_(name)


def _path(module: Module) -> PurePath:
    return module.source.path or PurePath(module.source.filename)


@lru_cache(maxsize=1)
def is_test_file(module: Module) -> bool:
    path = _path(module)
    return (
        words.TEST_FILES.fullmatch(path.stem) is not None or path.parent.name in words.TEST_FOLDERS
    )


@lru_cache(maxsize=1)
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


def _is_layer(function: FunctionOutline, frame: Frame) -> bool:
    """Whether a `forward` or `__call__` belongs to a model, not to a transform or a schedule."""
    return function.name != "__call__" or not _untrained_class(function, frame)


def _own_bases(function: FunctionOutline) -> list[str]:
    return [dotted_name(base) for base in function.owner.syntax.bases] if function.owner else []


def _untrained_class(function: FunctionOutline, frame: Frame) -> str | None:
    """Return the name of a method's class, or of a base of it, that says so."""
    if function.owner is None:
        return None
    if words.OPTIMIZERS.end(function.owner.name):
        return function.owner.name
    bases = (*_own_bases(function), *frame.base_names)
    return next(
        (it for it in bases if words.UNTRAINED_BASES.end(it) or it.endswith("TestCase")), None
    )


def _sign_in_function(
    function: FunctionOutline, frame: Frame, reads_gradients: bool
) -> Sign | None:
    name = function.name
    if base := _untrained_class(function, frame):
        return (
            f"`{name}` is a method of `{base}`, a kind of class that is not trained",
            Basis.GUESSED,
        )
    if _builds_optimizer(function):
        return f"`{name}` builds an optimizer", Basis.LIBRARY
    if _says_no_gradient(function):
        return f"the docstring of `{name}` says that no gradient flows", Basis.DECLARED
    # A training step reads `.grad` too, but it also calls `backward`.
    if reads_gradients and "backward" not in function.contents.attributes:
        return f"`{name}` reads `.grad`, as an optimizer does", Basis.DERIVED
    if name in CONSTRUCTORS:
        is_layer = any(map(words.LAYER_BASES.end, frame.base_names))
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
