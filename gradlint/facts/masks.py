"""Finds singular operations whose results a mask throws away after they have run."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from gradlint.facts import shapes
from gradlint.facts.bounds import conditions_at, is_selection_by_mask
from gradlint.facts.evidence import LARGEST_EPSILON, Bounds, Cause, Witness
from gradlint.facts.flow import passes_gradient, walk
from gradlint.facts.ranges import exactly
from gradlint.facts.singularities import SINGULAR, Family, Singularity, is_plainly_regular
from gradlint.facts.traits import data_inputs, is_named
from gradlint.facts.transfer import decided
from gradlint.facts.zeros import is_positive_by_contract
from gradlint.finding import Confidence
from gradlint.frameworks import conventions
from gradlint.frameworks.ops import (
    COMPARISONS,
    COPIES,
    ELEMENTWISE,
    FINITENESS_TESTS,
    SELECTIONS,
    UNKNOWNS,
    Op,
    ops,
)
from gradlint.frameworks.table import Breakage
from gradlint.graph.nodes import Kind, Node

if TYPE_CHECKING:
    from gradlint.facts import Facts

_MOST_ON_A_SIDE = 60
_NEAR_A_MASK = 6
_KEEPS_ZERO = COPIES | ops("neg abs square sqrt pow div")


class Side(NamedTuple):
    """A value that a mask keeps only where `condition` is `keep_when`."""

    mask: Node
    value: Node
    condition: Node | None
    """None if the mask replaces whatever is not finite."""
    keep_when: bool = True
    fallback: Node | None = None


class Discarded(NamedTuple):
    """A singular operation on the discarded side of a mask."""

    side: Side
    singularity: Singularity
    confidence: Confidence
    breakage: Breakage
    bounds: Bounds
    """Of its operand, where the result is discarded."""
    witness: Witness | None
    is_tested: bool
    """Whether the mask keeps only regular points."""
    is_exclusive: bool
    """Whether nothing but the mask uses the result, or anything made of it."""
    is_elementwise: bool
    decides_mask: bool
    """Whether the condition is computed from the result."""


def sides(mask: Node, facts: Facts) -> Iterator[Side]:
    op, inputs = mask.op, mask.inputs
    if op in SELECTIONS and is_selection_by_mask(mask, facts.trait_analysis):
        condition, then, otherwise = inputs
        # In `out[mask] = value`, the value has only the selected elements.
        if op is Op.WHERE or mask.is_part:
            yield Side(mask, then, condition, True, otherwise)
        yield Side(mask, otherwise, condition, False, then)
    elif op is Op.MUL:
        for value, factor in shapes.either_way(mask, Op.MUL):
            if facts.traits(factor).is_mask and not facts.traits(value).is_mask:
                yield Side(mask, value, factor)
    elif op is Op.MULTIPLY_NO_NAN or (op is Op.INDEX and facts.traits(inputs[1]).is_mask):
        yield Side(mask, inputs[0], inputs[1])
    elif op is Op.NAN_TO_NUM:
        yield Side(mask, inputs[0], None)


def discarded(mask: Node, facts: Facts) -> Iterator[Discarded]:
    """Yield the hazards that a mask hides, those nearest to the inputs first."""
    follows = facts.flow.follows_singularity
    if not any(map(follows, mask.inputs)) or not facts.is_live(mask) or mask.tapes is None:
        return
    for side in sides(mask, facts):
        if side.condition and facts.traits(side.condition).kind is Kind.NUMBER:
            continue
        if side.condition and decided(facts.bounds(side.condition).range) is side.keep_when:
            continue  # nothing is discarded
        region = list(
            walk(side.value, lambda each: filter(follows, _upstream(each)), _MOST_ON_A_SIDE)
        )
        candidates = [
            node for node in region if node.op in SINGULAR and not is_plainly_regular(node)
        ]
        # Once an operation is guarded, those that use its result may be safe.
        guarded: dict[Node, Bounds] = {}
        for node in sorted(candidates, key=lambda each: facts.traits(each).key):
            singularity = facts.singularity(node)
            found = singularity and _judge(side, singularity, set(region), guarded, facts)
            if found:
                yield found
                if found.confidence is not Confidence.LOW:
                    guarded[node] = _at_regular_point(found.singularity, facts)


def _upstream(node: Node) -> tuple[Node, ...]:
    return data_inputs(node) if node.op not in UNKNOWNS and passes_gradient(node) else ()


def _at_regular_point(singularity: Singularity, facts: Facts) -> Bounds:
    regular = Bounds(exactly(float(singularity.regular)))
    bounds = facts.bounds_analysis.under(singularity.node, (), {singularity.operand: regular})
    return bounds._replace(is_guarded=True)


def _judge(
    side: Side,
    singularity: Singularity,
    region: set[Node],
    guarded: Mapping[Node, Bounds],
    facts: Facts,
) -> Discarded | None:
    node, operand = singularity.node, singularity.operand
    if set(node.frame.stack()).isdisjoint(side.mask.frame.stack()):
        return None  # a closure checked alone does not see who else uses its maker's values
    if singularity.family in (Family.NORM, Family.ANGLE) and node.op is not Op.NORM:
        return None
    if facts.traits(operand).kind <= Kind.ARRAY and not _is_data(operand, facts):
        return None
    breakage = facts.breakage(node, discarded=True, framework=facts.framework(side.mask))
    bounds = _operand_bounds(side, singularity, not side.keep_when, guarded, facts)
    if breakage is None or _is_safe(singularity, bounds) or bounds.range.low == math.inf:
        return None
    is_filler = facts.traits(operand).has_gradient and not bounds.flows
    if is_filler and bounds.range.point is None:
        return None  # the author's own substitute, though its value is not known
    path = set(walk(node, lambda each: (user for user in facts.users(each) if user in region)))
    other_side = walk(side.fallback, _upstream, 12) if side.fallback else ()
    if not path.isdisjoint(other_side):
        return None  # both sides use it, so this mask hides nothing
    if not _breaks_a_gradient(side, singularity, bounds, path, facts):
        return None
    condition = side.condition
    ancestry = set(walk(condition, _operands, 40)) if condition else set()
    decides_mask = not ancestry.isdisjoint(path)
    kept = _operand_bounds(side, singularity, side.keep_when, guarded, facts)
    witness = facts.witness(singularity, bounds)
    found = Discarded(
        side,
        singularity,
        Confidence.HIGH,
        breakage,
        bounds,
        witness,
        is_tested=not decides_mask and _tests_operand(side, singularity, kept, ancestry, facts),
        is_exclusive=_is_exclusive(side, path, facts, live_only=False),
        is_elementwise=all(each.op in ELEMENTWISE for each in path),
        decides_mask=decides_mask,
    )
    confidence = _confidence(found, kept, path, ancestry, facts)
    if confidence is None:
        return None
    if side.fallback is not None and _is_not_finite(side.fallback, facts):
        confidence = Confidence.LOW
    if breakage.compiled_by and breakage.fixed_in:
        confidence = Confidence.LOW
    return found._replace(confidence=confidence)


def _is_data(operand: Node, facts: Facts) -> bool:
    return facts.traits(operand).kind is Kind.ARRAY and not facts.traits(operand).is_constant


def _is_not_finite(node: Node, facts: Facts) -> bool:
    numbers = (shapes.number(each) for each in shapes.factors(shapes.unwrap(node)))
    return not all(
        math.isfinite(each or 0.0) for each in (*numbers, facts.bounds(node).range.point)
    )


def _operands(node: Node) -> tuple[Node, ...]:
    return () if node.op in UNKNOWNS or node.op is Op.SIZE else node.inputs


def _operand_bounds(
    side: Side, singularity: Singularity, holds: bool, guarded: Mapping[Node, Bounds], facts: Facts
) -> Bounds:
    conditions = conditions_at(singularity.node)
    if side.condition is not None:
        conditions.append((side.condition, holds))
    return facts.bounds_analysis.under(singularity.operand, conditions, guarded)


def _is_safe(singularity: Singularity, bounds: Bounds) -> bool:
    if singularity.family is Family.NORM and bounds.is_occupied:
        return True
    guarded = bounds.is_guarded and not bounds.dips
    return guarded or singularity.is_excluded_by(bounds.range)


def _breaks_a_gradient(
    side: Side, singularity: Singularity, bounds: Bounds, path: set[Node], facts: Facts
) -> bool:
    """Whether the operand has a gradient there, or an infinite value meets a factor that has."""
    node = singularity.node
    if node.tapes is None:
        return False
    if facts.traits(singularity.operand).has_gradient and bounds.flows and not bounds.is_shielded:
        return True
    finite_value = singularity.family in (
        Family.ROOT,
        Family.POWER,
        Family.INVERSE_TRIG,
        Family.NORM,
    )
    if finite_value and node.op is not Op.RSQRT:
        return False
    discarding = [(side.condition, not side.keep_when)] if side.condition else []
    return any(
        each not in path
        and each is not singularity.operand
        and facts.traits(each).has_gradient
        and facts.bounds_analysis.under(each, discarding).flows
        for product in path
        if product.op in (Op.MUL, Op.DIV)
        for each in product.inputs
    )


def _is_exclusive(side: Side, path: set[Node], facts: Facts, *, live_only: bool) -> bool:
    """Whether the values on a path are used only on it, and by masks like this one."""
    for node in path:
        returned_here = facts.graph.returned.get(node) in set(side.mask.frame.stack())
        if facts.flow.escapes(node) or returned_here:
            return False
        for user in facts.users(node):
            counts = not live_only or (facts.is_live(user) and passes_gradient(user))
            if user not in path and counts and not _masks_alike(user, node, side, facts):
                return False
    return True


def _masks_alike(user: Node, node: Node, side: Side, facts: Facts) -> bool:
    if user.inputs.count(node) > 1:
        return False
    if user is side.mask:
        return node is side.value
    return side.condition is not None and any(
        other.value is node
        and other.keep_when == side.keep_when
        and other.condition is not None
        and facts.same(other.condition, side.condition)
        for other in sides(user, facts)
    )


def _tests_operand(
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


def _confidence(
    found: Discarded, kept: Bounds, path: set[Node], ancestry: set[Node], facts: Facts
) -> Confidence | None:
    side, singularity = found.side, found.singularity
    family, operand = singularity.family, singularity.operand
    only_masked = _is_exclusive(side, path, facts, live_only=True)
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
