from collections.abc import Iterator

from gradlint import (
    Effect,
    Facts,
    Hazard,
    Message,
    Node,
    Op,
    Rewrite,
    Rule,
    SetKeyword,
    Why,
    number,
)


class EmptyReduction(Rule):
    """A mean of a selection that can be empty, or an unbiased spread of one element.

    ## Why it matters

    The mean of no elements is 0 / 0, and a batch with no positive label comes sooner or later. So
    is a cross-entropy all of whose labels the code has set to `ignore_index`. An unbiased `std` or
    `var`, which is PyTorch's default, is 0 / 0 for one element, whatever epsilon follows it.

    A mask that picks a class, such as `labels > 0`, or one that sets a threshold, is reported by
    default. One of valid elements is reported only with `--strict`.

    A test of the mask or of the selection's size, such as `if
    mask.any()`, is a guard. With `--strict` the rule also reports a CTC loss without
    `zero_infinity`, which has no alignment to sum over if a target is longer than its input.

    ## Example

    ```python
    import torch

    def box_loss(errors: torch.Tensor, labels):
        return errors[labels > 0].mean()
    ```

    Use instead:

    ```python
    import torch

    def box_loss(errors: torch.Tensor, labels):
        selected = errors[labels > 0]
        return torch.where(torch.ones_like(selected).any(), selected.mean(), 0)
    ```

    ## Fix

    The plain mean of a selection gives way to 0 where it is empty. In PyTorch a `where` decides,
    since a compiled or traced graph cannot hold an `if`. That is safe if the code shows that the
    selection is a tensor.

    Skip a spread of fewer than two elements; sum a cross-entropy and divide by a floored count.
    """

    code = "GRD108"
    name = "empty-reduction"
    operations = (Op.MEAN, Op.STD, Op.VAR, Op.ALIGNMENT)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        if node.op is Op.MEAN:
            yield from _of_mean(node, facts)
        elif node.op is Op.ALIGNMENT:
            yield from _of_alignment(node, facts)
        elif node.options.ddof and number(node.options.ddof):
            yield from _of_spread(node, facts)


def _of_mean(node: Node, facts: Facts) -> Iterator[Hazard]:
    mask = facts.selecting_mask(node)
    if mask is None or not facts.is_differentiated(node):
        return
    is_plain = not (node.options.axis or node.options.where or node.options.keepdims)
    repair = Rewrite(
        node,
        "mean_or_zero(x)",
        {"x": (node, 0)},
        message="give 0 for an empty selection",
        effect=Effect.STABLE_FORM,
    )
    yield Hazard(
        node,
        Message(f"{facts.quote(mask)} leaves no element", outcome="the mean is NaN"),
        reasons=[facts.emptiness(mask, node)],
        label="this is 0 / 0 then",
        evidence=[(mask, "this mask can leave nothing")],
        repair=repair if is_plain else None,
        advice="Divide the sum by a count that is at least 1.",
    )


def _of_spread(node: Node, facts: Facts) -> Iterator[Hazard]:
    if facts.framework(node) is None or number(node.options.axis or node) not in (None, 0):
        return
    mask = facts.selecting_mask(node)
    if mask is None:
        return
    yield Hazard(
        node,
        Message(f"{facts.quote(node, 0)} has one element", outcome="the unbiased spread is NaN"),
        reasons=[facts.emptiness(mask, node)],
        label="this divides by the number of elements minus 1",
        evidence=[(mask, "this can leave just one")],
        advice="Skip it for fewer than two elements.",
    )


def _of_alignment(node: Node, facts: Facts) -> Iterator[Hazard]:
    if facts.is_differentiated(node) and not node.has_unknown_arguments:
        cost = "a sample whose target is too long is then silently left out of training"
        repair = SetKeyword(node, "zero_infinity", True, message="pass zero_infinity", cost=cost)
        yield Hazard(
            node,
            Message("a target is longer than its input"),
            reasons=[Why.LONG_TARGET.at(node)],
            label="no alignment exists then",
            repair=repair if node.label else None,
            advice="Pass `zero_infinity=True`.",
        )
