from collections.abc import Iterator

from gradlint import (
    Exposure,
    Facts,
    Family,
    Hazard,
    Node,
    Op,
    Role,
    Rule,
    Why,
    nearby,
    unwrap,
)
from gradlint.ops import COPIES, UNKNOWNS, VIEWS, singular_operations

_SUMS = VIEWS | {Op.ADD, Op.SUB, Op.SUM}
_PRODUCTS = VIEWS | {Op.MUL, Op.SUM}


class ZeroDenominator(Rule):
    """A division by a norm, a standard deviation, an energy or the count of a mask.

    ## Why it matters

    Each of these is exactly 0 on an input that turns up sooner or later: a zero vector, a constant
    signal, silence, a batch with no positive label. So are `max - min` of flat data, and the union
    in a Dice or IoU of two empty regions. The quotient is then 0 / 0, and one step
    spreads its NaN to every weight.

    With `--strict` the rule also reports a division by any sum, square or absolute value.

    ## Example

    ```python
    import torch

    def directions(v):
        return v / v.norm(dim=-1, keepdim=True)
    ```

    Use instead:

    ```python
    import torch

    def directions(v):
        norm = v.norm(dim=-1, keepdim=True)
        return v / torch.where(norm != 0, norm, 1)
    ```

    ## Fix

    A direction, a z-score or a masked mean is divided by 1 where its divisor is 0, and a count is
    floored at the integer 1. That is safe, since the numerator is 0 there too. Any other quotient
    is infinite there, and its divisor gets an unsafe floor at `epsilon`.

    A divisor that may be an array or a number goes through a small helper, which keeps its type.

    TorchScript's own gradient of `std` is NaN for constant data, whatever follows it. In scripted
    code, write `torch.sqrt(x.var() + eps)` instead.
    """

    code = "GRD103"
    name = "zero-denominator"
    operations = singular_operations(Family.DIVISION)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        found = facts.exposure(node, Family.DIVISION)
        if found is None:
            return
        divisor, witness = found.singularity.operand, found.witness
        if not witness and (known := _of_empty_regions(found, facts) or _of_weights(found, facts)):
            yield known
            return
        is_sum = unwrap(divisor, COPIES).op in (Op.SUM, Op.MEAN)
        if not (witness or is_sum) or facts.guess(divisor, Role.EPSILON):
            return
        doubt = None
        if witness and not witness.is_empty_divisor:
            doubt = Why.NO_EMPTY_DIVISOR.at(divisor)
        label, advice = "this divides by 0", "Floor the divisor."
        yield facts.describe(found, label=label, advice=advice, reason=doubt)


def _of_empty_regions(found: Exposure, facts: Facts) -> Hazard | None:
    """Return the hazard of `sum(a * b) / (sum(a) + sum(b))`, or of a union in the divisor."""
    quotient, union = found.singularity.node, unwrap(found.singularity.operand)
    if quotient.op is not Op.DIV or union.op not in (Op.ADD, Op.SUB, Op.SUM):
        return None
    terms = nearby(union, lambda at: at.inputs if at.op in _SUMS else ())
    for product in nearby(quotient.inputs[0], lambda at: at.inputs if at.op in _PRODUCTS else ()):
        regions = product.inputs if product.op is Op.MUL else ()
        is_summed = any(each.op is Op.SUM for each in facts.users(product))
        if not is_summed or not regions or facts.same(*regions):
            continue
        if all(any(facts.same(region, each) for each in terms) for region in regions):
            soft = next(
                (it for it in map(unwrap, regions) if it.op in (Op.SIGMOID, Op.SOFTMAX)), None
            )
            first, second = (facts.quote(product, at) for at in (0, 1))
            return facts.describe(
                found,
                label="this divides by 0",
                advice="Add a small constant to both sides.",
                trigger=f"{first} and {second} are all zeros",
                reason=Why.ALL_SATURATED.at(soft) if soft else Why.EMPTY_REGIONS.at(union),
            )
    return None


def _of_weights(found: Exposure, facts: Facts) -> Hazard | None:
    """Return the hazard of `sum(w * x) / sum(w)`, where the caller gives the weights."""
    quotient, total = found.singularity.node, unwrap(found.singularity.operand)
    weights = unwrap(total.inputs[0]) if total.op is Op.SUM and quotient.op is Op.DIV else None
    is_given = weights and unwrap(weights, VIEWS | {Op.INDEX}).op in (Op.INPUT, Op.ATTRIBUTE)
    if not weights or not is_given or facts.is_stored(weights):
        return None
    above = nearby(quotient.inputs[0], lambda at: at.inputs if at.op in _PRODUCTS else ())
    products = (each for each in above if each.op is Op.MUL and weights in map(unwrap, each.inputs))
    values = [it for each in products for it in map(unwrap, each.inputs) if it is not weights]
    # A mean of given values along an axis is a centroid or a statistic, and seldom a loss.
    is_centre = any(it.options.axis for it in above) and all(it.op in UNKNOWNS for it in values)
    if not values or is_centre:
        return None
    return facts.describe(
        found,
        label="this divides by 0",
        advice="Floor the divisor.",
        trigger=f"{facts.quote(weights)} is all zeros",
        reason=Why.ZERO_WEIGHTS.at(weights),
    )
