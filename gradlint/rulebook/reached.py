"""The check that the rules for single operations share: does the operand reach the point?"""

from __future__ import annotations

from typing import NamedTuple

from gradlint.facts import Facts
from gradlint.facts.evidence import Bounds, Witness
from gradlint.facts.flow import walk
from gradlint.facts.singularities import Family, Singularity
from gradlint.facts.traits import data_inputs
from gradlint.finding import Confidence
from gradlint.frameworks.table import Breakage
from gradlint.graph.nodes import Kind, Node
from gradlint.rulebook import phrases
from gradlint.rulebook.guards import guard
from gradlint.rulebook.hazard import Hazard


class Exposure(NamedTuple):
    """A differentiated singular operation whose operand is not shown to be safe."""

    singularity: Singularity
    bounds: Bounds
    witness: Witness | None
    breakage: Breakage


def exposure(
    node: Node, facts: Facts, *families: Family, with_lost_epsilon: bool = False
) -> Exposure | None:
    if not facts.is_live(node) or not facts.is_differentiated(node):
        return None
    singularity = facts.singularity(node)
    if singularity is None or singularity.family not in families:
        return None
    operand = facts.traits(singularity.operand)
    if operand.kind is Kind.NUMBER or (
        singularity.family is not Family.DIVISION and not operand.has_gradient
    ):
        if singularity.family is not Family.NORM:
            return None
    breakage = facts.breakage(node)
    if breakage is None:
        return None
    bounds = facts.operand(node, singularity.index)
    if bounds.is_shielded and singularity.family is not Family.DIVISION:
        return None
    witness = facts.witness(singularity)
    if witness and witness.lost_epsilon and not with_lost_epsilon:
        return None
    if witness is None:
        if singularity.family is Family.NORM or bounds.is_guarded or operand.is_constant:
            return None
        if singularity.is_excluded_by(bounds.range):
            return None
    return Exposure(singularity, bounds, witness, breakage)


def carriers(found: Exposure, facts: Facts) -> list[Node]:
    """Return the operations that bring a witness's zero to the operand."""
    witness = found.witness
    if witness is None or found.singularity.family is Family.NORM:
        return []

    def earlier(node: Node) -> list[Node]:
        zeros = ((each, facts.bounds(each).reaches.get(0.0)) for each in data_inputs(node))
        return [each for each, zero in zeros if zero and zero.origin is witness.origin]

    return list(walk(found.singularity.operand, earlier, 20))


def hazard(
    found: Exposure, facts: Facts, label: str, advice: str, confidence: Confidence | None = None
) -> Hazard:
    """Describe an exposure, with its evidence and the usual repair."""
    singularity, witness = found.singularity, found.witness
    node = singularity.node
    if witness:
        trigger = phrases.trigger(witness)
    else:
        points = " or ".join(f"{point:g}" for point in singularity.points) or "negative"
        trigger = f"{phrases.operand(node, singularity.index)} is {points}"
    when = phrases.circumstances(found.breakage, facts.framework(node))
    return Hazard(
        node,
        f"The gradient is NaN{when} when {trigger}.",
        confidence=confidence or (witness.confidence if witness else Confidence.LOW),
        trigger=phrases.plain(trigger),
        label=label,
        evidence=phrases.evidence(witness, facts) if witness else (),
        repair=guard(singularity, witness, facts),
        advice=advice,
        follows=carriers(found, facts),
    )
