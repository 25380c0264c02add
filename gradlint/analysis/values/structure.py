"""The structure of the result of each operation, given that of its operands."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from gradlint.analysis import patterns
from gradlint.analysis.domains import LARGEST_EPSILON
from gradlint.analysis.domains.evidence import Cause
from gradlint.analysis.domains.structure import UNSTRUCTURED, Structure
from gradlint.analysis.evidence.sources import is_maximum_of_zeros
from gradlint.analysis.evidence.sums import shifting_maximum, still_below_zero
from gradlint.analysis.step import Step
from gradlint.ir.nodes import Kind
from gradlint.ops import CLAMPS, REFLEXIVE, Op
from gradlint.reasons import Why


def structure_of(step: Step) -> Structure:
    op = step.node.op
    if op is not Op.INDEX and (operand := step.passed_on):
        return operand.structure
    rule = _RULES.get(op)
    return rule(step) if rule else UNSTRUCTURED


def _guard_of_first(step: Step) -> Structure:
    return Structure(step.inputs[0].guard)


def _index(step: Step) -> Structure:
    """A slice may miss the element that is not 0."""
    is_gather = step.operand(1).kind >= Kind.ARRAY_LIKE
    return step.inputs[0].structure if is_gather else _guard_of_first(step)


def _join(step: Step) -> Structure:
    return Structure(reduce(Structure.join, (x.structure for x in step.inputs)).guard)


def _multiply(step: Step) -> Structure:
    x, y = step.inputs
    avoid_zero = (
        each.avoids_zero or step.operand(at).kind is Kind.NUMBER for at, each in enumerate((x, y))
    )
    guard = x.guard or y.guard
    return Structure(guard) if guard and all(avoid_zero) else UNSTRUCTURED


def _reduce(step: Step) -> Structure:
    guard, nonzero_element = step.inputs[0].structure
    guard = guard or nonzero_element
    # A cosine reaches 1 however its vectors are kept off 0.
    return Structure(guard) if guard and not step.is_cosine else UNSTRUCTURED


def _divide(step: Step) -> Structure:
    guard = step.inputs[0].guard
    return Structure(guard) if guard and not step.is_cosine else UNSTRUCTURED


def _sum(step: Step) -> Structure:
    x, y = step.inputs
    guard = x.guard or y.guard
    if (index := step.varying) is not None:
        has_epsilon = step.inputs[1 - index].is_epsilon
        return Structure(Why.EPSILON.at(step.node) if has_epsilon else guard)
    if step.node.op is Op.SUB:
        if maximum := shifting_maximum(step.node, x, step.analysis):
            return Structure(None, Why.SHIFTED.at(maximum))
        return UNSTRUCTURED if x.guard and y.guard else Structure(guard)  # two epsilons cancel
    if _lifts_zeros(step):
        return Structure(Why.LIFTED.at(step.node))  # `d + (d == 0) * eps`
    if still_below_zero(step):
        return UNSTRUCTURED
    if x.is_epsilon or y.is_epsilon:
        return Structure(Why.EPSILON.at(step.node))
    return Structure(guard)


def _lifts_zeros(step: Step) -> bool:
    for value, term in patterns.either_way(step.node, Op.ADD):
        masks = [each for each in patterns.factors(term) if step.analysis.of(each).is_mask]
        if any(step.analysis.may_depend(each, value) for each in masks):
            return True
        is_zero = step.inputs[value is not step.node.inputs[0]].zero
        if masks and is_zero and is_zero.cause is not Cause.MASK:
            return True
    return False


def _clamp(step: Step) -> Structure:
    x = step.inputs[step.clamped]
    if step.node.options.flat_on_bounds or is_maximum_of_zeros(step):
        return UNSTRUCTURED
    if x.guard:
        return Structure(x.guard)
    first, second, *_ = step.node.inputs
    if patterns.are_corresponding(first, second, step.analysis):  # neither is a bound
        return UNSTRUCTURED
    reaches_zero = x.zero is not None and step.range.contains(0.0)
    for index in step.clamp_bounds:
        point = step.constant(index)
        if point is None:
            if step.is_floor(index) or not reaches_zero:
                return Structure(Why.UNKNOWN_BOUND.at(step.node))
        elif x.range.contains(point) and step.range.contains(point):
            if 0 < abs(abs(point) - 1) <= LARGEST_EPSILON:
                return Structure(Why.MARGIN.at(step.node))
            reaches_zero |= point == 0
    return UNSTRUCTURED


def _comparison(step: Step) -> Structure:
    """In `y[:, None] == y[None]` each element equals itself."""
    first, second = step.node.inputs
    has_diagonal = patterns.is_pairwise(first, second, step.analysis)
    return Structure(None, Why.NEVER_ZERO.at(step.node)) if has_diagonal else UNSTRUCTURED


def _either(step: Step) -> Structure:
    """`mask | eye` keeps a diagonal, and `mask | ~mask.any(-1)` opens each empty row."""
    parts = [patterns.unwrap(each) for each in step.node.inputs]
    tests = (patterns.unwrap(each.inputs[0]) for each in parts if each.op is Op.NOT)
    opens_rows = any(it.op is Op.ANY and patterns.unwrap(it.inputs[0]) in parts for it in tests)
    if opens_rows or any(each.op is Op.FIXED for each in parts):
        return Structure(None, Why.NEVER_ZERO.at(step.node))
    reasons = (each.structure.nonzero_element for each in step.inputs)
    return Structure(None, next(filter(None, reasons), None))


def _filled_mask(step: Step) -> Structure:
    where, value, _ = step.node.inputs
    has_diagonal = where.op is Op.FIXED and patterns.number(value) == 1
    return Structure(None, Why.NEVER_ZERO.at(step.node)) if has_diagonal else UNSTRUCTURED


_RULES: dict[Op, Callable[[Step], Structure]] = {
    **dict.fromkeys((Op.POW, Op.RECIPROCAL, Op.SMOOTH, Op.TAN), _guard_of_first),
    **dict.fromkeys((Op.SUM, Op.MEAN, Op.MAX, Op.NORM), _reduce),
    **dict.fromkeys((Op.ADD, Op.SUB), _sum),
    **dict.fromkeys(CLAMPS, _clamp),
    **dict.fromkeys(REFLEXIVE, _comparison),
    Op.OR: _either,
    Op.FILL: _filled_mask,
    Op.INDEX: _index,
    Op.JOIN: _join,
    Op.MUL: _multiply,
    Op.DIV: _divide,
}
