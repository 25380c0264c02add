"""Shows what an operand is, whoever calls its function. False means only that nothing shows it."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import NamedTuple

from gradlint.analysis.aftermath.site import FixSite
from gradlint.analysis.search import nearby
from gradlint.analysis.traits import data_inputs
from gradlint.analysis.values.solver import branches
from gradlint.frameworks import canonical
from gradlint.frameworks.needs import NUMPY_METHODS
from gradlint.frameworks.python import DTYPES
from gradlint.ir.nodes import Node, literal
from gradlint.ops import ARITHMETIC, CLAMPS, COMPARISONS, TRUTHS, UNKNOWNS, Op, of_sort
from gradlint.ops.record import Sort
from gradlint.outline.syntax import dotted_name

Judge = Callable[[Node, bool], bool | None]
"""Answers for a value, told whether every caller gets the same. None leaves it to the inputs."""

_MOST_STEPS = 200
_PYTHON_TESTS = {Op.TEST, Op.IS_NONE, Op.CONTAINS}
_NO_TENSORS = {Op.CONSTANT, Op.SIZE, Op.TO_NUMBER, Op.TO_ARRAY, Op.FINFO, *_PYTHON_TESTS}
# As Python's own, these may give a list or a number: `[a, b]`, `not a`, `max(a, 1)`.
_OF_PYTHON = {Op.JOIN, Op.NOT, Op.AND, Op.OR, Op.MAXIMUM, Op.MINIMUM}
_TAKE_NUMBERS = ARITHMETIC | {Op.POW, Op.XLOGY}
_TAKE_ANYTHING = of_sort(Sort.UNKNOWN, Sort.SOURCE, Sort.COPY) | {Op.CAST, Op.JOIN, Op.MERGE}
_ORDERINGS = (COMPARISONS - {Op.EQ, Op.NE}) | CLAMPS | {Op.RELU, Op.MAX, Op.MIN, Op.SOFTMAX}
_REAL = TRUTHS | {Op.ABS, Op.ANGLE, Op.STD, Op.VAR, Op.SIZE, Op.INDICES}
_FLOATING = {
    *(Op.DIV, Op.SQRT, Op.RSQRT, Op.EXP, Op.LOG, Op.LOG1P, Op.SIN, Op.COS, Op.TANH, Op.SIGMOID),
    *(Op.SOFTMAX, Op.LOG_SOFTMAX, Op.MEAN, Op.NORM, Op.NORMALIZE, Op.COSINE, Op.WEIGHT),
    *(Op.STD, Op.VAR, Op.LOGSUMEXP, Op.LOG_SIGMOID, Op.ASIN, Op.ACOS, Op.ATAN, Op.ATAN2),
}
_PROMOTING = ARITHMETIC | {
    *(Op.POW, Op.SQUARE, Op.ABS, Op.SUM, Op.MATMUL, Op.RESHAPE, Op.INDEX, Op.IDENTITY, Op.MERGE)
}


def is_tensor(node: Node, index: int, site: FixSite) -> bool:
    """Whether an operand is a tensor of the fix's framework: no array, number or other tensor."""

    def judge(value: Node, is_own: bool) -> bool | None:
        if _is_annotated(value, site) or _must_be_tensor(value, node, site):
            return True
        if not is_own or value.op in _NO_TENSORS:
            return False
        if _is_by_framework(value, site):
            return None if value.op is Op.CALL else value.op not in UNKNOWNS
        is_foreign = value.framework not in (None, site.framework)
        return False if is_foreign or value.op in UNKNOWNS or value.op in _OF_PYTHON else None

    return _Descent(judge, any, site, {}).of(node, index)


def is_floating(node: Node, index: int, site: FixSite) -> bool:
    """Whether an operand holds floating-point numbers, real or complex."""

    def judge(value: Node, is_own: bool) -> bool | None:
        is_layer = value.op is Op.CALL and any(each.op is Op.WEIGHT for each in value.inputs)
        if _is_annotated_as_float(value, site):
            return True
        if value.op in _FLOATING or is_layer or _states_float(value):
            return is_own
        return None if is_own and value.op in _PROMOTING else False

    return _Descent(judge, any, site, {}).of(node, index)


def is_real(node: Node, index: int, site: FixSite) -> bool:
    """Whether an operand is real. All is, in code that has no way to make or use a complex."""
    facts = site.facts
    orderings = () if site.framework.orders_complex else _ORDERINGS

    def judge(value: Node, is_own: bool) -> bool | None:
        if any(it.op in orderings and _runs_with(it, node, site) for it in facts.users(value)):
            return True
        if (
            value.op in _REAL
            or value.op in orderings
            or _states_float(value)
            or isinstance(value.value, int)
        ):
            return is_own
        return None if is_own and (value.op in _PROMOTING or value.op in _FLOATING) else False

    is_made = facts.traits(node.inputs[index]).dtype == "complex" or any(
        op in facts.by_operation for op in (Op.FOURIER, Op.COMPLEX)
    )
    return not (is_made or site.file.has_complex) or _Descent(judge, all, site, {}).of(node, index)


def is_converted(node: Node, index: int, site: FixSite) -> bool:
    """Whether an operation makes the same tensor of an array or a number as a `where` does."""
    others = [at for at in range(len(node.inputs)) if at != index]
    if site.framework.has_weak_scalars:
        return _is_by_framework(node, site) or any(is_tensor(node, at, site) for at in others)
    is_alone = all(node.inputs[at].op is Op.CONSTANT for at in others)
    return not site.framework.takes_only_tensors and _is_by_framework(node, site) and is_alone


class _Descent(NamedTuple):
    """Takes a question from an operand down to its inputs, until the judge has an answer."""

    judge: Judge
    combine: Callable[[list[bool]], bool]
    site: FixSite
    known: dict[tuple[Node, bool], bool]

    def of(self, user: Node, index: int) -> bool:
        value = user.inputs[index]
        key = value, _is_own(user, index, self.site)
        if key not in self.known and len(self.known) < _MOST_STEPS:
            self.known[key] = False
            if (answer := self.judge(*key)) is None:
                sources = (it for it in data_inputs(value) if not it.is_none)
                found = [self.of(value, value.inputs.index(each)) for each in sources]
                answer = bool(found) and (all if value.op is Op.MERGE else self.combine)(found)
            self.known[key] = answer
        return self.known.get(key, False)


def _is_own(user: Node, index: int, site: FixSite) -> bool:
    """In a helper that is seen through one call, that call sets the arguments and the branches."""
    frame, written = site.frame, user.operand_syntax(index)
    if frame.caller is None or frame.function is None:
        return True
    if user.frame is frame and isinstance(written, ast.Name):
        is_parameter = any(each.arg == written.id for each, _ in frame.function.parameters)
        if is_parameter or len(site.scope.stores.get(written.id, ())) != 1:
            return False
    return frame in user.inputs[index].frame.stack() and not isinstance(written, ast.IfExp)


def _states_float(value: Node) -> bool:
    stated = DTYPES.get(str(literal(value.options.dtype)), "")
    return isinstance(value.value, float) or "float" in stated


def _is_by_framework(node: Node, site: FixSite) -> bool:
    """Whether a node is a call that only the fix's framework has."""
    is_method = node.label is not None and "." not in node.label
    if is_method and (node.label in NUMPY_METHODS or site.file.has_other_tensors):
        return False
    return node.framework is not None and node.framework.name == site.framework.name


def _must_be_tensor(value: Node, at: Node, site: FixSite) -> bool:
    """Whether the code raises for anything else, as `torch.sin(2 * value)` does."""
    if not site.framework.takes_only_tensors:
        return False

    def users(of: Node) -> list[Node]:
        return [each for each in site.facts.users(of) if _runs_with(each, at, site)]

    def of_same_kind(of: Node) -> list[Node]:
        plain = (it for it in users(of) if it.framework is None and it.op not in _TAKE_ANYTHING)
        return [it for it in plain if it.op is not Op.INDEX and _variables(it) == {of}]

    return any(
        _is_by_framework(user, site) and _refuses_others(user, each)
        for each in nearby(value, of_same_kind)
        for user in users(each)
    )


def _variables(node: Node) -> set[Node]:
    return {each for each in node.inputs if each.op is not Op.CONSTANT}


def _refuses_others(call: Node, operand: Node) -> bool:
    if "." not in (call.label or ".") and call.op not in UNKNOWNS:  # a method
        return operand is call.inputs[0] and call.op is not Op.FILLED
    if call.op in _TAKE_NUMBERS:  # `torch.div(1, x)`
        return _variables(call) == {operand}
    is_strict = operand is call.inputs[0] or call.op in (Op.HYPOT, Op.ATAN2, Op.MATMUL)
    return is_strict and call.op not in _TAKE_ANYTHING


def _runs_with(user: Node, node: Node, site: FixSite) -> bool:
    """Whether one operation runs whenever another does."""
    is_as_sure = user.branch is None or any(it is user.branch for it in branches(node.branch))
    return is_as_sure and site.frame in user.frame.stack()


def _is_annotated(value: Node, site: FixSite) -> bool:
    is_plain = value.op is Op.INPUT and all(each.is_none for each in value.inputs)
    annotation = getattr(value.syntax, "annotation", None)
    if not is_plain or value.frame is not site.frame or annotation is None:
        return False
    name, dot, rest = _only_type_in(annotation).partition(".")
    path = f"{site.frame.module.origins.get(name)}{dot}{rest}"
    return canonical(path) in site.framework.tensor_types


def _is_annotated_as_float(value: Node, site: FixSite) -> bool:
    """As by jaxtyping's `Float[Array, "n"]`."""
    annotation = getattr(value.syntax, "annotation", None)
    if not (isinstance(annotation, ast.Subscript) and _is_annotated(value, site)):
        return False
    name, dot, rest = dotted_name(annotation.value).partition(".")
    return f"{site.frame.module.origins.get(name)}{dot}{rest}".startswith("jaxtyping.Float")


def _only_type_in(annotation: ast.expr) -> str:
    """Return the `T` of `"T"`, `T | None`, `Optional[T]` or `Float[T, "n d"]`."""
    match annotation:
        case ast.Constant(value=str(text)):
            return text
        case ast.BinOp(left=left, right=ast.Constant(value=None)):
            return _only_type_in(left)
        case ast.Subscript(value=generic, slice=inner):
            first, *rest = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            allowed = type(None) if dotted_name(generic).endswith("Union") else str
            is_one_type = all(isinstance(getattr(each, "value", 0), allowed) for each in rest)
            return _only_type_in(first) if is_one_type else ""
    return dotted_name(annotation)
