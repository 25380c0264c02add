from collections.abc import Iterator
from dataclasses import replace

from gradlint import (
    Cause,
    Effect,
    Exposure,
    Facts,
    Family,
    GuardByTest,
    Hazard,
    Node,
    Op,
    Role,
    Rule,
    Why,
    complemented_exponential,
    factors,
    nearby,
    number,
    unwrap,
)
from gradlint.ops import CONVERSIONS, VIEWS, singular_operations

_LINEAR = CONVERSIONS | {Op.ADD, Op.SUB, Op.NEG}


class LogAtZero(Rule):
    """A logarithm of a value that reaches 0, or an entropy term `p * log(p)`.

    ## Why it matters

    The logarithm and its slope are both infinite at 0. The power of a silent signal, a saturated
    probability and a value clamped at 0 all get there. So do the magnitude of a spectrum, the
    intersection of disjoint boxes, and `log1p(-exp(x))` of a log-probability, whose `exp` rounds to
    1.

    `p * log(p)` tends to 0 on paper and is NaN in floating point. `xlogy(p, p)` and `entr(p)` mend
    the value and not the gradient. With `--strict` the rule also reports the logarithm of a value
    that nothing is known of.

    ## Example

    ```python
    import torch

    def entropy(p):
        return -(p * torch.log(p)).sum()
    ```

    Use instead:

    ```python
    import torch

    def entropy(p):
        return -(p * torch.log(torch.where(p != 0, p, 1))).sum()
    ```

    ## Fix

    An entropy term gets an inner `where`, which is exact and safe. Any other logarithm gets a floor
    at `epsilon`. That is unsafe: it turns minus infinity into -27.6, and no gradient passes below
    the floor.
    """

    code = "GRD104"
    name = "log-at-zero"
    operations = singular_operations(Family.LOG) - {Op.KL}

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        found = facts.exposure(node, Family.LOG)
        if found is None:
            return
        log, witness = found.singularity, found.witness
        if not witness and (exponential := complemented_exponential(node)):
            yield from _of_complement(found, exponential, facts)
            return
        is_plain = node.op in (Op.LOG, Op.LOG1P, Op.XLOGY)
        if is_plain and _is_entropy_term(node, unwrap(log.operand, CONVERSIONS), facts):
            repair = GuardByTest(
                node,
                log.position,
                log.regular,
                log.points[0],
                message="skip the logarithm where its input is 0",
                effect=Effect.ZERO_TERM,
            )
            if facts.can_be_negative(log) and node.op is not Op.LOG1P:
                repair = replace(
                    repair,
                    point=None,
                    between=(0.0, None),
                    cost="a negative input no longer gives NaN, which may hide a bug",
                )
            term = facts.describe(
                found,
                label="an entropy term is 0 times infinity there",
                advice="Guard it with an inner `where`.",
                reason=Why.ENTROPY.at(node),
            )
            yield replace(term, repair=repair)
            return
        doubt = None
        if witness and witness.cause is Cause.MAGNITUDE and not _is_spectrum(witness.origin):
            doubt = Why.LOG_SLOPE.at(node)
        label = "the slope of a logarithm is infinite at 0"
        yield facts.describe(found, label=label, advice="Floor the operand.", reason=doubt)


def _is_spectrum(magnitude: Node) -> bool:
    return unwrap(magnitude.inputs[0], VIEWS | {Op.INDEX}).op is Op.FOURIER


def _of_complement(found: Exposure, exponential: Node, facts: Facts) -> Iterator[Hazard]:
    x, log = exponential.inputs[0], found.singularity.node
    values = facts.operand(exponential)
    if values.guard or any(each.op is Op.WHERE for each in facts.users(log)):
        return  # single-where judges a side of a `where`
    is_logarithm = values.range.high <= 0 or facts.guess(unwrap(x), Role.LOG_PROBABILITY)
    reason = Why.SURE_EVENT.at(x)
    hazard = facts.describe(
        found,
        label="the slope of a logarithm is infinite at 0",
        advice="Write `log(-expm1(x))`, and keep `x` below 0.",
        trigger=f"{facts.quote(exponential, 0)} is nearly 0",
        reason=reason if is_logarithm else Why.FAR_BELOW_ZERO.at(log),
    )
    yield replace(hazard, evidence=[(exponential, "this rounds to 1")])


def _is_entropy_term(log: Node, operand: Node, facts: Facts) -> bool:
    def is_operand(factor: Node) -> bool:
        if log.op is Op.LOG1P:  # (1 - p) * log1p(-p)
            is_complement = factor.op is Op.SUB and number(factor.inputs[0]) == 1
            is_negated = operand.op is Op.NEG
            return is_complement and is_negated and facts.same(factor.inputs[1], operand.inputs[0])
        return facts.same(factor, operand) or (
            operand.op is Op.DIV and facts.same(factor, operand.inputs[0])
        )

    if log.op is Op.XLOGY:
        multipliers = [log.inputs[0]]
    else:
        terms = nearby(log, lambda at: (user for user in facts.users(at) if user.op in _LINEAR))
        products = (user for term in terms for user in facts.users(term) if user.op is Op.MUL)
        multipliers = [factor for product in products for factor in factors(product)]
    return any(map(is_operand, multipliers))
