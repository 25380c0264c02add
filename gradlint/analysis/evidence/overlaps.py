"""Recognises a Dice, IoU or Tversky index, which is exactly 1 for a perfect prediction."""

from __future__ import annotations

from gradlint.analysis import patterns
from gradlint.analysis.domains.evidence import NO_EVIDENCE, Cause, Evidence, Witness
from gradlint.analysis.search import nearby
from gradlint.analysis.step import Step
from gradlint.analysis.traits import TraitAnalysis
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import VIEWS, Op
from gradlint.reasons import Why

_SUMS = VIEWS | {Op.ADD, Op.SUB}


def of_overlap(step: Step) -> Evidence:
    analysis = step.analysis
    if patterns.unwrap(step.node.inputs[1]).op not in (Op.ADD, Op.SUB):
        return NO_EVIDENCE
    above, below = (_terms(each, analysis) for each in step.node.inputs)
    shared = [each for each in above if each.op is Op.SUM]
    product = patterns.unwrap(shared[0].inputs[0]) if len(shared) == 1 else None
    if product is None or product.op is not Op.MUL or patterns.squared(product, analysis):
        return NO_EVIDENCE

    def keys(nodes: list[Node]) -> set[int]:
        return {analysis.of(each).key for each in nodes}

    # With a smoothing term below alone, the index stays under 1.
    is_even = keys([it for it in below if it.op is not Op.SUM]) == keys(above) - keys(shared)
    summed = [patterns.unwrap(each.inputs[0]) for each in below if each.op is Op.SUM]
    regions = keys([patterns.squared(each, analysis) or each for each in summed])
    is_index = keys(shared) <= keys(below) or keys([*product.inputs]) <= regions
    witness = Witness(Cause.OVERLAP, step.node, Why.PERFECT_OVERLAP.at(step.node), 1.0)
    return Evidence({1.0: witness}) if is_even and is_index else NO_EVIDENCE


def _terms(total: Node, analysis: TraitAnalysis) -> list[Node]:
    """Return the terms of a sum, without the settings that weight them."""

    def parts(node: Node) -> list[Node]:
        if node.op is Op.MUL:
            return [it for it in node.inputs if analysis.of(it).kind > Kind.UNKNOWN][:1]
        return [*node.inputs] if node.op in _SUMS else []

    return [each for each in nearby(total, parts) if not parts(each)]
