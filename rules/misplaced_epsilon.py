from collections.abc import Iterator
from dataclasses import replace

from gradlint import Confidence, Facts, Hazard, Node, Op, Rule
from gradlint.facts.singularities import Family
from gradlint.rulebook.reached import exposure, hazard


class MisplacedEpsilon(Rule):
    """An epsilon or a floor that is applied after the root, norm or log that it should guard.

    ## Why it matters

    `sqrt(x) + eps` keeps a later division finite, but the root itself is still taken at 0, where
    its slope is infinite. The same goes for `max(norm(x), eps)`, `std(x) + eps` and
    `log(x) + eps`. PyTorch's `norm` and `std` have a gradient of 0 there, and are not reported.

    ## Example

    ```python
    import torch

    def standardise(x, variance):
        return x / (torch.sqrt(variance) + 1e-6)
    ```

    Use instead:

    ```python
    import torch

    def standardise(x, variance):
        return x / (torch.sqrt(variance + 1e-12) + 1e-6)
    ```

    ## Fix

    The fix guards inside and leaves your epsilon where it is. It is unsafe under a logarithm, and
    where the result is a divisor: a divisor that was your epsilon becomes at least 1e-6.
    `--fix-style exact` is safe there too.
    """

    code = "GRD301"
    name = "misplaced-epsilon"
    operations = (Op.SQRT, Op.RSQRT, Op.POW, Op.LOG, Op.NORM, Op.STD, Op.HYPOT, Op.DISTANCE)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        found = exposure(node, facts, Family.ROOT, Family.LOG, Family.NORM)
        if not found or not found.late_guard:
            return
        weak = facts.traits(node).is_learned or (
            found.witness and found.witness.confidence is Confidence.LOW
        )
        title = found.singularity.title
        confidence = Confidence.LOW if weak else Confidence.HIGH
        plain = hazard(found, facts, "", f"Guard inside the {title}.", confidence)
        repair = plain.repair
        if repair and found.late_guard.is_divisor and facts.settings.fix_style != "exact":
            repair = replace(repair, safe=False)
        yield replace(
            plain,
            message=f"The guard comes after the {title}, so t{plain.message[1:]}",
            label=f"the {title} is still taken at 0",
            evidence=[*plain.evidence, (found.late_guard.node, "this guard is too late")],
            repair=repair,
        )
