from collections.abc import Iterator
from dataclasses import replace

from gradlint import Facts, Family, Hazard, Node, Op, Rule, Why


class MisplacedEpsilon(Rule):
    '''An epsilon or a floor that is applied after the root, norm or log that it should guard.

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


    def _safe_sqrt(x):
        """The square root, with a gradient of 0 at 0."""
        nonzero = x != 0
        root = torch.sqrt(torch.where(nonzero, x, 1))
        return torch.where(nonzero, root, 0)

    def standardise(x, variance):
        return x / (_safe_sqrt(variance) + 1e-6)
    ```

    ## Fix

    The fix guards the operation itself, and leaves your epsilon where it is. Under a logarithm it
    is a floor, and unsafe.
    '''

    code = "GRD301"
    name = "misplaced-epsilon"
    operations = (Op.SQRT, Op.RSQRT, Op.POW, Op.LOG, Op.NORM, Op.STD, Op.HYPOT, Op.DISTANCE)
    supersedes = ("GRD1", "GRD4")

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        found = facts.exposure(node, Family.ROOT, Family.LOG, Family.NORM)
        if not found or not found.late_guard:
            return
        guard, title = found.late_guard.node, found.singularity.title
        doubt = found.reason if found.witness and found.reason.is_doubt else None
        expected = Why.LATE_GUARD.at(guard)
        hazard = facts.describe(
            found,
            cause=f"the guard comes after the {title}",
            label=f"the {title} is still taken at 0",
            advice=f"Guard inside the {title}.",
            reason=doubt or facts.traits(node).learned or expected,
        )
        evidence = [*hazard.evidence, (guard, "this guard is too late")]
        yield replace(hazard, evidence=evidence)
