"""Weighs the evidence that a discarded operation is singular on an ordinary input."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gradlint.facts import shapes
from gradlint.facts.evidence import LARGEST_EPSILON, Bounds, Cause
from gradlint.facts.flow import walk
from gradlint.facts.mask_sides import Discarded, Side, is_used_only_by_mask
from gradlint.facts.singularities import Family, Singularity
from gradlint.facts.traits import is_named
from gradlint.facts.zeros import is_positive_by_contract
from gradlint.finding import Confidence
from gradlint.frameworks import conventions
from gradlint.frameworks.ops import (
    COMPARISONS,
    COPIES,
    FINITENESS_TESTS,
    SELECTIONS,
    Op,
    ops,
)
from gradlint.ir.nodes import Node

if TYPE_CHECKING:
    from gradlint.facts import Facts

_NEAR_A_MASK = 6
_KEEPS_ZERO = COPIES | ops("neg abs square sqrt pow div")


def tests_operand(
    side: Side, singularity: Singularity, kept: Bounds, ancestry: set[Node], facts: Facts
) -> bool:
    """Whether a mask keeps only regular points, as far as a threshold that is not known can."""
    if singularity.is_excluded_by(kept.range) or (
        singularity.family is Family.NORM and kept.is_occupied
    ):
        return True
    vanishing = walk(singularity.operand, lambda each: _zero_factors(each, facts), 12)
    keys = {facts.traits(each).key for each in vanishing}
    return kept.is_guarded and any(
        facts.traits(shapes.unwrap(value, shapes.SIGNS)).key in keys and _is_threshold(other, facts)
        for test in ancestry
        if test.op in COMPARISONS
        for value, other in (test.inputs, test.inputs[::-1])
    )


def _zero_factors(node: Node, facts: Facts) -> tuple[Node, ...]:
    """Return the values that make a node 0 by being 0."""
    if node.op is Op.MUL:
        return node.inputs
    return node.inputs[:1] if node.op in _KEEPS_ZERO else ()


def _is_threshold(node: Node, facts: Facts) -> bool:
    source = shapes.unwrap(node)
    is_setting = is_positive_by_contract(node, facts.trait_analysis) or source.op is Op.ATTRIBUTE
    return (
        is_setting
        or not facts.traits(node).has_gradient
        or is_named(source, conventions.THRESHOLDS)
    )


def _needs_negative_input(singularity: Singularity, kept: Bounds, facts: Facts) -> bool:
    """Whether the operand is `x + c`, singular at a negative `x` that the mask is not about."""
    if singularity.points == (-1.0,):
        is_negated = facts.bounds(singularity.operand).range.high <= 0 or shapes.is_negated(
            singularity.operand
        )
        return not is_negated and kept.range.low >= 0
    for node in walk(singularity.operand, lambda each: _zero_factors(each, facts), 6):
        if node.op is Op.ADD and any((shapes.number(each) or 0) > 0 for each in node.inputs):
            return singularity.family is not Family.EXPONENTIAL and kept.range.low > LARGEST_EPSILON
    return False


def confidence_of(
    found: Discarded, kept: Bounds, path: set[Node], ancestry: set[Node], facts: Facts
) -> Confidence | None:
    side, singularity = found.side, found.singularity
    family, operand = singularity.family, singularity.operand
    only_masked = is_used_only_by_mask(side, path, facts, live_only=True)
    by_contract = is_positive_by_contract(operand, facts.trait_analysis)
    source = shapes.unwrap(operand, COPIES | {Op.NEG, Op.INDEX})
    is_ordinary = bool(found.witness and found.witness.confidence is not Confidence.LOW)
    if _mends_value(side, path, ancestry):
        # Only what has no finite value there is what the author is masking.
        if by_contract or not only_masked:
            return None
        infinite = family in (Family.DIVISION, Family.LOG) or singularity.node.op is Op.RSQRT
        # A test for NaN may be about the numerator, when the divisor is the width of a range.
        is_width = source.op is Op.SUB and not is_ordinary and family is Family.DIVISION
        # A test of a long computation's result does not say which step the author fears.
        is_near = len(path) <= _NEAR_A_MASK
        return Confidence.HIGH if infinite and is_near and not is_width else Confidence.LOW
    if found.decides_mask:
        compared = any(
            each.op in COMPARISONS and singularity.node in each.inputs for each in ancestry
        )
        return Confidence.MEDIUM if family is Family.LOG and compared and only_masked else None
    if _needs_negative_input(singularity, kept, facts) and family is not Family.ROOT:
        return Confidence.LOW if only_masked else None
    if found.is_tested:
        tests_zero = (
            found.bounds.range.point is not None or found.bounds.range.high <= LARGEST_EPSILON
        )
        return (
            Confidence.LOW
            if by_contract and not tests_zero and family is not Family.EXPONENTIAL
            else Confidence.HIGH
        )
    if found.witness and found.witness.cause is Cause.UNSHIFTED:
        return Confidence.MEDIUM
    # A mask nearer to the operation answers for it.
    if not only_masked or any(each.op in SELECTIONS for each in path):
        return None
    if found.witness and is_ordinary:
        takes_it = family is not Family.DIVISION or facts.is_empty_divisor(found.witness)
        if takes_it and (found.is_elementwise or side.mask.op is Op.WHERE):
            return Confidence.MEDIUM
    if family is Family.NORM:
        return None
    if family in (Family.EXPONENTIAL, Family.POWER) or by_contract:
        return Confidence.LOW if side.mask.op in SELECTIONS else None
    is_argument = source.op is Op.INPUT and source.frame in side.mask.frame.stack()
    # A mask that chooses between two formulas is not there to hide either.
    fallback = shapes.unwrap(side.fallback) if side.fallback else None
    is_guard = (
        fallback is not None
        and fallback is not source
        and (facts.traits(fallback).is_constant or fallback.op is Op.INPUT)
    )
    tests = [each for each in ancestry if each.op in COMPARISONS]
    is_compared = (
        len(tests) == 1
        and (is_argument or family is not Family.DIVISION)
        and any(facts.same(shapes.unwrap(each, shapes.SIGNS), source) for each in tests[0].inputs)
    )
    return Confidence.MEDIUM if is_compared or (is_argument and is_guard) else Confidence.LOW


def _mends_value(side: Side, path: set[Node], ancestry: set[Node]) -> bool:
    """Whether a mask is there to replace NaN or infinity."""
    return (
        side.condition is None
        or side.mask.op is Op.MULTIPLY_NO_NAN
        or any(each.op in FINITENESS_TESTS and each.inputs[0] in path for each in ancestry)
    )
