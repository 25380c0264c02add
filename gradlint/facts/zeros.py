"""Judges whether it is an ordinary input for a value to be 0."""

from __future__ import annotations

from gradlint.facts import shapes
from gradlint.facts.evidence import Bounds, Cause
from gradlint.facts.flow import walk
from gradlint.facts.traits import TraitAnalysis, data_inputs, is_named
from gradlint.finding import Confidence
from gradlint.frameworks import conventions
from gradlint.frameworks.ops import COPIES, UNKNOWNS, Op, ops
from gradlint.ir.nodes import Kind, Node

_OF_ALL = ops("mul div add merge")
_OF_FIRST = COPIES | ops("index sqrt pow square abs")
_SEARCHED = 30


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
    unlikely = traits.is_learned or is_positive_by_contract(node, analysis)
    return Confidence.LOW if unlikely or _is_built_nonzero(node, analysis) else Confidence.MEDIUM


def is_positive_by_contract(node: Node, analysis: TraitAnalysis, depth: int = 4) -> bool:
    """Whether a value is a scale, a rate or a setting, which nobody passes as 0."""
    kind = analysis.of(node).kind
    if kind is Kind.NUMBER or (node.op is not Op.SUB and is_named(node, conventions.POSITIVES)):
        return True
    if node.op is Op.ATTRIBUTE or node.op is Op.INPUT:
        # An attribute that is never used as a tensor is a setting.
        function = node.frame.function
        is_attribute = function is None or function.name in conventions.CONSTRUCTORS
        return (node.op is Op.ATTRIBUTE or is_attribute) and kind is Kind.UNKNOWN
    parts = node.inputs if node.op in _OF_ALL else node.inputs[:1] if node.op in _OF_FIRST else ()
    return bool(parts and depth) and all(
        is_positive_by_contract(each, analysis, depth - 1) for each in parts
    )


def _is_built_nonzero(node: Node, analysis: TraitAnalysis) -> bool:
    """Whether a vector is a direction, a distribution, or what a solver or an iteration found."""
    source = shapes.unwrap(node, COPIES | {Op.INDEX})
    if source.op is Op.SUB:
        return False  # two of anything can be equal
    if source.op is Op.SOFTMAX or shapes.is_unit_vector(source, analysis):
        return True
    if is_named(source, conventions.DIRECTIONS) or any(
        conventions.mentions(each.name, conventions.DIAGONALS) for each in (node, source)
    ):
        return True
    if source.op in (Op.ADD, Op.JOIN) and any(
        _is_fixed_offset(each, analysis) for each in source.inputs
    ):
        return True
    if source.op is Op.DIV and _is_own_scale_or_tolerance(source.inputs[1]):
        return True
    return any(
        each.op in (Op.DECOMPOSITION, Op.CARRIED)
        or (each.op is Op.INDEX and _is_best_index(each.inputs[1]))
        or (each.op is Op.CALL and conventions.mentions(each.label, conventions.SOLVERS))
        for each in walk(node, _sources, _SEARCHED)
    )


def _is_own_scale_or_tolerance(divisor: Node) -> bool:
    """Whether a vector is scaled by its largest element, or is a solver's relative error."""
    source = shapes.unwrap(divisor, COPIES)
    is_largest = source.op in (Op.MAX, Op.MAXIMUM) and shapes.unwrap(source.inputs[0]).op is Op.ABS
    return is_largest or any(
        conventions.mentions(each.name, conventions.TOLERANCES) for each in (divisor, source)
    )


def _is_best_index(index: Node) -> bool:
    return (shapes.unwrap(index, COPIES).label or "").endswith("argmax")


def _is_fixed_offset(node: Node, analysis: TraitAnalysis) -> bool:
    """Whether a term or a part is a constant other than 0: a ridge, or a homogeneous 1."""
    return any(
        each.op is Op.FIXED or (each.op is Op.FILLED and shapes.number(each) != 0)
        for each in map(shapes.unwrap, shapes.factors(node))
    )


def _sources(node: Node) -> tuple[Node, ...]:
    return () if node.op in UNKNOWNS and node.framework is None else data_inputs(node)
