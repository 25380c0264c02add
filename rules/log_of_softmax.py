from collections.abc import Iterator
from dataclasses import replace

from gradlint import (
    Effect,
    Facts,
    Family,
    Hazard,
    Node,
    Op,
    Rewrite,
    Rule,
    Why,
    number,
    unwrap,
)


class LogOfSoftmax(Rule):
    """A logarithm of a softmax, of a sigmoid, or of one minus a sigmoid.

    ## Why it matters

    A confident prediction saturates to exactly 0 or 1: `log(1 - sigmoid(x))` already fails at
    x = 17. A floor under the logarithm would hide that and also stop the gradient, just where the
    model is most wrong. The fused functions stay finite and keep it.

    ## Example

    ```python
    import torch

    def surprise(logits):
        return -torch.log(torch.softmax(logits, dim=-1))
    ```

    Use instead:

    ```python
    import torch

    def surprise(logits):
        return -torch.log_softmax(logits, dim=-1)
    ```

    ## Fix

    The safe fix calls `log_softmax` or `log_sigmoid`. It needs the logits to be still at hand where
    the logarithm is taken. It is unsafe if the probabilities are returned or stored as well, or a
    gradient is taken with respect to them, since the logarithm no longer goes through them.
    """

    code = "GRD401"
    name = "log-of-softmax"
    operations = (Op.LOG, Op.LOG1P)
    supersedes = ("GRD1",)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        operand, flipped = node.inputs[0], node.op is Op.LOG1P
        if flipped and operand.op is not Op.NEG:
            return
        if flipped or (operand.op is Op.SUB and number(operand.inputs[0]) == 1):
            operand, flipped = operand.inputs[-1], True
        squashed = unwrap(operand)
        if squashed.op is not Op.SIGMOID and (flipped or squashed.op is not Op.SOFTMAX):
            return
        found = facts.exposure(node, Family.LOG)
        if found is None or found.witness is None:
            return
        fused = f"log_{squashed.op}"
        formula = f"{fused}({'-x' if flipped else 'x'})"
        repair = Rewrite(
            node,
            formula,
            {"x": (squashed, 0)},
            squashed,
            message=f"use {fused}",
            effect=Effect.STABLE_FORM,
        )
        has_axis = squashed.op is Op.SIGMOID or squashed.options.axis
        as_written = squashed is operand and not node.options.base and not squashed.options.where
        aim = Why.DRIVEN_TO_SATURATE.at(squashed)
        hazard = facts.describe(
            found,
            label="this is the logarithm of 0",
            advice=f"Use `{fused}` on the logits.",
            reason=found.reason if found.reason.is_doubt else aim,
        )
        yield replace(hazard, repair=repair if has_axis and as_written else None, follows=())
