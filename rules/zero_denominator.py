from collections.abc import Iterator

from gradlint import Facts, Family, Hazard, Node, Op, Reason, Role, Rule, unwrap
from gradlint.ops import COPIES, singular_operations


class ZeroDenominator(Rule):
    """A division by a norm, a standard deviation, an energy or the count of a mask.

    ## Why it matters

    Each of these is exactly 0 on an input that turns up sooner or later: a zero vector, a constant
    signal, silence, a batch with no positive label. The quotient is then 0 / 0, and one step
    spreads its NaN to every weight.

    With `--strict` the rule also reports a division by any sum, square or absolute value.

    ## Example

    ```python
    import torch

    def directions(v):
        return v / v.norm(dim=-1, keepdim=True)
    ```

    Use instead:

    ```python
    import torch

    def directions(v):
        norm = v.norm(dim=-1, keepdim=True)
        return v / torch.where(norm != 0, norm, 1)
    ```

    ## Fix

    A direction, a z-score or a masked mean is divided by 1 where its divisor is 0, and a count is
    floored at the integer 1. That is safe, since the numerator is 0 there too. Any other quotient
    is infinite there, and its divisor gets an unsafe floor at `epsilon`.

    TorchScript's own gradient of `std` is NaN for constant data, whatever follows it. In scripted
    code, write `torch.sqrt(x.var() + eps)` instead.
    """

    code = "GRD103"
    name = "zero-denominator"
    operations = singular_operations(Family.DIVISION)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        found = facts.exposure(node, Family.DIVISION)
        if found is None:
            return
        divisor, witness = found.singularity.operand, found.witness
        is_sum = unwrap(divisor, COPIES).op in (Op.SUM, Op.MEAN)
        if not (witness or is_sum) or facts.guess(divisor, Role.EPSILON):
            return
        doubt = None
        if witness and not witness.is_empty_divisor:
            doubt = Reason.unlikely(divisor, "this is no norm, spread or count")
        label, advice = "this divides by 0", "Floor the divisor."
        yield facts.describe(found, label=label, advice=advice, reason=doubt)
