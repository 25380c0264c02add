"""Judges whether it is an ordinary input for a value to be 0."""

from __future__ import annotations

import ast

from gradlint.analysis import patterns
from gradlint.analysis.domains import Bounds
from gradlint.analysis.domains.evidence import Cause
from gradlint.analysis.evidence.vanishing import why_zero
from gradlint.analysis.search import reachable
from gradlint.analysis.traits import TraitAnalysis
from gradlint.frameworks.contracts import CONSTRUCTORS
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import COPIES, Op
from gradlint.reasons import Reason, Role, Why

_PARTS = COPIES | {Op.INDEX}
_POSITIVE_IF_ALL_ARE = {Op.MUL, Op.DIV, Op.ADD, Op.MERGE}
_POSITIVE_IF_FIRST_IS = _PARTS | {Op.SQRT, Op.POW, Op.SQUARE, Op.ABS}
_DEEPEST_PRODUCT = 4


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
    """Return why a value is made of numbers and settings, which nobody passes as 0."""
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
    """Return why a vector is a direction or a distribution, or has a constant part."""
    source = patterns.unwrap(node, _PARTS)
    if source.op is Op.SUB:
        return None  # two of anything can be equal
    if source.op is Op.SOFTMAX or patterns.is_unit_vector(source, analysis):
        return Why.NORMALISED.at(source)
    if source.op is Op.ADD and any(map(_is_fixed_offset, source.inputs)):
        return Why.FIXED_PART.at(source)
    parts = reachable(source, lambda at: at.inputs if at.op is Op.JOIN else ())[1:]
    if any(_is_fixed_offset(each) or patterns.number(each) for each in parts):  # `[x, y, 1]`
        return Why.FIXED_PART.at(source)
    return None


def _is_fixed_offset(node: Node) -> bool:
    """Whether a term or a part is a constant other than 0: a ridge, or a homogeneous 1."""
    return any(
        each.op is Op.FIXED or (each.op is Op.FILLED and patterns.number(each) != 0)
        for each in map(patterns.unwrap, patterns.factors(node))
    )
