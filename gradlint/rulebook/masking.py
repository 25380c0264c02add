"""Describes the hazards that a mask hides, for the rules about masks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gradlint.analysis import Analysis, patterns
from gradlint.analysis.gradients.mask_sides import Discarded
from gradlint.analysis.gradients.masks import discarded
from gradlint.ir.nodes import Node
from gradlint.ops import Op
from gradlint.ops.singular import Family
from gradlint.rulebook import phrases
from gradlint.rulebook.guards import guard
from gradlint.rulebook.hazard import Hazard, Message
from gradlint.rulebook.repairs import GuardByMask, GuardByTest, Repair


def hidden_hazards(mask: Node, facts: Analysis, *, where: str, label: str) -> Iterator[Hazard]:
    """Yield one hazard for a mask, whose repair guards every operation that it discards."""
    found = list(discarded(mask, facts))
    likely = [(each, reason) for each, reason in found if not reason.is_doubt]
    for pairs in [likely] if likely else [[each] for each in found]:
        first, reason = max(pairs, key=lambda it: (not it[0].breakage.compiled_by, it[1].strength))
        group, operation = [each for each, _ in pairs], first.singularity.node
        steps = [(each.singularity.node, _step(each)) for each in group]
        if first.witness and not first.is_tested:
            steps = [*phrases.evidence(first.witness, facts), *steps]
        repairs = [_repair(each, facts) for each in group]
        if len(group) < len(found) and not likely and repairs[0]:
            repairs = [replace(repairs[0], safe=False)]  # the others on this side stay unguarded
        trigger, equation = _trigger(first)
        yield Hazard(
            mask,
            Message(
                trigger,
                cause=f"the {first.singularity.title} runs even {where}",
                breakage=first.breakage,
                framework=facts.framework(operation) or facts.framework(mask),
            ),
            reasons=[reason],
            trigger=equation,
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


def _trigger(found: Discarded) -> tuple[str, str]:
    """Return the input that breaks it as a clause, and as an equation if it is one."""
    singularity, values = found.singularity, found.bounds.range
    if found.witness and (not found.is_tested or singularity.family is Family.NORM):
        return phrases.trigger(found.witness), ""
    operand, (low, high, _) = (
        phrases.operand(singularity.node, singularity.position),
        singularity.domain,
    )
    for point in filter(values.contains, singularity.points):
        return f"{operand} is {point:g}", f"{operand.strip('`')} == {point:g}"
    if singularity.family is Family.EXPONENTIAL:
        return f"{operand} is {f'above {high:g}' if values.high > high else f'below {low:g}'}", ""
    outside = "negative" if low == 0 else f"outside the domain of the {singularity.title}"
    return f"{operand} is {outside}", ""


def _step(found: Discarded) -> str:
    if found.singularity.family is Family.EXPONENTIAL:
        return "overflows on the discarded elements"
    return "has no finite slope on the discarded elements"


def _repair(found: Discarded, facts: Analysis) -> Repair | None:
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
    if not side.mask.options.broadcasts and not found.is_tested:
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


def _by_own_test(found: Discarded, facts: Analysis) -> Repair | None:
    """Return a guard that needs no mask, where it changes no finite value that is kept."""
    singularity = found.singularity
    node, domain = singularity.node, singularity.domain
    if found.side.condition is None and not _is_multiplied_by_operand(node, facts):
        return None  # the mask would no longer see what it replaces
    if not (singularity.has_pole or found.is_tested):
        return None
    test = GuardByTest(
        node, singularity.position, singularity.regular, message="guard the operand by its own test"
    )
    if len(singularity.points) == 1 and domain.low == float("-inf"):
        return replace(test, point=singularity.points[0])
    low, high = (end if abs(end) != float("inf") else None for end in domain[:2])
    ends = (low, high) if singularity.points != (1.0, -1.0) else (-1.0, 1.0)
    return replace(test, point=None, between=ends)


def _is_multiplied_by_operand(node: Node, facts: Analysis) -> bool:
    return any(
        user.op is Op.MUL
        and any(facts.same(each, node.inputs[0]) for each in patterns.factors(user))
        for user in facts.users(node)
    )
