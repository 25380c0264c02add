from collections.abc import Iterator

from gradlint import Cause, Facts, Family, Hazard, Node, Op, Role, Rule, Why, unwrap
from gradlint.ops import SIGNS, singular_operations


class PowerAtZero(Rule):
    '''A power below 1, or one that the caller chooses, of a value that reaches 0.

    ## Why it matters

    The slope of `x ** p` is infinite at 0 for every `p` below 1. A compressed magnitude meets that
    on silence. A focal loss meets it when a sigmoid saturates and someone sets `gamma` to 0.5. So
    on such a base an exponent that is an argument counts whatever its default, unless it is
    annotated as `int` or checked to be at least 1.

    With `--strict` the rule also reports a base that nothing is known of.

    ## Example

    ```python
    import torch

    def compress(spectrum):
        return spectrum.abs() ** 0.3
    ```

    Use instead:

    ```python
    import torch


    def _safe_pow(x, exponent: float):
        """A power, with a gradient of 0 at 0."""
        nonzero = x != 0
        power = torch.where(nonzero, x, 1) ** exponent
        return torch.where(nonzero, power, 0)

    def compress(spectrum):
        return _safe_pow(spectrum.abs(), 0.3)
    ```

    ## Fix

    A literal exponent gets a helper with the double `where`, which is safe. For any other the fix
    floors the base at `epsilon`. That is unsafe, since a small power of the floor is not small.
    '''

    code = "GRD106"
    name = "power-at-zero"
    operations = singular_operations(Family.POWER)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        found = facts.exposure(node, Family.POWER)
        if found is None:
            return
        exponent, trigger, doubt = node.inputs[1], facts.trigger(found), None
        if not facts.traits(exponent).is_constant:
            trigger += f" and {facts.quote(node, 1)} is below 1"
            saturates = found.witness and found.witness.cause is Cause.SATURATION
            if not _is_setting(exponent, facts):
                doubt = Why.UNKNOWN_EXPONENT.at(exponent)
            elif _usual_value(exponent, facts) >= 1 and not saturates:
                doubt = Why.USUAL_EXPONENT.at(exponent)
        yield facts.describe(
            found,
            trigger=trigger,
            label="the slope of a power below 1 is infinite at 0",
            advice="Floor the base.",
            reason=doubt,
        )


def _usual_value(exponent: Node, facts: Facts) -> float:
    source = unwrap(exponent)
    has_default = source.op is Op.INPUT and source.inputs
    return (has_default and facts.bounds(source.inputs[0]).range.point) or 0


def _is_setting(exponent: Node, facts: Facts) -> bool:
    """Whether an exponent is an argument, or a multiple or the inverse of one."""
    source = unwrap(exponent, SIGNS)
    if source.op in (Op.MUL, Op.DIV, Op.SUB):
        varying = [each for each in source.inputs if not facts.traits(each).is_constant]
        return len(varying) == 1 and _is_setting(varying[0], facts)
    has_default = source.op is Op.INPUT and bool(source.inputs)
    return has_default or source.op is Op.WEIGHT or bool(facts.guess(source, Role.EXPONENT))
