from collections.abc import Iterator
from dataclasses import replace

from gradlint import Confidence, Facts, Hazard, Node, Op, Rule
from gradlint.facts import shapes
from gradlint.facts.evidence import Cause
from gradlint.facts.flow import walk
from gradlint.facts.singularities import Family, Singularity
from gradlint.facts.traits import is_named
from gradlint.frameworks import conventions
from gradlint.frameworks.ops import UNKNOWNS
from gradlint.rulebook.reached import exposure, hazard
from gradlint.rulebook.repairs import GuardByTest

_LINEAR = (Op.ADD, Op.SUB, Op.NEG, Op.CAST, Op.IDENTITY)


class LogAtZero(Rule):
    """A logarithm of a value that reaches 0, or an entropy term `p * log(p)`.

    ## Why it matters

    The logarithm and its slope are both infinite at 0. The power of a silent signal, a saturated
    probability and a value clamped at 0 all get there.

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
    operations = (Op.LOG, Op.LOG1P, Op.XLOGY)

    def check(self, node: Node, facts: Facts) -> Iterator[Hazard]:
        found = exposure(node, facts, Family.LOG)
        if found is None:
            return
        singularity, witness = found.singularity, found.witness
        if _is_entropy_term(singularity, facts):
            label = "an entropy term is 0 times infinity there"
            term = hazard(found, facts, label, "Guard it with an inner `where`.", Confidence.MEDIUM)
            repair = GuardByTest(
                node,
                singularity.position,
                singularity.regular,
                singularity.points[0],
                message="take the logarithm only off 0",
                safe=len(facts.users(node)) <= 1,
            )
            if found.bounds.dips and node.op is not Op.LOG1P:
                repair = replace(repair, point=None, between=(0.0, None))
            yield replace(term, repair=repair)
        else:
            # `log(abs(x))` is mostly the determinant of a map that is invertible by contract.
            # So is a variance that is only called one.
            weak = witness and (witness.cause is Cause.MAGNITUDE or witness.origin.op in UNKNOWNS)
            label = "the slope of a logarithm is infinite at 0"
            yield hazard(
                found, facts, label, "Floor the operand.", Confidence.LOW if weak else None
            )


def _is_entropy_term(log: Singularity, facts: Facts) -> bool:
    node, operand = log.node, shapes.unconverted(log.operand)

    if is_named(operand, conventions.POSITIVES | conventions.COUNTS):
        return False

    def is_operand(factor: Node) -> bool:
        if node.op is Op.LOG1P:  # (1 - p) * log1p(-p)
            is_complement = factor.op is Op.SUB and shapes.number(factor.inputs[0]) == 1
            return (
                is_complement
                and operand.op is Op.NEG
                and facts.same(factor.inputs[1], operand.inputs[0])
            )
        return facts.same(factor, operand) or (
            operand.op is Op.DIV and facts.same(factor, operand.inputs[0])
        )

    if node.op is Op.XLOGY:
        return is_operand(node.inputs[0])
    terms = walk(node, lambda each: (user for user in facts.users(each) if user.op in _LINEAR), 4)
    products = (user for term in terms for user in facts.users(term) if user.op is Op.MUL)
    return any(is_operand(factor) for product in products for factor in shapes.factors(product))
