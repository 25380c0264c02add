from collections.abc import Iterator
from math import inf

from gradlint import Facts, Hazard, Message, Node, Op, Reason, Rule, SetOperand, unwrap
from gradlint.ops import SELECTIONS

# Its exponential is 0, and float16 can hold it.
_FINITE_FILL = -1e4


class AllMaskedSoftmax(Rule):
    """A softmax over rows that a mask can fill with minus infinity.

    ## Why it matters

    A row with nothing to attend to, such as that of a padding token, is 0 / 0. `softmax`,
    `log_softmax` and `logsumexp` all give it a NaN gradient. Many masks never hide a whole row, so
    this rule reports only with `--strict`, and never for a constant mask.

    ## Example

    ```python
    import torch

    def attention(scores, padding):
        return torch.softmax(scores.masked_fill(padding, float("-inf")), dim=-1)
    ```

    Use instead:

    ```python
    import torch

    def attention(scores, padding):
        return torch.softmax(scores.masked_fill(padding, -1e4), dim=-1)
    ```

    ## Fix

    The fix fills with -1e4, which every dtype can hold. It is unsafe: a hidden row becomes uniform,
    and scores near -1e4 are no longer told from masked ones.
    """

    code = "GRD403"
    name = "all-masked-softmax"
    operations = (Op.SOFTMAX, Op.LOG_SOFTMAX, Op.LOGSUMEXP)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        operand = unwrap(node.inputs[0])
        for mask in operand.inputs if operand.op is Op.MERGE else (operand,):
            if mask.op not in SELECTIONS or facts.traits(mask.inputs[0]).is_constant:
                continue
            fills = [at for at in (1, 2) if facts.bounds(mask.inputs[at]).range.high == -inf]
            if fills and facts.is_differentiated(node):
                yield Hazard(
                    node,
                    Message(
                        f"{facts.quote(mask, 0)} hides a whole row", outcome="the result is NaN"
                    ),
                    reasons=[Reason.unlikely(mask, "many masks never hide a whole row")],
                    label="such a row is 0 / 0",
                    evidence=[(mask, "fills with minus infinity")],
                    repair=SetOperand(
                        mask,
                        fills[0],
                        _FINITE_FILL,
                        message="fill with a finite value",
                        cost="a hidden row becomes uniform",
                    ),
                    advice="Fill with a finite value.",
                )
