"""Evidence through `+` and `-`: shifts, lost epsilons, sums of zeros and cancellation."""

from __future__ import annotations

from gradlint.facts import shapes
from gradlint.facts.evidence import (
    LARGEST_EPSILON,
    NOTHING,
    Bounds,
    Cause,
    Witness,
    is_epsilon,
    weakest,
)
from gradlint.facts.flow import walk
from gradlint.facts.ranges import INF, Range, round_to
from gradlint.facts.step import Step
from gradlint.facts.traits import TraitAnalysis, data_inputs
from gradlint.facts.witness_sources import (
    SUMMED,
)
from gradlint.finding import Confidence
from gradlint.frameworks.ops import COPIES, VIEWS, Op
from gradlint.ir.nodes import Kind, Node

_LARGEST_ROUNDING_ERROR = 1e-4


def of_sum(step: Step) -> Bounds:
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
            if maximum.options.where and not x.is_guarded:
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
    cause = SUMMED.get(first.cause, first.cause) if second.cause in SUMMED else second.cause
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
