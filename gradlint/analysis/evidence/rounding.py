"""Finds the epsilon that a float format, or a compiler, takes away."""

from __future__ import annotations

from gradlint.analysis import patterns
from gradlint.analysis.domains import LARGEST_EPSILON
from gradlint.analysis.domains.evidence import Cause, Witness
from gradlint.analysis.step import Step
from gradlint.ir.decisions import default_of
from gradlint.ops import COPIES, Op
from gradlint.ops.formats import FloatFormat, round_to
from gradlint.reasons import Reason, Why

_LARGEST_BOUND = 16
# A coefficient such as 0.99999999999980993 was never meant as a margin.
_LONGEST_MARGIN = len("0.999999999999")


def rounded_away(step: Step, index: int) -> Witness | None:
    """Return evidence if a constant operand, such as `1 - 1e-8`, rounds to a whole number."""
    node, written, rounded = (
        step.node.inputs[index],
        step.inputs[index].written,
        step.constant(index),
    )
    if written is None or rounded is None or written == rounded or rounded % 1:
        return None
    is_literal = patterns.unwrap(node, COPIES | {Op.FILLED}).op is Op.CONSTANT
    if is_literal and rounded and len(repr(written)) > _LONGEST_MARGIN:
        return None
    if abs(written - rounded) > LARGEST_EPSILON or abs(rounded) > _LARGEST_BOUND:
        return None
    return Witness(Cause.EPSILON, step.node, _reason(step), rounded, lost_epsilon=node)


def with_lost_epsilon(zero: Witness, format_: FloatFormat) -> Witness:
    """Return the evidence for a normalisation, with the epsilon that it is given if that is 0."""
    epsilon = zero.origin.options.epsilon
    if (
        epsilon is None
        or not 0 < (patterns.number(default_of(epsilon)) or 0) < format_.smallest / 2
    ):
        return zero
    # A short vector's length underflows too, so a dense activation is no reason for doubt.
    reason = Why.ZERO_VECTOR.at(zero.origin)
    return zero._replace(lost_epsilon=epsilon, reason=reason)


def lost_in_sum(step: Step, index: int) -> Witness | None:
    """Return evidence if the constant that is added to operand `index` fails to keep it off 0."""
    if lost := rounded_away(step, 1 - index):
        return lost if step.range.contains(0.0) else None
    return _folded(step, index)


def _folded(step: Step, index: int) -> Witness | None:
    """A compiler merges the epsilon of `c - x + eps` into `c`, where it rounds away."""
    operand, constant = step.node.inputs[index], step.node.inputs[1 - index]
    if operand.op is not Op.SUB or not (step.framework and step.framework.folds_constants):
        return None
    first, epsilon = patterns.number(operand.inputs[0]), offset(step, index)
    if not first or step.inputs[1 - index].written is None or not 0 < epsilon <= LARGEST_EPSILON:
        return None
    survives = round_to(first + epsilon, step.traits.dtype) != first
    if survives or not step.inputs[index].range.contains(0.0):
        return None
    reason = _reason(step)
    return Witness(Cause.EPSILON, step.node, reason, lost_epsilon=constant, folded=True)


def offset(step: Step, index: int) -> float:
    """Return what a sum or a difference adds to plus or minus operand `index`."""
    constant = step.constant(1 - index) or 0.0
    return -constant if step.node.op is Op.SUB and index == 0 else constant


def _reason(step: Step) -> Reason:
    return (Why.LOST_IN_FORMAT if step.traits.dtype else Why.LOST_EPSILON).at(step.node)
