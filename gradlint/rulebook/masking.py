"""Describes the hazards that a mask hides, for the rules about masks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from gradlint.analysis import Analysis
from gradlint.analysis.gradients.mask_sides import Discarded
from gradlint.analysis.gradients.masks import discarded
from gradlint.ir.nodes import Node
from gradlint.ops.singular import Family
from gradlint.rulebook import phrases
from gradlint.rulebook.hazard import Hazard, Message
from gradlint.rulebook.mask_guards import guard_discarded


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
        repair = guard_discarded(group, facts)
        if repair and len(group) < len(found) and not likely:
            repair = replace(repair, cost="other operations in this branch can still give NaN")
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
            repair=repair,
            advice=f"Replace the operand by a harmless value before the {first.singularity.title}.",
            operation=operation,
            covers=[each.singularity.node for each in group],
        )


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
