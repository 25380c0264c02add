from collections.abc import Iterator

from gradlint import Confidence, Facts, Hazard, Node, Op, Rule
from gradlint.facts.exponentials import Composition, composition, overflow
from gradlint.rulebook import phrases
from gradlint.rulebook.repairs import Rewrite


class ExpOverflow(Rule):
    """A softplus, sigmoid, softmax, log-sum-exp or log-cosh by hand, or a reciprocal of `exp`.

    ## Why it matters

    `exp` overflows above 88 in float32, and above 11 in float16. The functions built from it are
    tame there, but the backward pass goes through the infinity: `1 / (1 + exp(-x))` is 0 at -89,
    with a gradient of NaN. The frameworks' own versions shift the operand first.

    An operand that is bounded above, or shifted by its maximum, is not reported.

    ## Example

    ```python
    import jax
    import jax.numpy as jnp

    def positive(x):
        return jnp.log(1 + jnp.exp(x))
    ```

    Use instead:

    ```python
    import jax
    import jax.numpy as jnp

    def positive(x):
        return jax.nn.softplus(x)
    ```

    ## Fix

    The safe fix calls the stable function, where the expression is exactly one of them.
    """

    code = "GRD402"
    name = "exp-overflow"
    operations = (Op.LOG, Op.LOG1P, Op.DIV, Op.RECIPROCAL)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        found = composition(node, facts) if facts.is_live(node) else None
        if found is None or not facts.is_differentiated(node):
            return
        risks = [(each, overflow(each, facts)) for each in found.exponentials]
        risks = [(each, confidence) for each, confidence in risks if confidence]
        if not risks:
            return
        exponential, confidence = min(risks, key=lambda risk: risk[1] is Confidence.LOW)
        trigger = f"{phrases.operand(exponential)} is above 88"
        yield Hazard(
            node,
            f"This {found.title} overflows, so the gradient is NaN when {trigger}.",
            confidence=confidence or Confidence.LOW,
            trigger=phrases.plain(trigger),
            label="the result is tame, but a step of it is infinite",
            evidence=[(exponential, "infinite for a large operand")],
            repair=_repair(node, found),
            advice=f"Use {found.remedy}.",
            covers=found.exponentials,
        )


def _repair(node: Node, found: Composition) -> Rewrite | None:
    if found.formula is None:
        return None
    message = f"use {found.remedy}".replace("`", "")
    return Rewrite(node, found.formula, found.operands, found.reduction, message=message, safe=True)
