"""Chooses the repair for an operand that reaches its singular point."""

from __future__ import annotations

import math
from dataclasses import replace

from gradlint.analysis import Analysis, patterns
from gradlint.analysis.aftermath import quotients, uses
from gradlint.analysis.search import nearby, reachable
from gradlint.analysis.singularities import Singularity
from gradlint.ir.nodes import Node
from gradlint.ops import COMPARISONS, COPIES, GRADIENTS, VIEWS, Op
from gradlint.ops.singular import Family
from gradlint.reasons import Role
from gradlint.rulebook.repairs import (
    AddEpsilon,
    Effect,
    ExactZero,
    Floor,
    GuardByTest,
    Margin,
    NonzeroNorm,
    Repair,
    SetKeyword,
    SoftenedNorm,
)

_SAME_ZEROS = COPIES | {Op.INDEX, Op.MERGE, Op.ABS}
_STEPS_OF_A_NORM = VIEWS | {
    *(Op.SUM, Op.MEAN, Op.ADD, Op.SQUARE, Op.POW, Op.MUL, Op.ABS, Op.INDEX, Op.JOIN, Op.MERGE)
}
_BELOW_FLOOR = "values below that limit are raised to it, and get no gradient there"


def guard(singularity: Singularity, facts: Analysis) -> Repair | None:
    """Return the repair that keeps an operand off its point, in the style of the settings."""
    node, family, operand = singularity.node, singularity.family, singularity.operand
    if node.is_part and any(
        it is not node and it.syntax is node.syntax for it in facts.users(operand)
    ):
        return None  # the call uses its argument in other ways too, as a Beta's `log_prob` does
    if family is Family.EDGE:
        low, high = singularity.edges
        # A margin that suits 1 is lost to rounding at 100.
        scale = 10 ** math.ceil(math.log10(max(1, *map(abs, singularity.points))))
        return Margin(
            node,
            singularity.position,
            facts.float_format(operand).margin * scale,
            low,
            high,
            message="keep the input a little way from the end of its range",
            cost="values nearer to the end are moved, and get no gradient there",
        )
    if facts.traits(operand).dtype == "complex" and family is not Family.NORM:
        return None
    if node.op is Op.COSINE or (node.op is Op.NORMALIZE and node.options.epsilon):
        return _larger_epsilon(node, facts)
    exact, inexact = _exact(singularity, facts), _inexact(singularity, facts)
    if facts.settings.fix_style == "exact":
        return exact
    prefers_epsilon = facts.settings.fix_style == "epsilon" or (
        family is Family.ROOT and is_gradient_penalty(node, facts)
    )
    is_lost = may_be_half(operand, facts) or _is_tested_for_zero(node, facts)
    is_epsilon = inexact is not None and inexact.effect is Effect.EPSILON
    is_count = isinstance(exact, Floor)
    if exact is None or (prefers_epsilon and is_epsilon and not is_lost and not is_count):
        return inexact
    if inexact and exact.cost and not is_lost:  # both are unsafe, and this one is plainer
        return inexact
    # Where no finite answer is right, a large one misleads least.
    if inexact and exact.effect is Effect.ZERO_SLOPE and not is_lost and _is_divisor(node, facts):
        return inexact
    return _or_else(exact, inexact)


def is_gradient_penalty(root: Node, facts: Analysis) -> bool:
    """Whether the length of a gradient is only compared with a constant of order 1.

    An epsilon is the custom there. A length that is no gradient's, or a distance, stays exact.
    """
    if not uses.is_only_offset(root, facts):
        return False
    steps = nearby(root, lambda at: at.inputs if at is root or at.op in _STEPS_OF_A_NORM else ())
    return any(each.op in GRADIENTS or facts.guess(each, Role.GRADIENT) for each in steps)


def _larger_epsilon(call: Node, facts: Analysis) -> Repair | None:
    framework = facts.framework(call)
    if (
        facts.settings.fix_style == "exact"
        or facts.order(call) > 1
        or not framework
        or not call.label
    ):
        return None
    return SetKeyword(
        call,
        framework.epsilon_keyword,
        facts.float_format(call).floor or facts.settings.epsilon,
        message="pass an epsilon",
        cost="the result changes for vectors as short as the epsilon",
    )


def _or_else(repair: Repair, last: Repair | None) -> Repair:
    return replace(repair, otherwise=_or_else(repair.otherwise, last) if repair.otherwise else last)


def may_be_half(node: Node, facts: Analysis) -> bool:
    """Whether float16 is in play, in which the usual epsilon is 0."""
    if facts.traits(node).dtype is not None:
        return facts.float_format(node).floor is not None
    return node.frame.module.mentions_half_precision


def _is_divisor(node: Node, facts: Analysis) -> bool:
    pole = uses.pole_after(node, facts)
    return pole is not None and not facts.operand(pole, len(pole.inputs) - 1).avoids_zero


def _is_tested_for_zero(node: Node, facts: Analysis) -> bool:
    """Whether an epsilon in a root could change the outcome of a comparison."""
    for each in reachable(node, lambda at: (it for it in facts.users(at) if it.op in _SAME_ZEROS)):
        for user in facts.users(each):
            if user.op in COMPARISONS or user.op is Op.IS_CLOSE:
                other = facts.bounds(user.inputs[user.inputs[0] is each]).range
                if other.least_magnitude <= 10 * facts.settings.epsilon**0.5:
                    return True
    return False


def _exact(singularity: Singularity, facts: Analysis) -> Repair | None:
    """Return the repair that writes no epsilon, if there is one that is right."""
    node, family, index = singularity.node, singularity.family, singularity.position
    bounds = facts.operand(node, index)
    # The root of `1 / a` is never taken at 0, so a guard against 0 alone would mend nothing.
    is_only_below = bounds.range.excludes_zero and bounds.range.low < 0
    is_below = is_only_below or facts.can_be_negative(singularity)
    can_be_negative = is_below and family is not Family.NORM
    cost = "a negative input no longer gives NaN, which may hide a bug" if can_be_negative else ""
    poles = [node] if singularity.has_pole else quotients.divisions_by(node, facts)
    divides = singularity.has_pole or quotients.only_divides(node, facts)
    if family is Family.LOG:  # No filler is right: it would give the worst input a good value.
        return None
    if divides and all(quotients.is_bounded_quotient(each, facts) for each in poles):
        return _unit_divisor(singularity, cost, facts)
    if family is Family.DIVISION and _is_count(singularity.operand, facts):
        return _unit_divisor(singularity, cost, facts)
    is_fixed_power = (
        family is not Family.POWER or (facts.bounds(node.inputs[1]).range.point or 0) > 0
    )
    if singularity.has_pole or not is_fixed_power:
        return None
    message = f"give the {singularity.title} a gradient of 0 at 0"
    repair = ExactZero(node, can_be_negative, message=message, effect=Effect.ZERO_SLOPE, cost=cost)
    return replace(repair, otherwise=replace(repair, inline=True))


def _is_count(divisor: Node, facts: Analysis) -> bool:
    """Whether a value is a whole number that is not negative."""
    source = patterns.unwrap(divisor, COPIES)
    counts = facts.traits(source).dtype == "int" or (
        source.op is Op.SUM and facts.traits(patterns.unwrap(source.inputs[0])).dtype == "bool"
    )
    return counts and facts.bounds(divisor).range.low >= 0


def _unit_divisor(singularity: Singularity, cost: str, facts: Analysis) -> Repair:
    node, index, effect = singularity.node, singularity.position, Effect.UNIT_DIVISOR
    if singularity.family is Family.NORM:
        return NonzeroNorm(node, message="keep the divisor from being 0", effect=effect)
    if singularity.family is Family.DIVISION and _is_count(singularity.operand, facts):
        return Floor(node, index, 1, message="divide by at least 1", effect=effect)
    message = "divide by 1 in place of 0"
    is_root = bool(cost) and singularity.family is not Family.DIVISION
    point, ends = (None, (0.0, None)) if is_root else (0.0, (None, None))
    return GuardByTest(node, index, 1, point, ends, message=message, effect=effect, cost=cost)


def _inexact(singularity: Singularity, facts: Analysis) -> Repair | None:
    node, family, index = singularity.node, singularity.family, singularity.position
    format_, bounds = facts.float_format(singularity.operand), facts.operand(node, index)
    if family is Family.NORM:
        message = "write it as a root with an epsilon inside"
        return None if format_.floor else SoftenedNorm(node, message=message, effect=Effect.EPSILON)
    if family is Family.ROOT and not format_.floor:
        return _epsilon_in_root(singularity, facts)
    if family is Family.DIVISION:
        is_signed = bounds.range.low < 0 and not _sums_mask(singularity.operand, facts)
        if is_signed:  # a floor would change a negative divisor
            cost = "`x / 0` then gives `x` in place of infinity"
            return GuardByTest(node, index, 1, message="divide by 1 in place of 0", cost=cost)
        if not format_.floor:
            return Floor(
                node, index, message="give the divisor a small lower limit", effect=Effect.EPSILON
            )
    edge = singularity.edges[0]
    low = round(edge + format_.margin, 9) if edge else format_.floor
    message = f"give the input of the {singularity.title} a lower limit"
    return Floor(node, index, low, message=message, cost=_BELOW_FLOOR)


def _sums_mask(divisor: Node, facts: Analysis) -> bool:
    source = patterns.unwrap(divisor, COPIES)
    return source.op in (Op.SUM, Op.MEAN) and facts.traits(source.inputs[0]).is_mask


def _epsilon_in_root(singularity: Singularity, facts: Analysis) -> Repair:
    node, operand = singularity.node, patterns.unconverted(singularity.operand)
    bounds = facts.operand(node)
    # Compilers merge an added epsilon into a constant that the operand already ends in.
    ends_in_constant = operand.op in (Op.ADD, Op.SUB) and any(
        facts.bounds(each).range.point for each in operand.inputs
    )
    clamped = operand.op in (Op.CLIP, Op.MAXIMUM) and bounds.range.low == 0
    if facts.can_be_negative(singularity) or ends_in_constant or clamped:
        cost = (
            ""
            if bounds.range.low >= 0
            else "a negative input no longer gives NaN, which may hide a bug"
        )
        return Floor(
            node,
            message="give the input of the root a lower limit",
            effect=Effect.EPSILON,
            cost=cost,
        )
    return AddEpsilon(node, message="add an epsilon inside the root", effect=Effect.EPSILON)
