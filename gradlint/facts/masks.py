"""Finds singular operations whose results a mask throws away after they have run."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

from gradlint.facts import shapes
from gradlint.facts.bounds import conditions_at, is_selection_by_mask
from gradlint.facts.evidence import Bounds, Witness
from gradlint.facts.flow import passes_gradient, walk
from gradlint.facts.ranges import exactly
from gradlint.facts.singularities import SINGULAR, Family, Singularity
from gradlint.facts.traits import data_inputs
from gradlint.facts.zeros import is_positive_by_contract
from gradlint.finding import Confidence
from gradlint.frameworks.ops import (
    COMPARISONS,
    COPIES,
    ELEMENTWISE,
    FINITENESS_TESTS,
    SELECTIONS,
    UNKNOWNS,
    Op,
)
from gradlint.frameworks.table import Breakage
from gradlint.graph.nodes import Kind, Node

if TYPE_CHECKING:
    from gradlint.facts import Facts

_MOST_ON_A_SIDE = 60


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
    for side in sides(mask, facts):
        if not facts.is_live(mask) or mask.tapes is None:
            return
        if side.condition and facts.traits(side.condition).kind is Kind.NUMBER:
            continue
        region = list(walk(side.value, _upstream, _MOST_ON_A_SIDE))
        candidates = [node for node in region if node.op in SINGULAR]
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
    if singularity.family in (Family.NORM, Family.ANGLE) and node.op is not Op.NORM:
        return None
    if facts.traits(operand).kind <= Kind.ARRAY and not _is_data(operand, facts):
        return None
    breakage = facts.breakage(node, discarded=True, framework=facts.framework(side.mask))
    bounds = _operand_bounds(side, singularity, not side.keep_when, guarded, facts)
    if breakage is None or _is_safe(singularity, bounds):
        return None
    path = set(walk(node, lambda each: (user for user in facts.users(each) if user in region)))
    if not _breaks_a_gradient(singularity, bounds, path, facts):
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
        is_tested=condition is not None and _is_safe(singularity, kept) and not decides_mask,
        is_exclusive=_is_exclusive(side, path, facts, counting=lambda user: True),
        is_elementwise=all(each.op in ELEMENTWISE for each in path),
        decides_mask=decides_mask,
    )
    confidence = _confidence(found, path, ancestry, facts)
    if confidence is None:
        return None
    fallback = side.fallback and facts.bounds(side.fallback).range.point
    if (fallback is not None and math.isinf(fallback)) or _is_nan(side.fallback):
        confidence = Confidence.LOW
    if breakage.compiled_by and breakage.fixed_in:
        confidence = Confidence.LOW
    return found._replace(confidence=confidence)


def _is_data(operand: Node, facts: Facts) -> bool:
    return facts.traits(operand).kind is Kind.ARRAY and not facts.traits(operand).is_constant


def _is_nan(node: Node | None) -> bool:
    return node is not None and any(
        math.isnan(shapes.number(each) or 0.0) for each in shapes.factors(shapes.unwrap(node))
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
    singularity: Singularity, bounds: Bounds, path: set[Node], facts: Facts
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
    return any(
        each not in path and each is not singularity.operand and facts.traits(each).has_gradient
        for product in path
        if product.op in (Op.MUL, Op.DIV)
        for each in product.inputs
    )


def _is_exclusive(side: Side, path: set[Node], facts: Facts, counting) -> bool:  # type: ignore[no-untyped-def]
    """Whether the values on a path are used only on it, and by masks like this one."""
    for node in path:
        returned_here = facts.graph.returned.get(node) in side.mask.frame.stack()
        if facts.flow.escapes(node) or returned_here:
            return False
        for user in facts.users(node):
            if user not in path and counting(user) and not _masks_alike(user, node, side, facts):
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


def _confidence(
    found: Discarded, path: set[Node], ancestry: set[Node], facts: Facts
) -> Confidence | None:
    side, singularity = found.side, found.singularity
    family, operand = singularity.family, singularity.operand
    only_masked = _is_exclusive(
        side, path, facts, counting=lambda user: facts.is_live(user) and passes_gradient(user)
    )
    repairs_value = (
        side.condition is None
        or side.mask.op is Op.MULTIPLY_NO_NAN
        or any(each.op in FINITENESS_TESTS and each.inputs[0] in path for each in ancestry)
    )
    if repairs_value:
        # Only what has no finite value there is what the author is masking.
        infinite = family in (Family.DIVISION, Family.LOG) or singularity.node.op is Op.RSQRT
        if is_positive_by_contract(operand, facts.trait_analysis) or not only_masked:
            return None
        return Confidence.HIGH if infinite else Confidence.LOW
    if found.decides_mask:
        compared = any(
            each.op in COMPARISONS and singularity.node in each.inputs for each in ancestry
        )
        return Confidence.MEDIUM if family is Family.LOG and compared and only_masked else None
    if found.is_tested:
        return Confidence.HIGH
    if not only_masked:
        return None
    if found.witness and found.witness.confidence is not Confidence.LOW:
        takes_it = family is not Family.DIVISION or facts.is_empty_divisor(found.witness)
        if takes_it and (found.is_elementwise or side.mask.op is Op.WHERE):
            return Confidence.MEDIUM
    if family is Family.NORM:
        return None
    if family in (Family.EXPONENTIAL, Family.POWER) or is_positive_by_contract(
        operand, facts.trait_analysis
    ):
        return Confidence.LOW if side.mask.op in SELECTIONS else None
    source = shapes.unwrap(operand, COPIES)
    is_argument = source.op is Op.INPUT and source.frame in side.mask.frame.stack()
    is_tested_elsewhere = facts.traits(source).key in {facts.traits(each).key for each in ancestry}
    if is_tested_elsewhere or (is_argument and side.mask.op in SELECTIONS):
        return Confidence.MEDIUM
    return Confidence.LOW
