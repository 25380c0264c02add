"""Describes the hazards that a mask hides, for the rules about masks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gradlint.facts import Facts, shapes
from gradlint.facts.evidence import RANK
from gradlint.facts.mask_sides import Discarded
from gradlint.facts.masks import discarded
from gradlint.facts.singularities import Family
from gradlint.finding import Confidence
from gradlint.frameworks.ops import Op
from gradlint.ir.nodes import Node
from gradlint.rulebook import phrases
from gradlint.rulebook.guards import guard
from gradlint.rulebook.hazard import Hazard
from gradlint.rulebook.repairs import GuardByMask, GuardByTest, Repair


def hidden_hazards(mask: Node, facts: Facts, *, where: str, label: str) -> Iterator[Hazard]:
    """Yield one hazard for a mask, whose repair guards every operation that it discards."""
    found = list(discarded(mask, facts))
    certain = [each for each in found if each.confidence is not Confidence.LOW]
    for group in [certain] if certain else [[each] for each in found]:
        first = max(group, key=lambda each: (not each.breakage.compiled_by, RANK[each.confidence]))
        operation = first.singularity.node
        trigger = _trigger(first, facts)
        when = phrases.circumstances(
            first.breakage, facts.framework(operation) or facts.framework(mask)
        )
        steps = [(each.singularity.node, _step(each)) for each in group]
        if first.witness and not first.is_tested:
            steps = [*phrases.evidence(first.witness, facts), *steps]
        repairs = [_repair(each, facts) for each in group]
        if len(group) < len(found) and not certain and repairs[0]:
            repairs = [replace(repairs[0], safe=False)]  # the others on this side stay unguarded
        yield Hazard(
            mask,
            f"The {first.singularity.title} runs even {where}, "
            f"so the gradient is NaN{when} when {trigger}.",
            confidence=first.confidence,
            trigger=phrases.plain(trigger).replace(" is ", " == ", _is_point(first)),
            label=label,
            evidence=steps,
            repair=_together(repairs),
            advice=f"Replace the operand by a harmless value before the {first.singularity.title}.",
            operation=operation,
            covers=[each.singularity.node for each in group],
        )


def _together(repairs: list[Repair | None]) -> Repair | None:
    present = [each for each in repairs if each is not None]
    return replace(present[0], also=tuple(present[1:])) if len(present) == len(repairs) else None


def _point(found: Discarded) -> float | None:
    return next((at for at in found.singularity.points if found.bounds.range.contains(at)), None)


def _is_point(found: Discarded) -> bool:
    return _point(found) is not None and (found.is_tested or found.witness is None)


def _trigger(found: Discarded, facts: Facts) -> str:
    singularity = found.singularity
    if found.witness and (not found.is_tested or singularity.family is Family.NORM):
        return phrases.trigger(found.witness)
    operand, point = phrases.operand(singularity.node, singularity.position), _point(found)
    if point is not None:
        return f"{operand} is {point:g}"
    if singularity.family is Family.EXPONENTIAL:
        return (
            f"{operand} is above 88" if found.bounds.range.high > 88 else f"{operand} is below -88"
        )
    if singularity.domain.low == 0:
        return f"{operand} is negative"
    return f"{operand} is outside the domain of the {singularity.title}"


def _step(found: Discarded) -> str:
    if found.singularity.family is Family.EXPONENTIAL:
        return "overflows on the discarded elements"
    return "has no finite slope on the discarded elements"


def _repair(found: Discarded, facts: Facts) -> Repair | None:
    side, singularity = found.side, found.singularity
    node, index, family = singularity.node, singularity.position, singularity.family
    if (
        found.witness
        and not found.is_tested
        and family in (Family.ROOT, Family.NORM, Family.DIVISION)
    ):
        # The mask is about something else, so the kept elements need the guard as well.
        return guard(singularity, found.witness, facts)
    if family is Family.NORM:
        return guard(singularity, found.witness, facts)
    if (
        not found.is_exclusive
        or found.decides_mask
        or facts.traits(singularity.operand).dtype == "complex"
    ):
        return None
    own = _by_own_test(found, facts)
    selects_leading_axes = (
        side.mask.in_place
        or side.mask.op is Op.INDEX
        or (side.mask.op is Op.FILL and side.mask.label is None)
    )
    if side.condition is None or not found.is_elementwise or selects_leading_axes:
        return own
    if side.mask.options.broadcasts is False and not found.is_tested:
        return own
    return GuardByMask(
        node,
        index,
        singularity.regular,
        side.mask,
        side.condition,
        side.keep_when,
        message="guard the operand with the same mask",
        safe=True,
        otherwise=own,
    )


def _by_own_test(found: Discarded, facts: Facts) -> Repair | None:
    """Return a guard that needs no mask, where it changes no finite value that is kept."""
    singularity = found.singularity
    node, domain = singularity.node, singularity.domain
    is_infinite_there = singularity.family in (Family.DIVISION, Family.LOG) or node.op is Op.RSQRT
    if found.side.condition is None and not _is_multiplied_by_operand(node, facts):
        return None  # the mask would no longer see what it replaces
    if not (is_infinite_there or found.is_tested):
        return None
    test = GuardByTest(
        node, singularity.position, singularity.regular, message="guard the operand by its own test"
    )
    if len(singularity.points) == 1 and domain.low == float("-inf"):
        return replace(test, point=singularity.points[0])
    low, high = (end if abs(end) != float("inf") else None for end in domain[:2])
    ends = (low, high) if singularity.points != (1.0, -1.0) else (-1.0, 1.0)
    return replace(test, point=None, between=ends)


def _is_multiplied_by_operand(node: Node, facts: Facts) -> bool:
    return any(
        user.op is Op.MUL and any(facts.same(each, node.inputs[0]) for each in shapes.factors(user))
        for user in facts.users(node)
    )
