from collections.abc import Iterator

from gradlint import Facts, Family, Hazard, Node, Rule
from gradlint.ops import singular_operations


class InverseTrigAtEdge(Rule):
    """An `acos`, `asin`, `atanh`, `acosh` or `erfinv` of a value that reaches 1 or -1.

    ## Why it matters

    These functions are vertical at the ends of their domain. The cosine of two parallel vectors is
    exactly 1, and so is a saturated `tanh`. A clip to exactly -1 and 1 keeps the value finite and
    leaves the gradient infinite on the bound; in JAX it is NaN beyond the bound too. From
    PyTorch 2.14 on, a clamp with a number for a bound passes no gradient there, and is finite.

    With `--strict` the rule also reports an operand that nothing is known of.

    ## Example

    ```python
    import torch

    def angle(cosine):
        return torch.acos(cosine.clamp(-1, 1))
    ```

    Use instead:

    ```python
    import torch

    def angle(cosine):
        return torch.acos(cosine.clamp(-1 + 1e-7, 1 - 1e-7))
    ```

    ## Fix

    The fix clips with a margin of 1e-7, or a wider one in a stated half precision. It is unsafe:
    the smallest angle becomes 5e-4, and no gradient passes beyond the margin.
    """

    code = "GRD105"
    name = "inverse-trig-at-edge"
    operations = singular_operations(Family.EDGE)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        if found := facts.exposure(node, Family.EDGE):
            label = f"the slope of the {found.singularity.title} is infinite there"
            yield facts.describe(found, label=label, advice="Clip the operand with a margin.")
