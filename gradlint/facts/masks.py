"""Finds singular operations whose results a mask throws away after they have run."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from gradlint.facts import shapes
from gradlint.facts.bounds import conditions_at
from gradlint.facts.evidence import Bounds
from gradlint.facts.flow import passes_gradient, walk
from gradlint.facts.mask_confidence import confidence_of, tests_operand
from gradlint.facts.mask_sides import Discarded, Side, is_used_only_by_mask, sides
from gradlint.facts.ranges import exactly
from gradlint.facts.singularities import SINGULAR, Family, Singularity, is_plainly_regular
from gradlint.facts.traits import data_inputs
from gradlint.facts.transfer import decided
from gradlint.finding import Confidence
from gradlint.frameworks.ops import (
    ELEMENTWISE,
    UNKNOWNS,
    Op,
)
from gradlint.ir.nodes import Kind, Node

if TYPE_CHECKING:
    from gradlint.facts import Facts

_MOST_ON_A_SIDE = 60


def discarded(mask: Node, facts: Facts) -> Iterator[Discarded]:
    """Yield the hazards that a mask hides, those nearest to the inputs first."""
    follows = facts.flow.follows_singularity
    if not any(map(follows, mask.inputs)) or not facts.is_live(mask) or mask.tapes is None:
        return
    for side in sides(mask, facts):
        if side.condition and facts.traits(side.condition).kind is Kind.NUMBER:
            continue
        region = list(
            walk(side.value, lambda each: filter(follows, _upstream(each)), _MOST_ON_A_SIDE)
        )
        candidates = [
            node for node in region if node.op in SINGULAR and not is_plainly_regular(node)
        ]
        if not candidates or _discards_nothing(side, facts):
            continue
        # Once an operation is guarded, those that use its result may be safe.
        guarded: dict[Node, Bounds] = {}
        for node in sorted(candidates, key=lambda each: facts.traits(each).key):
            singularity = facts.singularity(node)
            found = singularity and _judge(side, singularity, set(region), guarded, facts)
            if found:
                yield found
                if found.confidence is not Confidence.LOW:
                    guarded[node] = _at_regular_point(found.singularity, facts)


def _discards_nothing(side: Side, facts: Facts) -> bool:
    condition = side.condition
    return condition is not None and decided(facts.bounds(condition).range) is side.keep_when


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
    if breakage is None:
        return None
    bounds = _operand_bounds(side, singularity, not side.keep_when, guarded, facts)
    if _is_safe(singularity, bounds) or bounds.range.low == math.inf:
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
        is_tested=not decides_mask and tests_operand(side, singularity, kept, ancestry, facts),
        is_exclusive=is_used_only_by_mask(side, path, facts, live_only=False),
        is_elementwise=all(each.op in ELEMENTWISE for each in path),
        decides_mask=decides_mask,
    )
    confidence = confidence_of(found, kept, path, ancestry, facts)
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
