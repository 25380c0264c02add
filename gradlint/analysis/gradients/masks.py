"""Finds singular operations whose results a mask throws away after they have run."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from gradlint.analysis import patterns
from gradlint.analysis.domains import Bounds
from gradlint.analysis.domains.structure import Structure
from gradlint.analysis.gradients.mask_evidence import reason_for, tests_operand
from gradlint.analysis.gradients.mask_sides import Discarded, Side, is_used_only_by_mask, sides
from gradlint.analysis.search import Answer, nearby, reachable, search
from gradlint.analysis.singularities import Singularity, is_plainly_regular
from gradlint.analysis.traits import data_inputs, known_inputs
from gradlint.analysis.values.solver import conditions_at
from gradlint.ir.nodes import Kind, Node
from gradlint.ir.reasons import Basis, Occurrence, Reason, weakest
from gradlint.ops import ELEMENTWISE, SIGNS, SINGULAR, UNKNOWNS, Op
from gradlint.ops.intervals import exactly
from gradlint.ops.singular import Family

if TYPE_CHECKING:
    from gradlint.analysis import Analysis

# Operations beyond these are left to their own rules.
_MOST_ON_A_SIDE = 60


def discarded(mask: Node, facts: Analysis) -> Iterator[tuple[Discarded, Reason]]:
    """Yield the hazards that a mask hides, those nearest to the inputs first."""
    follows = facts.flow.follows_singularity
    if not any(map(follows, mask.inputs)) or not facts.flow.is_live(mask) or mask.tapes is None:
        return
    for side in sides(mask, facts):
        if side.condition and facts.traits(side.condition).kind is Kind.NUMBER:
            continue
        region = search(
            side.value, lambda at: filter(follows, _upstream(at, facts)), _MOST_ON_A_SIDE
        ).nodes
        candidates = [
            each for each in region if each.op in SINGULAR and not is_plainly_regular(each)
        ]
        on_side = set(region)
        # Once an operation is guarded, those that use its result may be safe.
        guarded: dict[Node, Bounds] = {}
        for node in sorted(candidates, key=lambda each: facts.traits(each).key):
            singularity = facts.singularity(node)
            if singularity and (found := _judge(side, singularity, on_side, guarded, facts)):
                yield found
                if not found[1].is_doubt:
                    guarded[node] = _at_regular_point(singularity, facts)


def _discards_nothing(side: Side, facts: Analysis) -> bool:
    return side.condition is not None and facts.bounds(side.condition).range.truth is side.keep_when


def _upstream(node: Node, facts: Analysis) -> tuple[Node, ...]:
    passes = node.op not in UNKNOWNS and facts.flow.passes_gradient(node)
    return data_inputs(node) if passes else ()


def _at_regular_point(singularity: Singularity, facts: Analysis) -> Bounds:
    regular = Bounds(exactly(float(singularity.regular)))
    bounds = facts.bounds_analysis.under(singularity.node, (), {singularity.operand: regular})
    guard = Reason.ruled_out(singularity.node, "the fix of this operation guards it")
    return bounds._replace(structure=Structure(guard))


def _judge(
    side: Side,
    singularity: Singularity,
    region: set[Node],
    guarded: Mapping[Node, Bounds],
    facts: Analysis,
) -> tuple[Discarded, Reason] | None:
    node, operand = singularity.node, facts.traits(singularity.operand)
    if set(node.frame.stack()).isdisjoint(side.mask.frame.stack()):
        return None  # a closure checked alone does not see who else uses its maker's values
    if singularity.family in (Family.NORM, Family.ANGLE) and node.op is not Op.NORM:
        return None
    if operand.kind is Kind.NUMBER or (operand.kind is Kind.ARRAY and operand.is_constant):
        return None
    framework = facts.framework(side.mask)
    breakage = facts.breakage(node, discarded=True, framework=framework)
    if breakage is None:
        return None
    # Most are safe whatever the mask says, which is worked out once for all masks.
    if singularity.is_excluded_by(facts.operand(node, singularity.position).range):
        return None
    if _discards_nothing(side, facts):
        return None
    bounds = _operand_bounds(side, singularity, not side.keep_when, guarded, facts)
    if _is_safe(singularity, bounds) or bounds.range.low == math.inf:
        return None
    if operand.has_gradient and not bounds.passage.flows and bounds.range.point is None:
        return None  # the author's own substitute, though its value is not known
    path = set(reachable(node, lambda each: filter(region.__contains__, facts.users(each))))
    if side.fallback and not path.isdisjoint(
        nearby(side.fallback, lambda at: _upstream(at, facts))
    ):
        return None  # both sides use it, so this mask hides nothing
    if not _breaks_a_gradient(side, singularity, bounds, path, facts):
        return None
    witness = facts.witness(singularity, bounds)
    if witness and not (
        breakage := facts.breakage(node, discarded=True, framework=framework, witness=witness)
    ):
        return None
    tests, decides_mask = _tests(side, path, facts)
    kept = _operand_bounds(side, singularity, side.keep_when, guarded, facts)
    found = Discarded(
        side,
        singularity,
        breakage,
        bounds,
        witness,
        path,
        is_tested=not decides_mask and tests_operand(singularity, kept, tests, facts),
        is_exclusive=is_used_only_by_mask(side, path, facts, live_only=False),
        is_elementwise=all(each.op in ELEMENTWISE for each in path),
        decides_mask=decides_mask,
    )
    reason = reason_for(found, kept, tests, facts)
    return reason and (found, weakest(reason, *_doubts(found, facts)))


def _tests(side: Side, path: set[Node], facts: Analysis) -> tuple[set[Node], bool]:
    """Return what a condition is made of, and whether that may include a value on the path."""
    if side.condition is None:
        return set(), False
    found = search(side.condition, known_inputs)
    answer = found.finds(path.__contains__)
    if answer is Answer.UNKNOWN:
        may_depend = facts.trait_analysis.may_depend
        return set(found.nodes), any(may_depend(side.condition, each) for each in path)
    return set(found.nodes), answer is Answer.YES


def _doubts(found: Discarded, facts: Analysis) -> Iterator[Reason]:
    mask, fallback = found.side.mask, found.side.fallback
    if fallback is not None and _is_not_finite(fallback, facts):
        yield Reason.unlikely(
            mask, "the mask falls back on NaN or infinity, which nobody trains on"
        )
    if mask.op is Op.WHERE and _is_log1mexp(mask):
        yield Reason.unlikely(
            mask, "these two forms of `log(1 - exp(x))` fail only within 3e-8 of 0"
        )
    if found.breakage.compiled_by and found.breakage.fixed_in:
        text = "it takes both a compiler and an older version"
        yield Reason(Occurrence.UNLIKELY, found.singularity.node, text, Basis.LIBRARY)


def _is_log1mexp(where: Node) -> bool:
    return any(
        near.op is Op.LOG
        and patterns.unwrap(near.inputs[0], SIGNS).op is Op.EXPM1
        and far.op is Op.LOG1P
        and patterns.complemented_exponential(far)
        for near, far in (where.inputs[1:], where.inputs[:0:-1])
    )


def _is_not_finite(node: Node, facts: Analysis) -> bool:
    numbers = map(patterns.number, patterns.factors(patterns.unwrap(node)))
    return not all(math.isfinite(each or 0) for each in (*numbers, facts.bounds(node).range.point))


def _operand_bounds(
    side: Side,
    singularity: Singularity,
    holds: bool,
    guarded: Mapping[Node, Bounds],
    facts: Analysis,
) -> Bounds:
    conditions = conditions_at(singularity.node)
    if side.condition is not None:
        conditions.append((side.condition, holds))
    return facts.bounds_analysis.under(singularity.operand, conditions, guarded)


def _is_safe(singularity: Singularity, bounds: Bounds) -> bool:
    if singularity.family is Family.NORM and bounds.structure.nonzero_element:
        return True
    is_guarded = bounds.guard is not None and not bounds.evidence.below_zero
    return is_guarded or singularity.is_excluded_by(bounds.range)


def _breaks_a_gradient(
    side: Side, singularity: Singularity, bounds: Bounds, path: set[Node], facts: Analysis
) -> bool:
    """Whether the operand has a gradient there, or an infinite value meets a factor that has."""
    if singularity.node.tapes is None:
        return False
    flows, stop = bounds.passage
    if facts.traits(singularity.operand).has_gradient and flows and not stop:
        return True
    discarding = [(side.condition, not side.keep_when)] if side.condition else []
    return singularity.order == 0 and any(
        each not in path
        and each is not singularity.operand
        and facts.traits(each).has_gradient
        and facts.bounds_analysis.under(each, discarding).passage.flows
        for product in path
        if product.op in (Op.MUL, Op.DIV)
        for each in product.inputs
    )
