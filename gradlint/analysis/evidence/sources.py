"""The operations at which evidence arises: norms, saturation, cosines, clamps and tests."""

from __future__ import annotations

from collections.abc import Iterable

from gradlint.analysis import patterns
from gradlint.analysis.domains.evidence import NO_EVIDENCE, Cause, Evidence, Witness
from gradlint.analysis.evidence.rounding import rounded_away
from gradlint.analysis.evidence.zeros import zero_of
from gradlint.analysis.search import reachable
from gradlint.analysis.step import Step
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import COMPARISONS, COPIES, REFLEXIVE, Op
from gradlint.reasons import Reason, Why, weakest

_OWN_ELEMENTS = (Op.MAX, Op.MIN, Op.QUANTILE)
_SATURATES_BEYOND = 17.0
# What a sum of such values is, when all of them are 0.
SUMMED = {
    Cause.SQUARE: Cause.ENERGY,
    Cause.MAGNITUDE: Cause.ENERGY,
    Cause.ENERGY: Cause.ENERGY,
    Cause.VARIANCE: Cause.VARIANCE,
    Cause.MASK: Cause.COUNT,
    Cause.COUNT: Cause.COUNT,
    Cause.LITERAL: Cause.LITERAL,
}


def _at(step: Step, points: Iterable[float], cause: Cause, reason: Reason) -> Evidence:
    possible = filter(step.range.contains, points)
    return Evidence({point: Witness(cause, step.node, reason, point) for point in possible})


def vanishing(step: Step, cause: Cause) -> Witness | None:
    """Return evidence that the node is 0 because its operand is."""
    if cause is Cause.ENERGY and step.inputs[0].structure.nonzero_element:
        return None
    reason = zero_of(step.node.inputs[0], step.inputs[0], step.analysis)
    return reason and Witness(cause, step.node, reason)


def of_norm(step: Step) -> Evidence:
    return Evidence.of_zero(vanishing(step, Cause.ENERGY))


def of_spread(step: Step, origin: Node | None = None) -> Evidence:
    """`var`, `std` and `max - min` are 0 for constant data, which need not be 0."""
    origin = origin or step.node
    data = step.analysis.of(origin.inputs[0])
    if data.is_constant or data.is_noisy or not step.range.contains(0.0):
        return NO_EVIDENCE
    reason = data.learned or Why.CONSTANT_DATA.at(step.node)
    return Evidence.of_zero(Witness(Cause.VARIANCE, origin, reason))


def of_two_zeros(step: Step) -> Evidence:
    """`hypot` and pairwise distances."""
    operands = zip(step.node.inputs, step.inputs, strict=True)
    first, second = (zero_of(node, bounds, step.analysis) for node, bounds in operands)
    if step.node.op is Op.DISTANCE and step.operand(0).key == step.operand(1).key:
        first = second = Why.SELF_PAIRS.at(step.node)
    return (
        _at(step, [0.0], Cause.ENERGY, weakest(first, second)) if first and second else NO_EVIDENCE
    )


def of_matmul(step: Step) -> Evidence:
    if patterns.is_self_product(step.node, step.analysis):
        return of_norm(step)
    return of_cosine(step) if step.is_cosine else NO_EVIDENCE


def of_cosine(step: Step) -> Evidence:
    if step.traits.is_constant:
        return NO_EVIDENCE
    reason = Why.PARALLEL_VECTORS.at(step.node)
    return _at(step, [1.0, -1.0], Cause.COSINE, reason)


def _saturation(step: Step) -> Reason:
    return Why.SATURATION.at(step.node)


def of_saturating(step: Step) -> Evidence:
    x = step.inputs[0].range
    if step.traits.is_constant or max(-x.low, x.high) < _SATURATES_BEYOND:
        return NO_EVIDENCE
    ends = [end for end in step.range[:2] if end in (-1, 0, 1)]
    return _at(step, ends, Cause.SATURATION, _saturation(step))


def of_log_softmax(step: Step) -> Evidence:
    if step.traits.is_constant:
        return NO_EVIDENCE
    # It rounds to 0, which no range shows for `log_sigmoid`.
    return Evidence.of_zero(Witness(Cause.SATURATION, step.node, _saturation(step)))


def _on_bound(step: Step, point: float) -> Witness:
    reason = Why.BOUND_ON_POINT.at(step.node)
    return Witness(Cause.CLAMP, step.node, reason, point)


def of_relu(step: Step) -> Evidence:
    x = step.inputs[0]
    stops = step.framework is None or step.framework.relu_stops_nan
    if (stops and not step.has_other_derivative) or x.range.low > 0 or x.guard:
        return NO_EVIDENCE
    return Evidence.of_zero(
        (x.zero or x.evidence.below_zero or _on_bound(step, 0.0)).via(step.node)
    )


def of_clamp(step: Step) -> Evidence:
    """`maximum`, `minimum` and `clip`."""
    node, x = step.node, step.inputs[step.clamped]
    if node.options.flat_on_bounds:
        return NO_EVIDENCE
    if is_maximum_of_zeros(step):
        return Evidence.of_zero(step.inputs[0].zero)
    kept, below_zero = x.evidence.within(step.range)
    reaches = dict(kept)
    for index in step.clamp_bounds:
        point = step.constant(index)
        if point is None:  # a bound that is not known may lie anywhere, but a ceiling not below 0
            return NO_EVIDENCE if step.is_floor(index) else Evidence.of_zero(reaches.get(0.0))
        if x.range.contains(point) and step.range.contains(point) and not x.guard:
            inherited = reaches.get(point)
            witness = rounded_away(step, index) or (
                inherited.via(node)
                if inherited and inherited.cause in SUMMED
                else _on_bound(step, point)
            )
            reaches[point] = witness.via(node.inputs[index])
    return Evidence(reaches, below_zero)


def is_maximum_of_zeros(step: Step) -> bool:
    """In `maximum(norm(a), norm(b))` neither operand is a floor for the other."""
    return step.node.op is Op.MAXIMUM and all(each.zero for each in step.inputs)


def of_mask(step: Step) -> Evidence:
    if step.traits.is_constant or step.traits.kind is Kind.NUMBER:
        return NO_EVIDENCE
    doubts = step.analysis.doubts
    if step.node not in doubts:
        doubts[step.node] = _seldom_empty(step)
    reason = doubts[step.node] or Why.EMPTY_MASK.at(step.node)
    return _at(step, [0.0, 1.0], Cause.MASK, reason)


def _seldom_empty(step: Step) -> Reason | None:
    for test in reachable(step.node, lambda at: at.inputs if at.op in (Op.NOT, Op.CAST) else ()):
        if test.op is Op.TEST:
            return Why.ONE_HOT.at(test)
    sides = [patterns.unwrap(each, COPIES) for each in step.node.inputs]
    for value, limit in (sides, sides[::-1]) if step.node.op in COMPARISONS else ():
        source = _taken_from(limit, step.node.op)
        if source and step.analysis.of(source).key == step.analysis.of(value).key:
            return Why.EXTREME.at(limit)
    return None


def _taken_from(limit: Node, comparison: Op) -> Node | None:
    """Return `y` for the limit in `y == y.max()`, `y >= y.mean()` or `y == y.unique()[0]`."""
    if limit.op in _OWN_ELEMENTS or (limit.op is Op.MEAN and comparison in (Op.LE, Op.GE)):
        return patterns.unwrap(limit.inputs[0], COPIES)
    if limit.op is Op.INDEX and comparison in REFLEXIVE:
        return patterns.unwrap(limit, COPIES | {Op.INDEX})
    return None
