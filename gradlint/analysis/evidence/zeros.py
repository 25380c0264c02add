"""Judges whether it is an ordinary input for a value to be 0."""

from __future__ import annotations

import ast

from gradlint.analysis import patterns
from gradlint.analysis.domains import Bounds
from gradlint.analysis.domains.evidence import Cause
from gradlint.analysis.evidence.vanishing import why_zero
from gradlint.analysis.search import search
from gradlint.analysis.traits import TraitAnalysis, data_inputs
from gradlint.frameworks.contracts import CONSTRUCTORS
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import COPIES, UNKNOWNS, Op
from gradlint.reasons import Reason, Role, Why

_PARTS = COPIES | {Op.INDEX}
_POSITIVE_IF_ALL_ARE = {Op.MUL, Op.DIV, Op.ADD, Op.MERGE}
_POSITIVE_IF_FIRST_IS = _PARTS | {Op.SQRT, Op.POW, Op.SQUARE, Op.ABS}
_DEEPEST_PRODUCT = 4
# What a solver found this many operations ago says nothing of the value any more.
_FARTHEST_SOLVER = 30


def zero_of(node: Node, bounds: Bounds, analysis: TraitAnalysis) -> Reason | None:
    """Return how ordinary it is for all of a value to be 0, or None if it cannot be."""
    traits = analysis.of(node)
    if bounds.avoids_zero or traits.kind is Kind.NUMBER or traits.is_constant or traits.is_noisy:
        return None
    if bounds.zero and bounds.zero.cause is Cause.LITERAL:
        return bounds.zero.reason
    return (
        traits.learned
        or positive_by_contract(node, analysis)
        or _built_nonzero(node, analysis)
        or why_zero(node, analysis)
    )


def positive_by_contract(
    node: Node, analysis: TraitAnalysis, depth: int = _DEEPEST_PRODUCT
) -> Reason | None:
    """Return why a value is a scale, a rate or a setting, which nobody passes as 0."""
    kind = analysis.of(node).kind
    if kind is Kind.NUMBER:
        return Why.PLAIN_NUMBER.at(node)
    if node.op is not Op.SUB and (guess := analysis.guess(node, Role.POSITIVE)):
        return guess
    if node.op is Op.ATTRIBUTE or node.op is Op.INPUT:
        function = node.frame.function
        is_global = function is None and not isinstance(node.syntax, ast.arg)
        is_stored = (
            node.op is Op.ATTRIBUTE or is_global or (function and function.name in CONSTRUCTORS)
        )
        return Why.SETTING.at(node) if is_stored and kind is Kind.UNKNOWN else None
    count = None if node.op in _POSITIVE_IF_ALL_ARE else int(node.op in _POSITIVE_IF_FIRST_IS)
    reason = None
    for part in node.inputs[:count][::-1] if depth else ():
        if not (reason := positive_by_contract(part, analysis, depth - 1)):
            break
    return reason


def _built_nonzero(node: Node, analysis: TraitAnalysis) -> Reason | None:
    """Return why a vector is a direction, a distribution, or what a solver found."""
    source = patterns.unwrap(node, _PARTS)
    if source.op is Op.SUB:
        return None  # two of anything can be equal
    if source.op is Op.SOFTMAX or patterns.is_unit_vector(source, analysis):
        return Why.NORMALISED.at(source)
    if source.op in (Op.ADD, Op.JOIN) and any(map(_is_fixed_offset, source.inputs)):
        return Why.FIXED_PART.at(source)
    return (
        analysis.guess(source, Role.DIRECTION)
        or analysis.guess(node, Role.DIAGONAL)
        or analysis.guess(source, Role.DIAGONAL)
        or (_rescaled(source.inputs[1], analysis) if source.op is Op.DIV else None)
        or _found_by_search(node, analysis)
    )


def _rescaled(divisor: Node, analysis: TraitAnalysis) -> Reason | None:
    """A vector may be scaled by its largest element, or be a solver's relative error."""
    source = patterns.unwrap(divisor, COPIES)
    if source.op in (Op.MAX, Op.MAXIMUM) and patterns.unwrap(source.inputs[0]).op is Op.ABS:
        return Why.RESCALED.at(source)
    return analysis.guess(divisor, Role.TOLERANCE) or analysis.guess(source, Role.TOLERANCE)


def _found_by_search(node: Node, analysis: TraitAnalysis) -> Reason | None:
    for each in search(node, _sources, _FARTHEST_SOLVER).nodes:
        is_iterate = each.op is Op.CARRIED and analysis.of(each.inputs[0]).is_noisy
        if each.op in (Op.DECOMPOSITION, Op.FACTOR) or is_iterate:
            return Why.SOLVED.at(each)
        if each.op is Op.INDEX and _is_best_index(each.inputs[1]):
            return Why.LARGEST.at(each)
        if each.op is Op.CALL and (guess := analysis.guess(each, Role.SOLUTION)):
            return guess
    return None


def _is_best_index(index: Node) -> bool:
    return (patterns.unwrap(index, COPIES).label or "").endswith("argmax")


def _is_fixed_offset(node: Node) -> bool:
    """Whether a term or a part is a constant other than 0: a ridge, or a homogeneous 1."""
    return any(
        each.op is Op.FIXED or (each.op is Op.FILLED and patterns.number(each) != 0)
        for each in map(patterns.unwrap, patterns.factors(node))
    )


def _sources(node: Node) -> tuple[Node, ...]:
    return () if node.op in UNKNOWNS and node.framework is None else data_inputs(node)
