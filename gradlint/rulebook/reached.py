"""The check that the rules for single operations share: does the operand reach the point?"""

from __future__ import annotations

from typing import NamedTuple

from gradlint.facts import Facts, shapes
from gradlint.facts.evidence import Bounds, Cause, Witness
from gradlint.facts.flow import walk
from gradlint.facts.late_guards import LateGuard, late_guard
from gradlint.facts.singularities import EUCLIDEAN, Family, Singularity, is_plainly_regular, order
from gradlint.facts.traits import data_inputs, is_named
from gradlint.finding import Confidence
from gradlint.frameworks import conventions
from gradlint.frameworks.ops import COPIES, SELECTIONS, Op
from gradlint.frameworks.table import Breakage
from gradlint.ir.nodes import Kind, Node
from gradlint.rulebook import phrases
from gradlint.rulebook.guards import guard
from gradlint.rulebook.hazard import Hazard

_ITERATED = COPIES | {Op.INDEX, Op.JOIN, Op.CALL}


class Exposure(NamedTuple):
    """A differentiated singular operation whose operand is not shown to be safe."""

    singularity: Singularity
    bounds: Bounds
    witness: Witness | None
    breakage: Breakage
    late_guard: LateGuard | None


def exposure(
    node: Node, facts: Facts, *families: Family, with_lost_epsilon: bool = False
) -> Exposure | None:
    """Return the exposure at a node, if its singularity is of one of some families.

    Those that a lost epsilon causes are a kind of their own.
    """
    is_candidate = not is_plainly_regular(node) and facts.is_differentiated(node)
    singularity = facts.singularity(node) if is_candidate else None
    if singularity is None or singularity.family not in families or facts.breakage(node) is None:
        return None
    family, operand = singularity.family, facts.traits(singularity.operand)
    # A constant divisor breaks the numerator's gradient, and a distance has two operands.
    needs_gradient = family not in (Family.DIVISION, Family.NORM)
    if operand.kind is Kind.NUMBER or (needs_gradient and not operand.has_gradient):
        return None
    bounds, witness = facts.operand(node, singularity.position), facts.witness(singularity)
    has_lost_epsilon = witness is not None and witness.lost_epsilon is not None
    if has_lost_epsilon != with_lost_epsilon or _is_harmless(singularity, bounds, witness, facts):
        return None
    if witness is None:
        is_safe = bounds.is_guarded or singularity.is_excluded_by(bounds.range)
        if is_safe or family is Family.NORM or operand.is_constant:
            return None
    late = late_guard(node, facts)
    # A bound, or a numerator that is 0 too, sends a gradient of 0 back to the operation.
    discarded = bool(late and (late.node.op is not Op.ADD or (late.is_divisor and witness)))
    breakage = facts.breakage(node, discarded=discarded)
    if breakage is None or (breakage.compiled_by and breakage.fixed_in):
        return None
    return Exposure(singularity, bounds, witness, breakage, late)


def _is_harmless(
    singularity: Singularity, bounds: Bounds, witness: Witness | None, facts: Facts
) -> bool:
    """Whether the framework drops the infinite gradient, and no infinite value is left."""
    node, family = singularity.node, singularity.family
    arithmetic = (node.op, Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.NEG)
    later = walk(node, lambda each: facts.users(each) if each.op in arithmetic else (), 8)
    is_masked = any(each.op in SELECTIONS for each in later)
    if is_masked and facts.breakage(node, discarded=True) is None:
        return True
    # `0 ** y` is infinite for a negative `y`, which a `gamma` or an `order` is not.
    exponent = node.inputs[-1]
    has_free_exponent = (
        node.op is Op.POW
        and facts.traits(exponent).has_gradient
        and not any(
            is_named(each, conventions.EXPONENTS) for each in (exponent, shapes.unwrap(exponent))
        )
    )
    can_be_infinite = (family is Family.LOG and not is_masked) or has_free_exponent
    if family is Family.DIVISION or (can_be_infinite and witness):
        return False
    # The norm of recent TensorFlow drops what comes back at 0, as a `relu` does elsewhere.
    origin = witness.origin if witness else None
    return bounds.is_shielded or bool(
        origin
        and origin.options.fixed_in
        and not facts.breakage(origin)
        and order(origin) in EUCLIDEAN
    )


def carriers(found: Exposure, facts: Facts) -> list[Node]:
    """Return the operations that bring a witness's zero to the operand."""
    witness = found.witness
    if witness is None or found.singularity.family is Family.NORM:
        return []

    def earlier(node: Node) -> list[Node]:
        zeros = ((each, facts.bounds(each).reaches.get(0.0)) for each in data_inputs(node))
        return [each for each, zero in zeros if zero and zero.origin is witness.origin]

    return list(walk(found.singularity.operand, earlier, 20))


def _measures_update(witness: Witness, node: Node, facts: Facts) -> bool:
    """Whether this is the global norm of some gradients, which is logged or clipped by."""
    origin = witness.origin
    if witness.cause is not Cause.ENERGY or not origin.inputs:
        return False
    subjects = walk(
        origin.inputs[0], lambda each: each.inputs[:1] if each.op in _ITERATED else (), 4
    )
    written = getattr(origin.operand_syntax(0), "id", None)
    if not conventions.ends_in(written, conventions.GRADIENT_LISTS) and not any(
        is_named(each, conventions.GRADIENT_LISTS) for each in subjects
    ):
        return False
    function = node.frame.function
    is_penalty = any(each.op in (Op.SUB, Op.POW, Op.SQUARE) for each in facts.users(node)) or bool(
        function and conventions.mentions(function.qualified_name, conventions.LOSSES)
    )
    return not is_penalty and not any(each.options.axis for each in (origin, *witness.through))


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
        trigger = f"{phrases.operand(node, singularity.position)} is {points}"
    is_infinite = found.bounds.is_shielded and singularity.family is Family.LOG
    failure = "value is infinite" if is_infinite else "gradient is NaN"
    if witness and witness.cause is Cause.COUNT and singularity.family is Family.DIVISION:
        failure = "result is NaN"  # the gradient is 0 if the same mask selects the numerator
    if witness and _measures_update(witness, node, facts):
        confidence = Confidence.LOW
    when = phrases.circumstances(found.breakage, facts.framework(node))
    return Hazard(
        node,
        f"The {failure}{when} when {trigger}.",
        confidence=confidence or (witness.confidence if witness else Confidence.LOW),
        trigger=phrases.plain(trigger),
        label=label,
        evidence=phrases.evidence(witness, facts) if witness else (),
        repair=guard(singularity, witness, facts),
        advice=advice,
        follows=carriers(found, facts),
    )
