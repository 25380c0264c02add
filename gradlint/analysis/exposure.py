"""The question behind the rules for single operations: does the operand reach the point?"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from gradlint.analysis import patterns
from gradlint.analysis.domains import Bounds
from gradlint.analysis.domains.evidence import Cause, Witness
from gradlint.analysis.late_guards import LateGuard, late_guard
from gradlint.analysis.search import nearby, search
from gradlint.analysis.singularities import EUCLIDEAN, Singularity, norm_order
from gradlint.analysis.traits import data_inputs
from gradlint.analysis.values.solver import branches
from gradlint.frameworks.table import Breakage
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import ARITHMETIC, COMPARISONS, SELECTIONS, Op
from gradlint.ops.singular import Family
from gradlint.reasons import Reason, Role, Why

if TYPE_CHECKING:
    from gradlint.analysis import Analysis


class Exposure(NamedTuple):
    """A differentiated singular operation whose operand is not shown to be safe."""

    singularity: Singularity
    bounds: Bounds
    witness: Witness | None
    breakage: Breakage
    late_guard: LateGuard | None

    @property
    def reason(self) -> Reason:
        if self.witness:
            return self.witness.reason
        return self.bounds.guard or Why.NO_EVIDENCE.at(self.singularity.node)


def judge(singularity: Singularity, facts: Analysis) -> Exposure | Reason:
    """Return the exposure of a differentiated operation, or the reason that it has none."""
    node, family = singularity.node, singularity.family
    if facts.breakage(node) is None:
        return _finite_here(node, facts, "has a finite gradient even there")
    operand = facts.traits(singularity.operand)
    # A constant divisor breaks the numerator's gradient, and a distance has two operands.
    needs_gradient = family not in (Family.DIVISION, Family.NORM)
    if operand.kind is Kind.NUMBER or (needs_gradient and not operand.may_have_gradient):
        return Why.NO_GRADIENT.at(singularity.operand)
    if guard := _guard_for_exponent(node, facts):
        return guard
    bounds = facts.operand(node, singularity.position)
    witness = facts.witness(singularity) or _late_test(singularity, bounds, facts)
    if witness and facts.breakage(node, witness=witness) is None:
        return _finite_here(
            node, facts, "gets no gradient through the clamp, in the target version"
        )
    if cleared := _dropped(singularity, bounds, witness, facts) or (
        None if witness else _kept_off(singularity, bounds, facts)
    ):
        return cleared
    late = late_guard(node, facts)
    # A bound, or a numerator that is 0 too, sends a gradient of 0 back to the operation.
    discarded = bool(late and (late.node.op is not Op.ADD or (late.is_divisor and witness)))
    breakage = facts.breakage(node, discarded=discarded, witness=witness)
    if breakage is None or (breakage.compiled_by and breakage.fixed_in):
        return _finite_here(node, facts, "drops the gradient of a result that is not used")
    return Exposure(singularity, bounds, witness, breakage, late)


def _guard_for_exponent(node: Node, facts: Analysis) -> Reason | None:
    """Return the guard of `if p < 1: x = x + eps` before `x ** p`."""
    base = patterns.unwrap(node.inputs[0])
    for value, side in zip(base.inputs, base.sides, strict=False) if node.op is Op.POW else ():
        conditions = [(link.condition, link.holds) for link in branches(side, base.branch)]
        exponent, there = (
            facts.bounds_analysis.under(it, conditions) for it in (node.inputs[1], value)
        )
        if exponent.range.low < 1 and not there.avoids_zero:
            return None
    is_chosen = node.op is Op.POW and base.sides
    return Why.GUARDED_EXPONENTS.at(base) if is_chosen else None


def _late_test(singularity: Singularity, bounds: Bounds, facts: Analysis) -> Witness | None:
    """Code that compares the operand of `acos` with 1, and runs it anyway, expects that value."""
    operand = singularity.operand
    if (
        singularity.family is not Family.EDGE
        or bounds.guard
        or singularity.is_excluded_by(bounds.range)
    ):
        return None
    for test in facts.users(operand):
        other = test.inputs[test.inputs[0] is operand] if test.op in COMPARISONS else None
        edge = other and patterns.number(other.inputs[0] if other.op in (Op.ADD, Op.SUB) else other)
        if edge in singularity.points and test.branch is singularity.node.branch:
            reason = Why.LATE_TEST.at(test)
            return Witness(Cause.COSINE, operand, reason, edge)
    return None


def _finite_here(node: Node, facts: Analysis, how: str) -> Reason:
    framework = facts.framework(node)
    subject = f"in {framework.title} this" if framework else "this"
    return Why.FINITE_HERE.at(node, f"{subject} {how}")


def _kept_off(singularity: Singularity, bounds: Bounds, facts: Analysis) -> Reason | None:
    if singularity.is_excluded_by(bounds.range):
        return Why.OUT_OF_RANGE.at(singularity.operand)
    if bounds.guard:
        return bounds.guard if bounds.is_surely_guarded else None
    if singularity.family is Family.NORM or facts.traits(singularity.operand).is_constant:
        return bounds.structure.nonzero_element or Why.NEVER_ZERO.at(singularity.operand)
    return None


def _dropped(
    singularity: Singularity, bounds: Bounds, witness: Witness | None, facts: Analysis
) -> Reason | None:
    """Return why the framework drops the infinite gradient, and no infinite value is left."""
    node, family = singularity.node, singularity.family
    later = nearby(node, lambda at: facts.users(at) if at is node or at.op in ARITHMETIC else ())
    is_masked = any(each.op in SELECTIONS for each in later)
    if is_masked and facts.breakage(node, discarded=True) is None:
        return _finite_here(node, facts, "drops the gradient of a result that is masked")
    # The logarithm of what a mask has set to 0 is minus infinity on purpose.
    is_meant = is_masked or (witness is not None and witness.cause is Cause.FILLED)
    can_be_infinite = (family is Family.LOG and not is_meant) or _has_free_exponent(node, facts)
    if family is Family.DIVISION or (can_be_infinite and witness):
        return None
    # The norm of recent TensorFlow drops what comes back at 0, as a `relu` does elsewhere.
    origin = witness.origin if witness else None
    is_norm = origin is not None and origin.op in (Op.NORM, Op.HYPOT)
    if origin and is_norm and origin.options.fixed_in and not facts.breakage(origin):
        is_mended = norm_order(origin) in EUCLIDEAN
        return _finite_here(origin, facts, "passes no gradient back at 0") if is_mended else None
    return bounds.passage.stop if family is not Family.NORM or facts.order(node) == 1 else None


def _has_free_exponent(node: Node, facts: Analysis) -> bool:
    """`0 ** y` is infinite for a negative `y`, which a `gamma` or an `order` is not."""
    exponent = node.inputs[-1]
    return (
        node.op is Op.POW
        and facts.traits(exponent).has_gradient
        and not any(
            facts.guess(each, Role.EXPONENT) for each in (exponent, patterns.unwrap(exponent))
        )
    )


def carriers(found: Exposure, facts: Analysis) -> list[Node]:
    """Return the operations that bring a witness's zero to the operand."""
    witness = found.witness
    if witness is None or found.singularity.family is Family.NORM:
        return []

    def earlier(node: Node) -> list[Node]:
        zeros = ((each, facts.bounds(each).zero) for each in data_inputs(node))
        return [each for each, zero in zeros if zero and zero.origin is witness.origin]

    return search(found.singularity.operand, earlier).nodes
