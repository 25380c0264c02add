from collections.abc import Iterator

from gradlint import (
    Facts,
    Hazard,
    Message,
    Node,
    Op,
    Reason,
    Rule,
    SetOperand,
    Why,
    nearby,
    number,
)
from gradlint.ops import CONVERSIONS, COPIES, SELECTIONS, VIEWS

# Its exponential is 0, and float16 can hold it.
_FINITE_FILL = -1e4
_KEEPS_AXES = CONVERSIONS | {Op.AND, Op.OR, Op.NOT, Op.EQ, Op.MUL}
_JOINS_MASKS = _KEEPS_AXES | COPIES | {Op.INDEX, Op.MERGE}


class AllMaskedSoftmax(Rule):
    """A softmax over rows that a mask can fill with minus infinity.

    ## Why it matters

    A row with nothing to attend to, such as that of a padding token, is 0 / 0. `softmax`,
    `log_softmax` and `logsumexp` all give it a NaN gradient. The minus infinity may be filled in,
    be added as a bias, or come from the `key_padding_mask` of `nn.MultiheadAttention`.

    The rule reports by default where a row is hidden by construction: by a mask of the queries,
    or by a causal mask together with padding, which leaves a leading pad no key. Many other masks
    never hide a whole row, and are reported with `--strict`. A constant mask never is.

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
        fills = facts.infinite_fills(node.inputs[0], past_masks=True)
        varying = [each for each in fills if not facts.traits(each.node.inputs[0]).is_constant]
        if not varying or not facts.is_differentiated(node):
            return
        parts = [part for each in fills for part in _parts(each.node)]
        if any(each.op in (Op.ANY, Op.ALL) for each in parts):  # the code looks for hidden rows
            return
        fill, index = varying[0]
        cost = "a row that is all masked then gives equal weight to every position"
        repair = SetOperand(
            fill,
            index,
            _FINITE_FILL,
            message="mask with a large negative number in place of minus infinity",
            cost=cost,
        )
        yield Hazard(
            node,
            Message(
                f"{facts.quote(fill.inputs[0])} hides a whole row", outcome="the result is NaN"
            ),
            reasons=[_reason(node, fill, parts, facts)],
            label="such a row is 0 / 0",
            evidence=[(fill, "fills with minus infinity")],
            repair=repair,
            advice="Fill with a finite value, or unmask such a row.",
        )


def _parts(fill: Node) -> list[Node]:
    """Return what the mask of a fill is made of."""
    mask = fill if fill.op is Op.PAD else fill.inputs[0]
    return nearby(mask, lambda at: at.inputs if at.op in _JOINS_MASKS else ())


def _reason(softmax: Node, fill: Node, parts: list[Node], facts: Facts) -> Reason:
    later = nearby(softmax, lambda at: facts.users(at) if at is softmax or at.op in VIEWS else ())
    if mender := next((it for it in later if it.op in SELECTIONS or it.op is Op.NAN_TO_NUM), None):
        return Why.MAY_REPLACE_ROWS.at(mender)
    if number(softmax.options.axis or softmax) == -1 and not any(it.op is Op.FIXED for it in parts):
        for each in nearby(fill.inputs[0], lambda at: at.inputs if at.op in _KEEPS_AXES else ()):
            if facts.adds_last_axis(each) and not facts.traits(each).is_constant:
                return Why.HIDDEN_QUERIES.at(each)
        # One that another branch makes is an alternative to the padding.
        triangles = (it for it in parts if it.op is Op.PAD and it.branch in (None, fill.branch))
        if causal := next(triangles, None):
            return Why.CAUSAL_MASK.at(causal)
    return Why.NO_HIDDEN_ROW.at(fill)
