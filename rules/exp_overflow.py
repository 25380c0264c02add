from collections.abc import Iterator

from gradlint import Effect, Facts, Hazard, Message, Node, Op, Rewrite, Rule


class ExpOverflow(Rule):
    """A softplus, sigmoid, softmax, log-sum-exp or log-cosh by hand, or a reciprocal of `exp`.

    ## Why it matters

    `exp` overflows above 88 in float32, and above 11 in float16. The functions built from it are
    tame there, but the backward pass goes through the infinity: `1 / (1 + exp(-x))` is 0 at -89,
    with a gradient of NaN. The frameworks' own versions shift the operand first.

    An operand that is bounded, or shifted by its maximum, is not reported. One that is only bounded
    above, as minus a squared distance is, underflows instead: the sum is 0, and its log infinite.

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

    The safe fix calls the stable function, where the expression is exactly one of them. It adds
    `* 1.0` if that function refuses integers, and `.clone()` if later code may write in place to a
    tensor that its backward pass reads. That of a log-cosh is unsafe, since it is less precise
    near 0.
    """

    code = "GRD402"
    name = "exp-overflow"
    operations = (Op.LOG, Op.LOG1P, Op.DIV, Op.RECIPROCAL)
    supersedes = ("GRD1",)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        found = facts.composition(node) if facts.is_differentiated(node) else None
        if found is None:
            return
        risks = [(each, facts.overflow(each)) for each in found.exponentials]
        exponential, reason = max(risks, key=lambda risk: risk[1].strength)
        limit = facts.float_format(exponential).largest_exponent
        exponent, how = facts.quote(exponential, 0), "infinite for a large operand"
        cause = f"the `{exponential.op}` in this hand-written {found.title} overflows"
        message = Message(f"{exponent} is above {limit}", cause=cause)
        can_vanish = reason.is_doubt and node.op is not Op.LOG1P
        if can_vanish and (vanishing := facts.underflow(node.inputs[-1], found)):
            reason, how = vanishing, "exactly 0 for a very negative operand"
            step = "takes the log of" if node.op is Op.LOG else "divides by"
            trigger = f"every exponent is so negative (far below -{limit}) that `exp` rounds to 0"
            message = Message(trigger, cause=f"this {step} a sum of exponentials")
        remedy = f"use {found.remedy}".replace("`", "")
        yield Hazard(
            node,
            message,
            reasons=[reason],
            label="the result is tame, but a step of it is infinite",
            evidence=[(exponential, how)],
            repair=Rewrite(
                node,
                found.formula,
                found.operands,
                found.reduction,
                message=remedy,
                effect=Effect.STABLE_FORM,
                cost=found.cost,
            )
            if found.formula
            else None,
            advice=f"Use {found.remedy}.",
            covers=found.exponentials,
        )
