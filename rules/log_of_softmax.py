from collections.abc import Iterator

from gradlint import Confidence, Facts, Hazard, Node, Op, Rule
from gradlint.facts import shapes
from gradlint.facts.singularities import Family
from gradlint.rulebook import phrases
from gradlint.rulebook.reached import exposure
from gradlint.rulebook.repairs import Rewrite


class LogOfSoftmax(Rule):
    """A logarithm of a softmax, of a sigmoid, or of one minus a sigmoid.

    ## Why it matters

    A confident prediction saturates to exactly 0 or 1: `log(1 - sigmoid(x))` already fails at
    x = 17. A floor under the logarithm would hide that and also stop the gradient, just where the
    model is most wrong. The fused functions stay finite and keep it.

    ## Example

    ```python
    import torch

    def log_probabilities(logits):
        return torch.log(torch.softmax(logits, dim=-1))
    ```

    Use instead:

    ```python
    import torch

    def log_probabilities(logits):
        return torch.log_softmax(logits, dim=-1)
    ```

    ## Fix

    The safe fix calls `log_softmax` or `log_sigmoid`. It needs the logits to be still at hand where
    the logarithm is taken.
    """

    code = "GRD401"
    name = "log-of-softmax"
    operations = (Op.LOG, Op.LOG1P)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        operand, flipped = node.inputs[0], node.op is Op.LOG1P
        if flipped and operand.op is not Op.NEG:
            return
        if flipped or (operand.op is Op.SUB and shapes.number(operand.inputs[0]) == 1):
            operand, flipped = operand.inputs[-1], True
        squashed = shapes.unwrap(operand)
        if squashed.op is not Op.SIGMOID and (flipped or squashed.op is not Op.SOFTMAX):
            return
        found = exposure(node, facts, Family.LOG)
        if found is None or found.witness is None:
            return
        fused = f"log_{squashed.op}"
        formula = f"{fused}({'-x' if flipped else 'x'})"
        repair = Rewrite(
            node, formula, {"x": (squashed, 0)}, squashed, message=f"use {fused}", safe=True
        )
        has_axis = squashed.op is Op.SIGMOID or squashed.options.axis
        as_written = squashed is operand and not node.options.base and not squashed.options.where
        trigger = phrases.trigger(found.witness)
        yield Hazard(
            node,
            f"The gradient is NaN when {trigger}.",
            confidence=Confidence.LOW
            if found.witness.confidence is Confidence.LOW
            else Confidence.HIGH,
            trigger=phrases.plain(trigger),
            label="this is the logarithm of 0",
            evidence=phrases.evidence(found.witness, facts),
            repair=repair if has_axis and as_written else None,
            advice=f"Use `{fused}` on the logits.",
        )
