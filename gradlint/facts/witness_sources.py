"""The operations at which evidence arises: norms, saturation, cosines, clamps and tests."""

from __future__ import annotations

from gradlint.facts import shapes
from gradlint.facts.evidence import (
    LARGEST_EPSILON,
    Bounds,
    Cause,
    Witness,
    weakest,
)
from gradlint.facts.flow import walk
from gradlint.facts.ranges import INF
from gradlint.facts.step import Step
from gradlint.facts.zeros import zero_of
from gradlint.finding import Confidence
from gradlint.frameworks import conventions
from gradlint.frameworks.ops import COMPARISONS, FINITENESS_TESTS, UNKNOWNS, Op
from gradlint.ir.nodes import Kind, Node, literal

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


def vanishing(step: Step, cause: Cause) -> Witness | None:
    """Return evidence that the node is 0 because its operand is."""
    confidence = zero_of(step.node.inputs[0], step.inputs[0], step.analysis)
    if confidence is None or (cause is Cause.ENERGY and step.inputs[0].is_occupied):
        return None
    return Witness(cause, step.node, confidence)


def of_norm(step: Step) -> Bounds:
    x = step.inputs[0]
    cause = Cause.ENERGY if step.node.op is Op.NORM else Cause.VARIANCE
    # At 0, PyTorch overwrites the gradient of `std` and of a general norm. It multiplies that of
    # the usual norms by 0, which leaves an infinite one NaN.
    order = literal(step.node.options.ord)
    is_general = isinstance(order, int | float) and 1 < order < INF and order != 2
    is_finite = step.framework is not None and step.node.op in step.framework.finite
    shields = is_finite and (cause is Cause.VARIANCE or is_general)
    if cause is Cause.VARIANCE:  # constant data need not be 0
        traits = step.operand(0)
        ordinary = not (traits.is_constant or traits.is_noisy)
        confidence = Confidence.LOW if traits.is_learned else Confidence.MEDIUM
        witness = Witness(cause, step.node, confidence) if ordinary else None
        return step.zero(witness, is_shielded=shields)
    guarded = x.is_guarded or x.is_occupied
    return step.zero(
        vanishing(step, cause), is_guarded=guarded, is_shielded=shields or x.is_shielded
    )


def of_two_zeros(step: Step) -> Bounds:
    """`hypot` and pairwise distances."""
    found = [
        zero_of(node, x, step.analysis)
        for node, x in zip(step.node.inputs, step.inputs, strict=True)
    ]
    confidences = [each for each in found if each]
    if len(confidences) < len(found):
        return step.result()
    return step.zero(Witness(Cause.ENERGY, step.node, weakest(*confidences)))


def of_matmul(step: Step) -> Bounds:
    if shapes.is_self_product(step.node, step.analysis):
        return step.zero(vanishing(step, Cause.ENERGY))
    return of_cosine(step) if shapes.is_cosine(step.node, step.analysis) else step.result()


def of_cosine(step: Step) -> Bounds:
    if step.traits.is_constant:
        return step.result()
    ends = (end for end in (1.0, -1.0) if step.range.contains(end))
    return step.result(
        {end: Witness(Cause.COSINE, step.node, Confidence.MEDIUM, end) for end in ends}
    )


def of_saturating(step: Step) -> Bounds:
    x = step.inputs[0].range
    if step.traits.is_constant or max(-x.low, x.high) < _SATURATES_BEYOND:
        return step.result()
    confidence = Confidence.LOW if step.traits.is_learned else Confidence.MEDIUM
    ends = [end for end in step.range[:2] if end in (-1, 0, 1)]
    return step.result({end: Witness(Cause.SATURATION, step.node, confidence, end) for end in ends})


def of_relu(step: Step) -> Bounds:
    x = step.inputs[0]
    if step.framework is None or step.framework.relu_stops_nan:
        return step.result(is_shielded=True)
    inherited = x.reaches.get(0.0) or x.dips
    witness = inherited or Witness(Cause.CLAMP, step.node, Confidence.HIGH)
    return step.zero(witness.via(step.node) if x.range.low <= 0 and not x.is_guarded else None)


def of_clamp(step: Step) -> Bounds:
    """`maximum`, `minimum` and `clip`."""
    node = step.node
    if node.options.flat_on_bounds:  # it passes no gradient on its bounds
        return step.result(is_shielded=True)
    index = int(node.op is not Op.CLIP and step.constant(0) is not None)
    x = step.inputs[index]
    reaches = {point: each for point, each in x.reaches.items() if step.range.contains(point)}
    dips = x.dips if step.range.low < 0 else None
    has_margin = False
    for bound, operand in enumerate(node.inputs):
        if bound == index or operand.is_none:
            continue
        point = step.constant(bound)
        if point is None:
            zeros = [each.reaches.get(0.0) for each in step.inputs]
            is_floor = node.op is Op.MAXIMUM or (node.op is Op.CLIP and bound == 1)
            if node.op is Op.MAXIMUM and all(zeros):
                return step.zero(zeros[0])
            reaches = {end: each for end, each in reaches.items() if end == 0 and not is_floor}
            x, dips = x._replace(is_guarded=x.is_guarded or not reaches), None
        elif x.range.contains(point) and step.range.contains(point) and not x.is_guarded:
            witness = step.lost(bound) or Witness(Cause.CLAMP, node, Confidence.HIGH, point)
            inherited = reaches.get(point)
            if inherited and inherited.cause in SUMMED and not witness.lost_epsilon:
                witness = inherited.via(node)
            reaches[point] = witness.via(operand)
            has_margin = has_margin or 0 < abs(abs(point) - 1) <= LARGEST_EPSILON
    return step.result(reaches, dips=dips, is_guarded=x.is_guarded or has_margin)


def of_mask(step: Step) -> Bounds:
    """Return the bounds of a mask."""
    if step.traits.is_constant or step.traits.kind is Kind.NUMBER:
        return step.result()
    # A one-hot row is never empty, and a mean of nothing but NaN is NaN on purpose.
    tests = walk(step.node, lambda each: each.inputs if each.op in (Op.NOT, Op.CAST) else (), 4)
    weak = any(each.op is Op.TEST or each.op in FINITENESS_TESTS for each in tests)
    confidence = Confidence.LOW if weak or _compares_ranks(step.node) else Confidence.MEDIUM
    ends = (end for end in (0.0, 1.0) if step.range.contains(end))
    return step.result({end: Witness(Cause.MASK, step.node, confidence, end) for end in ends})


def _compares_ranks(test: Node) -> bool:
    """Whether a mask picks the largest few elements, of which there is always one."""
    if test.op not in COMPARISONS:
        return False
    return any(
        each.op in (Op.MAX, Op.MIN)
        or conventions.mentions(each.label, conventions.ORDER_STATISTICS)
        for each in walk(test, lambda at: () if at.op in UNKNOWNS else at.inputs, 10)
    )


def of_log_softmax(step: Step) -> Bounds:
    if step.traits.is_constant or step.traits.is_learned:
        return step.result()
    return step.zero(Witness(Cause.SATURATION, step.node, Confidence.MEDIUM))
