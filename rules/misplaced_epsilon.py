from collections.abc import Iterator
from dataclasses import replace

from gradlint import Confidence, Facts, Hazard, Node, Op, Rule
from gradlint.facts.flow import walk
from gradlint.facts.singularities import Family
from gradlint.facts.witness_rules import is_epsilon
from gradlint.frameworks.ops import VIEWS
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
        late = _late_guard(node, facts)
        found = late and exposure(node, facts, Family.ROOT, Family.LOG, Family.NORM)
        if not late or not found:
            return
        divisions = [each for each in _users(late, facts) if each.op is Op.DIV]
        # A floor, or a numerator that is 0 too, sends a gradient of 0 back to the root.
        if late.op is not Op.ADD or (divisions and found.witness):
            breakage = facts.breakage(node, discarded=True)
            if breakage is None or (breakage.compiled_by and breakage.fixed_in):
                return
            found = found._replace(breakage=breakage)
        weak = found.witness is not None and facts.traits(node).is_learned
        title = found.singularity.title
        plain = hazard(
            found,
            facts,
            "",
            f"Guard inside the {title}.",
            Confidence.LOW if weak else Confidence.HIGH,
        )
        repair = plain.repair
        if repair and divisions and facts.settings.fix_style != "exact":
            repair = replace(repair, safe=False)
        yield replace(
            plain,
            message=f"The guard comes after the {title}, so t{plain.message[1:]}",
            label=f"the {title} is still taken at 0",
            evidence=[*plain.evidence, (late, "this guard is too late")],
            repair=repair,
        )


def _users(node: Node, facts: Facts) -> Iterator[Node]:
    for view in walk(
        node, lambda each: (user for user in facts.users(each) if user.op in VIEWS), 8
    ):
        yield from facts.users(view)


def _late_guard(node: Node, facts: Facts) -> Node | None:
    """Return the addition or bound that keeps the node's result off its extreme."""
    for user in _users(node, facts):
        if user.op not in (Op.ADD, Op.MAXIMUM, Op.MINIMUM, Op.CLIP) or not facts.is_live(user):
            continue
        others = user.inputs[1:] if user.op is Op.CLIP else user.inputs
        constants = [
            each for each in others if not facts.traits(each).has_gradient and not each.is_none
        ]
        if node.op is Op.RSQRT:
            guards = user.op is Op.MINIMUM or (user.op is Op.CLIP and not user.inputs[2].is_none)
        elif node.op is Op.LOG and user.op is not Op.ADD:
            guards = user.op is not Op.MINIMUM and any(
                facts.bounds(each).range.high < -10 for each in constants
            )
        else:
            guards = user.op is not Op.MINIMUM and any(
                is_epsilon(facts.bounds(each)) for each in constants[:1]
            )
        if guards and constants:
            return user
    return None
