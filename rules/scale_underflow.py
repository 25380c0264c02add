from collections.abc import Iterator
from math import inf

from gradlint import (
    Facts,
    Family,
    Floor,
    Hazard,
    Message,
    Node,
    Op,
    Reason,
    Rule,
    Why,
    factors,
    nearby,
    number,
    unwrap,
)
from gradlint.ops import VIEWS, singular_operations

_FLOOR = 1e-6
_POWERS = {Op.SQUARE: 2, Op.SQRT: 0.5}
_POSITIVE = (Op.EXP, Op.SOFTPLUS)
_VANISH_WITH_FIRST = VIEWS | {Op.INDEX, Op.MIN, Op.SQUARE, Op.SQRT, Op.POW}


class ScaleUnderflow(Rule):
    """A learned `softplus` or `exp` with no floor, as a divisor or a distribution's scale.

    ## Why it matters

    Both are positive on paper, and a likelihood rewards a model for shrinking its scale wherever
    it fits well. The backward pass divides by the square of the scale, which overflows once the
    raw value is below -44 in float32, or -5 in float16. A `Normal` squares its scale first, so the
    floor of a log scale must be above -22.

    The scale of an error, as in a Gaussian likelihood, is reported by default. With `--strict` the
    rule also reports any other divisor, a scale that is a single weight, which drifts slowly, and
    the logarithm, `lgamma` or `digamma` of a scale, which lasts down to -88.

    ## Example

    ```python
    import torch
    import torch.nn.functional as F

    def weighted_error(mean, raw_scale, target):
        return (target - mean) ** 2 / F.softplus(raw_scale)
    ```

    Use instead:

    ```python
    import torch
    import torch.nn.functional as F

    def weighted_error(mean, raw_scale, target):
        return (target - mean) ** 2 / F.softplus(raw_scale).clamp(min=1e-6)
    ```

    ## Fix

    The fix floors the scale at 1e-6, or 0.01 in float16. It is unsafe: a smaller scale changes,
    and gets no gradient.
    """

    code = "GRD109"
    name = "scale-underflow"
    operations = singular_operations(Family.DIVISION, Family.LOG) - {Op.KL, Op.XLOGY, Op.LOG1P}
    supersedes = ("zero-denominator", "log-at-zero")

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        position = int(node.op is Op.DIV)
        scale, power = _scale(node.inputs[position], facts) or (None, 1)
        singularity = facts.singularity(node) if scale and facts.is_differentiated(node) else None
        if not scale or not singularity or not singularity.has_pole:
            return
        is_divisor = singularity.family is Family.DIVISION
        # The backward pass of a division squares the divisor, which may be a square already.
        limit = int(facts.float_format(scale).largest_exponent / power / (2 if is_divisor else 1))
        raw, operand = facts.operand(scale), facts.operand(node, position)
        is_ratio = position and _scale(node.inputs[0], facts)
        if raw.range.low > -limit or raw.guard or operand.guard or operand.premise or is_ratio:
            return
        if not facts.traits(scale).has_gradient:
            return
        floor = (0.01 if facts.float_format(scale).floor else _FLOOR) ** max(power / 2, 1)
        yield Hazard(
            node,
            Message(
                f"{facts.quote(scale, 0)} is far below -{limit}", cause="the scale has no floor"
            ),
            reasons=[_reason(scale, node, facts)],
            label="this is too steep for a tiny scale",
            evidence=[(scale, "this underflows"), *facts.precision_of(scale)],
            repair=Floor(
                node,
                position,
                floor,
                message="give the scale a lower limit",
                cost="a scale below that limit is raised to it, and gets no gradient there",
            ),
            advice="Add a small constant to the scale.",
            covers=[node, scale],
        )


def _scale(value: Node, facts: Facts) -> tuple[Node, float] | None:
    """Return the `exp` or `softplus` that a value vanishes with, and which power of it that is."""
    power = 1.0
    while value.op not in _POSITIVE:
        varying = [each for each in value.inputs if not facts.traits(each).is_constant]
        is_scaled = value.op is Op.MUL and len({*varying}) == 1
        exponent = number(value.inputs[1]) if value.op is Op.POW else _POWERS.get(value.op, 1)
        if not (is_scaled or value.op in _VANISH_WITH_FIRST) or not exponent or exponent < 0:
            return None
        power *= len(varying) if is_scaled else exponent
        value = varying[0] if is_scaled else value.inputs[0]
    return value, power


def _is_likelihood(quotient: Node, facts: Facts) -> bool:
    """Whether a quotient is a squared error over a scale, or is squared itself."""
    if quotient.op is not Op.DIV:
        return False
    squares = (Op.SQUARE, Op.POW, Op.ABS)
    parts = [*factors(quotient.inputs[0]), *facts.users(quotient)]
    errors = (each.inputs[0] for each in parts if each.op in squares)
    return any(unwrap(each.inputs[0] if each is quotient else each).op is Op.SUB for each in errors)


def _reason(scale: Node, operation: Node, facts: Facts) -> Reason:
    if not _is_likelihood(operation, facts):
        return Why.STEADY_SCALE.at(scale)
    has_floor = facts.operand(scale).range.low > -inf  # a known one, which is too low
    for each in () if has_floor else nearby(scale.inputs[0], lambda at: at.inputs):
        if each.op in (Op.CLIP, Op.MAXIMUM, Op.LOG):
            return Why.NEARBY_BOUND.at(each)
    return facts.traits(scale).learned or Why.SHRINKING_SCALE.at(scale)
