"""Chooses the repair for an operand that reaches its singular point."""

from __future__ import annotations

from gradlint.facts import Facts, shapes
from gradlint.facts.evidence import Cause, Witness
from gradlint.facts.flow import walk
from gradlint.facts.singularities import Family, Singularity
from gradlint.frameworks.ops import COMPARISONS, COPIES, Op
from gradlint.ir.nodes import Node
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

_MARGINS = {"float16": 1e-3, "bfloat16": 1e-2}
_HALF_FLOOR = 1e-4
_SAME_ZEROS = COPIES | {Op.INDEX, Op.MERGE, Op.ABS}


def guard(singularity: Singularity, witness: Witness | None, facts: Facts) -> Repair | None:
    """Return the repair that keeps an operand off its point, in the style of the settings."""
    node, family = singularity.node, singularity.family
    dtype = facts.traits(singularity.operand).dtype
    margin = _MARGINS.get(dtype or "", 1e-7)
    if family is Family.INVERSE_TRIG:
        return Margin(node, margin, node.op is Op.ACOSH, message="clip the operand with a margin")
    if dtype == "complex" and family is not Family.NORM:
        return None
    # In half precision the epsilon is 0.
    exact = facts.settings.fix_style == "exact" or dtype == "float16"
    if family is Family.ROOT:
        return _guard_root(singularity, witness, facts, exact)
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
        dips = facts.operand(node).dips is not None
        return ExactZero(node, dips, message="compute the power only off 0", safe=True)
    # No inner `where` is exact here: it would give the worst input the value of the best.
    low = (
        -1 + margin
        if singularity.points == (-1.0,)
        else _HALF_FLOOR
        if dtype == "float16"
        else None
    )
    message = f"floor the operand of the {singularity.title}"
    return Floor(node, singularity.position, low, message=message)


def _is_tested_for_zero(node: Node, facts: Facts) -> bool:
    """Whether an epsilon in a root could change the outcome of a comparison."""
    for each in walk(node, lambda at: (u for u in facts.users(at) if u.op in _SAME_ZEROS), 20):
        for user in facts.users(each):
            if user.op in COMPARISONS or user.op is Op.IS_CLOSE:
                other = facts.bounds(user.inputs[user.inputs[0] is each]).range
                if other.least_magnitude <= 10 * facts.settings.epsilon**0.5:
                    return True
    return False


def _guard_root(
    singularity: Singularity, witness: Witness | None, facts: Facts, exact: bool
) -> Repair:
    node, operand = singularity.node, shapes.unconverted(singularity.operand)
    bounds = facts.operand(node)
    dips = bounds.dips is not None
    inverse = node.op is Op.RSQRT or (
        node.op is Op.POW and facts.bounds(node.inputs[1]).range.high < 0
    )
    if exact or _is_tested_for_zero(node, facts):
        if inverse or only_divides(node, facts):
            ends = (0.0, None) if dips else (None, None)
            message = "take the root only off 0"
            return GuardByTest(node, 0, 1, None if dips else 0.0, ends, message=message, safe=True)
        return ExactZero(node, dips, message="take the root only off 0", safe=True)
    # Compilers merge an added epsilon into a constant that the operand already ends in.
    ends_in_constant = operand.op in (Op.ADD, Op.SUB) and any(
        facts.bounds(each).range.point for each in operand.inputs
    )
    clamped = operand.op in (Op.CLIP, Op.MAXIMUM) and bounds.range.low == 0
    if dips or ends_in_constant or clamped:
        safe = dips or bounds.range.low >= 0
        return Floor(node, message="floor the operand of the root", safe=safe)
    return AddEpsilon(node, message="add an epsilon inside the root", safe=True)


def only_divides(node: Node, facts: Facts) -> bool:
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


def _guard_norm(node: Node, facts: Facts, exact: bool) -> Repair | None:
    if node.op is Op.COSINE:
        return SetKeyword(node, "epsilon", facts.settings.epsilon, message="pass an epsilon")
    if exact:
        return GuardedNorm(node, True, message="take the root only off 0", safe=True)
    return GuardedNorm(node, message="write it as a root with an epsilon inside", safe=True)


def _guard_divisor(
    singularity: Singularity, witness: Witness | None, facts: Facts, exact: bool
) -> Repair:
    node, index = singularity.node, singularity.position
    divisor = shapes.unwrap(singularity.operand, COPIES)
    counts = facts.traits(divisor).dtype == "int" or (
        divisor.op is Op.SUM and facts.traits(shapes.unwrap(divisor.inputs[0])).dtype == "bool"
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
