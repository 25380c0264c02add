from collections.abc import Iterator, Sequence
from dataclasses import replace

from gradlint import (
    Facts,
    Family,
    Hazard,
    Message,
    Node,
    Op,
    Rule,
    SetOperand,
    Why,
    nearby,
    unwrap,
)
from gradlint.ops import COPIES, SELECTIONS

_FINITE_FILL = -1e4


class InfiniteLogit(Rule):
    """An entropy or a KL divergence over logits that are filled with minus infinity.

    ## Why it matters

    A banned action has the probability 0 and the log-probability minus infinity. Their product is
    0 on paper and NaN in floating point, on every input. A mask on the product mends its value
    and not its gradient, so `where(p == 0, 0, p * log_p)` and `multiply_no_nan(log_p, p)` are
    reported even where the infinity comes from other code.

    `kl_div` takes the logarithm of its target, so a target that learns gets a NaN gradient once
    its softmax underflows. That is reported by default if the code trains the same logits on the
    other side too, and otherwise with `--strict`.

    ## Example

    ```python
    import torch

    def entropy(logits, banned):
        log_p = torch.log_softmax(logits.masked_fill(banned, float("-inf")), dim=-1)
        return -(log_p.exp() * log_p).sum(dim=-1)
    ```

    Use instead:

    ```python
    import torch

    def entropy(logits, banned):
        log_p = torch.log_softmax(logits.masked_fill(banned, -1e4), dim=-1)
        return -(log_p.exp() * log_p).sum(dim=-1)
    ```

    ## Fix

    The fix fills with -1e4, which every dtype can hold. It is unsafe, since logits near -1e4 are
    no longer told from banned ones. Give `kl_div` a detached target, or `log_target=True`.
    """

    code = "GRD405"
    name = "infinite-logit"
    operations = (Op.MUL, Op.MULTIPLY_NO_NAN, Op.KL)
    needs = (Op.SOFTMAX, Op.LOG_SOFTMAX, Op.MULTIPLY_NO_NAN, Op.KL)
    supersedes = ("all-masked-softmax",)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        pairs = [node.inputs] if node.op is Op.KL else [node.inputs, node.inputs[::-1]]
        for logits, weights in pairs:
            if unwrap(weights, COPIES).op not in (Op.SOFTMAX, Op.EXP) and node.op is not Op.KL:
                continue
            fills = [each for each in facts.infinite_fills(logits) if each.node.op in SELECTIONS]
            if fills and facts.is_differentiated(node) and not _is_mended(node, weights, facts):
                yield _of_fills(node, fills, facts)
                return
        if node.op is Op.KL:
            yield from _of_learned_target(node, facts)
        else:
            yield from _of_masked_product(node, facts)


def _is_mended(product: Node, weights: Node, facts: Facts) -> bool:
    """Only the weights' gradient is multiplied by the infinity."""
    users = nearby(product, facts.users)
    is_masked = any(each.op in SELECTIONS or each.op is Op.NAN_TO_NUM for each in users)
    return is_masked and not facts.traits(weights).has_gradient


def _of_fills(product: Node, fills: Sequence[tuple[Node, int]], facts: Facts) -> Hazard:
    cost = "a real logit near -1e4 then looks like a masked one"
    first, *others = (
        SetOperand(
            fill,
            index,
            _FINITE_FILL,
            message="mask with a large negative number in place of minus infinity",
            cost=cost,
        )
        for fill, index in {each.syntax: (each, at) for each, at in fills}.values()
    )
    return Hazard(
        product,
        Message(f"{facts.quote(first.node, 0)} bans an element"),
        reasons=[Why.INFINITE_FILL.at(first.node)],
        label="this is 0 times minus infinity there",
        evidence=[(first.node, "fills with minus infinity")],
        repair=replace(first, also=tuple(others)),
        advice="Fill with a finite value.",
        covers=[product, *(it for it in facts.users(first.node) if it.op in InfiniteLogit.needs)],
    )


def _of_masked_product(product: Node, facts: Facts) -> Iterator[Hazard]:
    for weights in product.inputs:
        mask = facts.expected_infinity(product, weights)
        if mask and facts.traits(weights).has_gradient and facts.is_differentiated(product):
            yield Hazard(
                product,
                Message("a logit is minus infinity", cause="The mask mends only the value"),
                reasons=[Why.ZERO_PROBABILITY.at(mask)],
                label="the probability's gradient is multiplied by minus infinity here",
                evidence=[(mask, "drops the terms whose probability is 0")],
                advice="Replace the logarithm there, before the product.",
            )
            return


def _of_learned_target(divergence: Node, facts: Facts) -> Iterator[Hazard]:
    found, target = facts.exposure(divergence, Family.LOG), unwrap(divergence.inputs[1])
    if not found or not found.witness or target.op is not Op.SOFTMAX:
        return
    twins = [each for each in facts.graph.nodes if each.op is Op.LOG_SOFTMAX]
    is_trained = any(facts.same(each.inputs[0], target.inputs[0]) for each in twins)
    doubt = Why.FROZEN_TARGET.at(target)
    hazard = facts.describe(
        found,
        label="this takes the logarithm of its target",
        advice="Detach the target, or pass its logarithm.",
        reason=None if is_trained else doubt,
    )
    yield replace(hazard, repair=None)
