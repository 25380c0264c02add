from collections.abc import Iterator

from gradlint import Confidence, Facts, Hazard, Node, Op, Rule
from gradlint.facts import shapes
from gradlint.facts.singularities import Family
from gradlint.facts.traits import is_named_epsilon
from gradlint.frameworks.ops import COPIES
from gradlint.rulebook.reached import exposure, hazard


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
        return v / v.norm(dim=-1, keepdim=True).clamp(min=1e-12)
    ```

    ## Fix

    The safe fix floors the divisor at `epsilon`, and a count at the integer 1. The quotient changes
    only where the divisor was smaller than that. A floored `v / norm(v)` has a gradient of 1e12 at
    zero, as `F.normalize` does. `--fix-style exact` divides by 1 where the divisor is 0.

    TorchScript's own gradient of `std` is NaN for constant data, whatever follows it. In scripted
    code, write `torch.sqrt(x.var() + eps)` instead.
    """

    code = "GRD103"
    name = "zero-denominator"
    operations = (Op.DIV, Op.RECIPROCAL, Op.POW)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        found = exposure(node, facts, Family.DIVISION)
        if found is None or is_named_epsilon(found.singularity.operand):
            return
        is_sum = shapes.unwrap(found.singularity.operand, COPIES).op in (Op.SUM, Op.MEAN)
        if found.witness or is_sum:
            ordinary = found.witness is not None and facts.is_empty_divisor(found.witness)
            confidence = None if ordinary else Confidence.LOW
            yield hazard(found, facts, "this divides by 0", "Floor the divisor.", confidence)
