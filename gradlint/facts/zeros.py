"""Judges whether it is an ordinary input for a value to be 0."""

from __future__ import annotations

from gradlint.facts import shapes
from gradlint.facts.evidence import Bounds, Cause
from gradlint.facts.traits import TraitAnalysis, is_named
from gradlint.finding import Confidence
from gradlint.frameworks import conventions
from gradlint.frameworks.ops import COPIES, Op
from gradlint.graph.nodes import Kind, Node


def zero_of(node: Node, bounds: Bounds, analysis: TraitAnalysis) -> Confidence | None:
    """Return how ordinary it is for all of a value to be 0, or None if it is not."""
    traits = analysis.of(node)
    if bounds.range.excludes_zero or bounds.is_guarded or traits.kind is Kind.NUMBER:
        return None
    if traits.is_constant or traits.is_noisy:
        return None
    literal = bounds.reaches.get(0.0)
    if literal and literal.cause is Cause.LITERAL:
        return Confidence.HIGH
    source = shapes.unwrap(node, COPIES)
    if traits.is_learned or is_positive_by_contract(node, analysis):
        return Confidence.LOW
    if source.op is Op.SOFTMAX or shapes.is_unit_vector(source, analysis):
        return Confidence.LOW
    return Confidence.MEDIUM


def is_positive_by_contract(node: Node, analysis: TraitAnalysis, depth: int = 4) -> bool:
    """Whether a value is a scale, a rate or a setting, which nobody passes as 0."""
    if analysis.of(node).kind is Kind.NUMBER or is_named(node, conventions.POSITIVES):
        return True
    if node.op in (Op.ATTRIBUTE, Op.INPUT):
        # An attribute that is never used as a tensor is a setting.
        is_attribute = node.op is Op.ATTRIBUTE or node.frame.function is None
        in_constructor = (
            node.frame.function and node.frame.function.name in conventions.CONSTRUCTORS
        )
        return bool(is_attribute or in_constructor) and analysis.of(node).kind is Kind.UNKNOWN
    parts = node.inputs if node.op in (Op.MUL, Op.DIV, Op.ADD, Op.MERGE) else node.inputs[:1]
    carries = node.op in COPIES or node.op in (
        Op.MUL,
        Op.DIV,
        Op.ADD,
        Op.MERGE,
        Op.INDEX,
        Op.SQRT,
        Op.POW,
        Op.SQUARE,
        Op.ABS,
    )
    return (
        carries
        and depth > 0
        and all(is_positive_by_contract(each, analysis, depth - 1) for each in parts)
    )
