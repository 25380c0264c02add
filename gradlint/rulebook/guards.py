"""Chooses the repair for an operand that reaches its singular point."""

from __future__ import annotations

from gradlint.analysis import Analysis, patterns
from gradlint.analysis.domains.evidence import Cause, Witness
from gradlint.analysis.search import reachable
from gradlint.analysis.singularities import Singularity
from gradlint.ir.nodes import Node
from gradlint.ops import COMPARISONS, COPIES, Op
from gradlint.ops.formats import format_of
from gradlint.ops.singular import Family
from gradlint.rulebook.repairs import (
    AddEpsilon,
    ExactZero,
    Floor,
    GuardByTest,
    GuardedNorm,
    Margin,
    Repair,
    SetKeyword,
)

_SAME_ZEROS = COPIES | {Op.INDEX, Op.MERGE, Op.ABS}


def guard(singularity: Singularity, witness: Witness | None, facts: Analysis) -> Repair | None:
    """Return the repair that keeps an operand off its point, in the style of the settings."""
    node, family = singularity.node, singularity.family
    dtype = facts.traits(singularity.operand).dtype
    format_ = format_of(dtype)
    if family is Family.EDGE:
        return Margin(
            node,
            format_.margin,
            singularity.points == (1.0,),
            message="clip the operand with a margin",
        )
    if dtype == "complex" and family is not Family.NORM:
        return None
    exact = facts.settings.fix_style == "exact" or format_.floor is not None
    if family is Family.ROOT:
        return _guard_root(singularity, facts, exact)
    if family is Family.NORM:
        return _guard_norm(node, facts, exact or _is_tested_for_zero(node, facts))
    if family is Family.DIVISION:
        return _guard_divisor(singularity, witness, facts, exact)
    exponent = facts.traits(node.inputs[-1])
    if (
        exact
        and family is Family.POWER
        and exponent.is_constant
        and facts.bounds(node.inputs[1]).range.low > 0
    ):
        can_be_negative = facts.operand(node).evidence.below_zero is not None
        return ExactZero(node, can_be_negative, message="compute the power only off 0", safe=True)
    # No inner `where` is exact here: it would give the worst input the value of the best.
    low = -1 + format_.margin if singularity.points == (-1.0,) else format_.floor
    message = f"floor the operand of the {singularity.title}"
    return Floor(node, singularity.position, low, message=message)


def _is_tested_for_zero(node: Node, facts: Analysis) -> bool:
    """Whether an epsilon in a root could change the outcome of a comparison."""
    for each in reachable(node, lambda at: (it for it in facts.users(at) if it.op in _SAME_ZEROS)):
        for user in facts.users(each):
            if user.op in COMPARISONS or user.op is Op.IS_CLOSE:
                other = facts.bounds(user.inputs[user.inputs[0] is each]).range
                if other.least_magnitude <= 10 * facts.settings.epsilon**0.5:
                    return True
    return False


def _guard_root(singularity: Singularity, facts: Analysis, exact: bool) -> Repair:
    node, operand = singularity.node, patterns.unconverted(singularity.operand)
    bounds = facts.operand(node)
    can_be_negative = bounds.evidence.below_zero is not None
    if exact or _is_tested_for_zero(node, facts):
        if singularity.has_pole or only_divides(node, facts):
            ends = (0.0, None) if can_be_negative else (None, None)
            message = "take the root only off 0"
            return GuardByTest(
                node, 0, 1, None if can_be_negative else 0.0, ends, message=message, safe=True
            )
        return ExactZero(node, can_be_negative, message="take the root only off 0", safe=True)
    # Compilers merge an added epsilon into a constant that the operand already ends in.
    ends_in_constant = operand.op in (Op.ADD, Op.SUB) and any(
        facts.bounds(each).range.point for each in operand.inputs
    )
    clamped = operand.op in (Op.CLIP, Op.MAXIMUM) and bounds.range.low == 0
    if can_be_negative or ends_in_constant or clamped:
        safe = can_be_negative or bounds.range.low >= 0
        return Floor(node, message="floor the operand of the root", safe=safe)
    return AddEpsilon(node, message="add an epsilon inside the root", safe=True)


def only_divides(node: Node, facts: Analysis) -> bool:
    """Whether a root is used as a divisor and as nothing else, so that 1 may stand for 0."""
    users = facts.users(node)
    return (
        bool(users)
        and node not in facts.graph.returned
        and not facts.flow.escapes(node)
        and all(
            only_divides(user, facts)
            if user.op is Op.RESHAPE
            else user.op is Op.DIV and user.inputs[0] is not node
            for user in users
        )
    )


def _guard_norm(node: Node, facts: Analysis, exact: bool) -> Repair | None:
    if node.op is Op.COSINE:
        return SetKeyword(node, "epsilon", facts.settings.epsilon, message="pass an epsilon")
    if exact:
        return GuardedNorm(node, True, message="take the root only off 0", safe=True)
    return GuardedNorm(node, message="write it as a root with an epsilon inside", safe=True)


def _guard_divisor(
    singularity: Singularity, witness: Witness | None, facts: Analysis, exact: bool
) -> Repair:
    node, index = singularity.node, singularity.position
    divisor = patterns.unwrap(singularity.operand, COPIES)
    counts = facts.traits(divisor).dtype == "int" or (
        divisor.op is Op.SUM and facts.traits(patterns.unwrap(divisor.inputs[0])).dtype == "bool"
    )
    non_negative = facts.operand(node, index).range.low >= 0
    if counts and non_negative:
        return Floor(node, index, 1, message="floor the count at 1", safe=True)
    by_name = (
        witness is not None and witness.cause is Cause.COUNT and divisor.op in (Op.SUM, Op.MEAN)
    )
    by_name = by_name and facts.traits(divisor.inputs[0]).is_mask
    if exact or not (non_negative or by_name):  # a floor would change a negative divisor
        return GuardByTest(
            node, index, 1, message="divide by 1 in place of 0", safe=witness is not None
        )
    return Floor(node, index, message="floor the divisor", safe=True)
