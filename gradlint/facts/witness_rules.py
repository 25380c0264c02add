"""Where evidence arises, and how each operation carries it forward."""

from __future__ import annotations

import math
from collections.abc import Callable

from gradlint.facts import shapes
from gradlint.facts.evidence import (
    LARGEST_EPSILON,
    NOTHING,
    Bounds,
    Cause,
    Reaches,
    Witness,
    is_epsilon,
    strongest,
    weakest,
)
from gradlint.facts.flow import walk
from gradlint.facts.ranges import INF, Range, round_to
from gradlint.facts.step import Step
from gradlint.facts.traits import TraitAnalysis, data_inputs
from gradlint.facts.zeros import zero_of
from gradlint.finding import Confidence
from gradlint.frameworks import conventions
from gradlint.frameworks.ops import COMPARISONS, COPIES, FINITENESS_TESTS, UNKNOWNS, VIEWS, Op
from gradlint.graph.nodes import Kind, Node

_LARGEST_ROUNDING_ERROR = 1e-4
_SATURATES_BEYOND = 17.0

# What a sum of such values is, when all of them are 0.
_SUMMED = {
    Cause.SQUARE: Cause.ENERGY,
    Cause.MAGNITUDE: Cause.ENERGY,
    Cause.ENERGY: Cause.ENERGY,
    Cause.VARIANCE: Cause.VARIANCE,
    Cause.MASK: Cause.COUNT,
    Cause.COUNT: Cause.COUNT,
    Cause.LITERAL: Cause.LITERAL,
}


def _vanishing(step: Step, cause: Cause) -> Witness | None:
    """Return evidence that the node is 0 because its operand is."""
    confidence = zero_of(step.node.inputs[0], step.inputs[0], step.analysis)
    if confidence is None or (cause is Cause.ENERGY and step.inputs[0].is_occupied):
        return None
    return Witness(cause, step.node, confidence)


def _keeping_zero(step: Step, reaches: Reaches) -> Bounds:
    x = step.inputs[0]
    return step.result(
        reaches, is_guarded=x.is_guarded, is_occupied=x.is_occupied, is_shielded=x.is_shielded
    )


def _copy(step: Step) -> Bounds:
    x = step.inputs[0]
    if step.traits.dtype == "bool" and step.operand(0).dtype != "bool":
        return truth(step)
    written = x.written if step.traits.dtype in (None, step.operand(0).dtype) else None
    return x._replace(range=step.range, written=written or x.written)


def _index(step: Step) -> Bounds:
    x = step.inputs[0]
    if step.operand(1).kind >= Kind.ARRAY_LIKE:  # it may be chosen to leave the point out
        reaches = {
            point: witness if witness.cause is Cause.SATURATION else witness.doubted()
            for point, witness in x.reaches.items()
        }
        return x._replace(range=step.range, reaches=reaches, dips=x.dips and x.dips.doubted())
    return x._replace(range=step.range, is_occupied=False)


def _join(step: Step) -> Bounds:
    reaches = {point: each for x in step.inputs for point, each in x.reaches.items()}
    if any(0.0 not in x.reaches for x in step.inputs) and 0.0 in reaches:
        reaches[0.0] = reaches[0.0].doubted()
    return step.result(reaches, is_guarded=all(x.is_guarded for x in step.inputs))


def _even(step: Step) -> Bounds:
    """`abs(x)`, and `x * x` in any spelling."""
    x, is_abs = step.inputs[0], step.node.op is Op.ABS
    reaches = step.mapped(x.reaches, abs if is_abs else lambda point: point * point)
    inherited = reaches.get(0.0)
    if inherited is None or inherited.cause not in (
        Cause.ENERGY,
        Cause.VARIANCE,
        Cause.COUNT,
        Cause.MASK,
    ):
        reaches.pop(0.0, None)
        if witness := _vanishing(step, Cause.MAGNITUDE if is_abs else Cause.SQUARE):
            reaches[0.0] = witness
    return _keeping_zero(step, reaches)


def _root(step: Step) -> Bounds:
    return _keeping_zero(step, step.mapped(step.inputs[0].reaches, math.sqrt))


def _power(step: Step) -> Bounds:
    if shapes.squared(step.node, step.analysis):
        return _even(step)
    if step.inputs[1].range.high <= 0:
        return step.result(is_guarded=step.inputs[0].is_guarded)
    fixed = {point: each for point, each in step.inputs[0].reaches.items() if point in (0, 1)}
    return _keeping_zero(step, fixed)


def _negate(step: Step) -> Bounds:
    return _keeping_zero(step, step.mapped(step.inputs[0].reaches, lambda point: -point))


def _scaled(step: Step, x: Bounds, factor: float) -> Bounds:
    reaches = step.mapped(x.reaches, lambda point: point * factor) if factor else NOTHING
    return x._replace(
        range=step.range, reaches=reaches, dips=x.dips if factor > 0 else None, written=None
    )


def _multiply(step: Step) -> Bounds:
    if shapes.squared(step.node, step.analysis):
        return _even(step)
    for index in (0, 1):
        if (factor := step.constant(index)) is not None:
            return _scaled(step, step.inputs[1 - index], factor)
    x, y = step.inputs
    off_zero = [each.is_guarded or each.range.excludes_zero for each in (x, y)]
    off_zero = [
        off or step.operand(index).kind is Kind.NUMBER for index, off in enumerate(off_zero)
    ]
    witness = strongest(x.reaches.get(0.0), y.reaches.get(0.0))
    if witness is None and (repeated := _repeated_factor(step)):
        confidence = zero_of(repeated, Bounds(), step.analysis)
        witness = Witness(Cause.SQUARE, step.node, confidence) if confidence else None
        witness = (
            None
            if any(off_zero[index] for index in (0, 1) if step.node.inputs[index] is repeated)
            else witness
        )
    return step.zero(
        witness,
        dips=strongest(x.dips, y.dips),
        is_guarded=all(off_zero) and (x.is_guarded or y.is_guarded),
    )


def _repeated_factor(step: Step) -> Node | None:
    """Return `x` for a product like `w * x * x`."""
    last = step.node.inputs[1]
    key = step.analysis.of(last).key
    earlier = shapes.factors(step.node.inputs[0])
    return last if any(step.analysis.of(each).key == key for each in earlier) else None


def _divide(step: Step) -> Bounds:
    x = step.inputs[0]
    if divisor := step.constant(1):
        return _scaled(step, x, 1 / divisor)
    if shapes.is_cosine(step.node, step.analysis):
        return _cosine(step)
    return step.zero(x.reaches.get(0.0), dips=x.dips, is_guarded=x.is_guarded)


def _add(step: Step) -> Bounds:
    """`x + y` and `x - y`."""
    node, (x, y) = step.node, step.inputs
    sign = 1 if node.op is Op.ADD else -1
    if step.constant(1) is not None:
        result = _shifted(step, 0, 1, sign)
    elif step.constant(0) is not None:
        result = _shifted(step, 1, sign, 1)
    elif sign > 0:
        result = _sum_of_two(step)
    else:
        result = step.result(is_guarded=x.is_guarded or y.is_guarded)
        if (maximum := _maximum_of(node.inputs[1], node.inputs[0], step.analysis)) is not None:
            if maximum.option("where") and not x.is_guarded:
                return step.result({INF: Witness(Cause.UNSHIFTED, maximum, Confidence.MEDIUM)})
            return Bounds(step.range.intersect(Range(-INF, 0.0)), is_occupied=True)
    subtracts = sign < 0 or any(map(shapes.is_negated, node.inputs))
    if subtracts and step.range.low < 0 and not result.is_guarded and result.dips is None:
        result = _cancellation(step, result)
    return result


def _maximum_of(node: Node, operand: Node, analysis: TraitAnalysis) -> Node | None:
    node = shapes.unwrap(node, COPIES)
    if node.op is not Op.MAX:
        return None
    same = analysis.of(shapes.unwrap(node.inputs[0])).key == analysis.of(shapes.unwrap(operand)).key
    return node if same else None


def _cancellation(step: Step, result: Bounds) -> Bounds:
    zero = result.reaches.get(0.0)
    if zero and (zero.cause is Cause.COSINE or zero.lost_epsilon):
        return result._replace(dips=zero)
    sides = [each for each in step.node.inputs if shapes.has_squares(each, step.analysis)]
    if not sides or step.range.high < 0 or step.traits.is_constant:
        return result
    # A margin counts even if an unknown function rearranges the values afterwards.
    if any(each.op is Op.CLIP and _has_margin(each) for each in walk(step.node, data_inputs, 12)):
        return result
    confidence = Confidence.LOW if step.traits.is_learned else Confidence.MEDIUM
    witness = Witness(Cause.CANCELLATION, step.node, confidence)
    return result._replace(reaches={0.0: witness}, dips=witness)


def _has_margin(clip: Node) -> bool:
    return any(bound.op in (Op.ADD, Op.SUB) for bound in clip.inputs[1:])


def _shifted(step: Step, index: int, sign: int, constant_sign: int) -> Bounds:
    """Return the bounds of `sign * x + constant_sign * constant`."""
    x, other = step.inputs[index], step.inputs[1 - index]
    offset = constant_sign * (step.constant(1 - index) or 0.0)
    reaches = step.mapped(x.reaches, lambda point: sign * point + offset)
    lost = step.lost(1 - index) or _folded(step, index, offset)
    if lost and (lost.folded or step.range.contains(0.0)):
        range_ = step.range._replace(low=min(step.range.low, 0.0))
        return Bounds(range_, {0.0: lost}, x.dips, is_shielded=x.is_shielded)
    if offset == 0:
        constant = step.node.inputs[1 - index]
        reaches = {point: witness.via(constant) for point, witness in reaches.items()}
    dips = x.dips if sign > 0 and offset <= _LARGEST_ROUNDING_ERROR else None
    guards = is_epsilon(other) or other.is_guarded
    # `1 - x` is 0 on a bound of `x`, where the shield is.
    shielded = x.is_shielded and (offset == 0 or 0 in step.range[:2])
    return step.result(reaches, dips=dips, is_guarded=x.is_guarded or guards, is_shielded=shielded)


def _folded(step: Step, index: int, epsilon: float) -> Witness | None:
    """Return evidence if a compiler merges the epsilon of `c - x + eps` into `c`, losing it."""
    operand, constant = step.node.inputs[index], step.node.inputs[1 - index]
    if not (step.framework and step.framework.folds_constants) or operand.op is not Op.SUB:
        return None
    first = shapes.number(operand.inputs[0])
    if not first or step.inputs[1 - index].written is None or not 0 < epsilon <= LARGEST_EPSILON:
        return None
    dtype = step.traits.dtype
    if round_to(first + epsilon, dtype) != first or not step.inputs[index].range.contains(0.0):
        return None
    unsure = dtype is None and constant.frame.module.mentions_double_precision
    confidence = Confidence.LOW if unsure else Confidence.HIGH
    return Witness(Cause.EPSILON, step.node, confidence, lost_epsilon=constant, folded=True)


def _sum_of_two(step: Step) -> Bounds:
    x, y = step.inputs
    first, second = x.reaches.get(0.0), y.reaches.get(0.0)
    # `d + (d == 0) * eps` lifts just the zeros.
    lifted = bool(first and second and (first.cause is Cause.MASK) != (second.cause is Cause.MASK))
    numbers = [step.operand(index).kind is Kind.NUMBER for index in (0, 1)]
    guarded = lifted or any(numbers) or any(each.is_guarded or is_epsilon(each) for each in (x, y))
    if x.dips or y.dips:
        dips, other = (x.dips, y) if x.dips else (y.dips, x)
        small = 0.0 in other.reaches or other.range.high <= _LARGEST_ROUNDING_ERROR
        if small and not lifted:
            return step.zero(dips if 0.0 in other.reaches else None, dips=dips)
    if not first or not second or guarded:
        return step.result(is_guarded=guarded)
    if first.cause is second.cause is Cause.SATURATION:
        mixed = all(each.op is Op.MUL for each in step.node.inputs)
        return step.result({0.0: first, 1.0: first} if mixed else NOTHING)
    if _exclude_each_other(first, second, step.analysis):
        return step.result()
    cause = _SUMMED.get(first.cause, first.cause) if second.cause in _SUMMED else second.cause
    confidence = weakest(first.confidence, second.confidence)
    witness = first._replace(cause=cause, confidence=confidence).via(second.origin).via(step.node)
    return step.zero(witness, is_shielded=x.is_shielded and y.is_shielded)


def _exclude_each_other(first: Witness, second: Witness, analysis: TraitAnalysis) -> bool:
    """Whether two terms vanish at different values of one variable, as `x**2` and `(1 - x)**2`."""
    subjects, bases = [], []
    for witness in (first, second):
        node = witness.origin.inputs[0] if witness.origin.inputs else witness.origin
        subjects.append(analysis.of(node).key)
        while node.op in VIEWS or node.op in (Op.SIN, Op.COS, Op.NEG, Op.ADD, Op.SUB, Op.MUL):
            varying = [each for each in node.inputs if analysis.of(each).kind is not Kind.NUMBER]
            if len(varying) != 1:
                break
            node = varying[0]
        bases.append(analysis.of(node).key)
    return bases[0] == bases[1] and subjects[0] != subjects[1]


def _reduce(step: Step) -> Bounds:
    x, operand = step.inputs[0], shapes.unwrap(step.node.inputs[0])
    is_cosine = step.node.op is Op.SUM and shapes.is_cosine(step.node, step.analysis)
    if is_cosine and not shapes.squared(operand, step.analysis):
        return _cosine(step)
    witness = x.reaches.get(0.0)
    if witness and witness.cause is Cause.SATURATION and operand.op is Op.MUL:
        return step.result({0.0: witness, 1.0: witness})  # one class's probability
    if witness is None or x.is_occupied or x.is_guarded:
        return step.result(is_guarded=x.is_guarded or x.is_occupied, dips=x.dips)
    if witness.cause is Cause.MASK and step.node.op is Op.MEAN and step.node.option("pooled"):
        witness = witness.doubted()  # a window holds at least the element that it is centred on
    if witness.cause in _SUMMED:
        witness = witness._replace(cause=_SUMMED[witness.cause])
    elif witness.cause not in (Cause.CANCELLATION, Cause.EPSILON):
        witness = witness.doubted()
    return step.zero(witness.via(step.node), dips=x.dips, is_shielded=x.is_shielded)


def _norm(step: Step) -> Bounds:
    x = step.inputs[0]
    cause = Cause.ENERGY if step.node.op is Op.NORM else Cause.VARIANCE
    # At 0, PyTorch overwrites the gradient of `std` and of a general norm. It multiplies that of
    # the usual norms by 0, which leaves an infinite one NaN.
    order = step.node.literal("ord")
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
        _vanishing(step, cause), is_guarded=guarded, is_shielded=shields or x.is_shielded
    )


def _both_zero(step: Step) -> Bounds:
    """`hypot` and pairwise distances."""
    found = [
        zero_of(node, x, step.analysis)
        for node, x in zip(step.node.inputs, step.inputs, strict=True)
    ]
    confidences = [each for each in found if each]
    if len(confidences) < len(found):
        return step.result()
    return step.zero(Witness(Cause.ENERGY, step.node, weakest(*confidences)))


def _matmul(step: Step) -> Bounds:
    if shapes.is_self_product(step.node, step.analysis):
        return step.zero(_vanishing(step, Cause.ENERGY))
    return _cosine(step) if shapes.is_cosine(step.node, step.analysis) else step.result()


def _cosine(step: Step) -> Bounds:
    if step.traits.is_constant:
        return step.result()
    ends = (end for end in (1.0, -1.0) if step.range.contains(end))
    return step.result(
        {end: Witness(Cause.COSINE, step.node, Confidence.MEDIUM, end) for end in ends}
    )


def _saturating(step: Step) -> Bounds:
    x = step.inputs[0].range
    if step.traits.is_constant or max(-x.low, x.high) < _SATURATES_BEYOND:
        return step.result()
    confidence = Confidence.LOW if step.traits.is_learned else Confidence.MEDIUM
    ends = [end for end in step.range[:2] if end in (-1, 0, 1)]
    return step.result({end: Witness(Cause.SATURATION, step.node, confidence, end) for end in ends})


def _relu(step: Step) -> Bounds:
    x = step.inputs[0]
    if step.framework is None or step.framework.relu_stops_nan:
        return step.result(is_shielded=True)
    inherited = x.reaches.get(0.0) or x.dips
    witness = inherited or Witness(Cause.CLAMP, step.node, Confidence.HIGH)
    return step.zero(witness.via(step.node) if x.range.low <= 0 and not x.is_guarded else None)


def _clamp(step: Step) -> Bounds:
    """`maximum`, `minimum` and `clip`."""
    node = step.node
    if node.literal("shields"):  # it passes no gradient on its bounds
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
            if inherited and inherited.cause in _SUMMED and not witness.lost_epsilon:
                witness = inherited.via(node)
            reaches[point] = witness.via(operand)
            has_margin = has_margin or 0 < abs(abs(point) - 1) <= LARGEST_EPSILON
    return step.result(reaches, dips=dips, is_guarded=x.is_guarded or has_margin)


def truth(step: Step) -> Bounds:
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


def _log_softmax(step: Step) -> Bounds:
    if step.traits.is_constant or step.traits.is_learned:
        return step.result()
    return step.zero(Witness(Cause.SATURATION, step.node, Confidence.MEDIUM))


def _exp(step: Step) -> Bounds:
    """`exp(-loss)` is 1 for a perfect prediction."""
    zero = step.inputs[0].reaches.get(0.0)
    return step.result({1.0: zero} if zero and zero.cause is Cause.SATURATION else NOTHING)


def _complex(step: Step) -> Bounds:
    return step.zero(step.inputs[0].reaches.get(0.0) if step.constant(1) == 0 else None)


def _through_zero(step: Step) -> Bounds:
    return step.result(is_guarded=step.inputs[0].is_guarded)


RULES: dict[Op, Callable[[Step], Bounds]] = {
    **dict.fromkeys(COPIES | {Op.FILLED}, _copy),
    **dict.fromkeys((Op.ABS, Op.SQUARE), _even),
    **dict.fromkeys((Op.ADD, Op.SUB), _add),
    **dict.fromkeys((Op.SUM, Op.MEAN, Op.MAX), _reduce),
    **dict.fromkeys((Op.NORM, Op.VAR, Op.STD), _norm),
    **dict.fromkeys((Op.HYPOT, Op.DISTANCE), _both_zero),
    **dict.fromkeys((Op.SIGMOID, Op.SOFTMAX, Op.TANH), _saturating),
    **dict.fromkeys((Op.MAXIMUM, Op.MINIMUM, Op.CLIP), _clamp),
    **dict.fromkeys((Op.COSINE, Op.SIN, Op.COS), _cosine),
    **dict.fromkeys(
        (Op.SINH, Op.TAN, Op.ATAN, Op.EXPM1, Op.LOG1P, Op.RECIPROCAL, Op.SMOOTH), _through_zero
    ),
    Op.INDEX: _index,
    Op.JOIN: _join,
    Op.SQRT: _root,
    Op.POW: _power,
    Op.NEG: _negate,
    Op.MUL: _multiply,
    Op.DIV: _divide,
    Op.MATMUL: _matmul,
    Op.RELU: _relu,
    Op.LOG_SOFTMAX: _log_softmax,
    Op.EXP: _exp,
    Op.COMPLEX: _complex,
}
