"""Traces a value back to what would have to be 0 for all of it to be."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from gradlint.analysis import patterns
from gradlint.analysis.traits import TraitAnalysis, data_inputs
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import CLAMPS, GRADIENTS, SELECTIONS, UNKNOWNS, Op
from gradlint.ops.record import Zeros
from gradlint.reasons import Occurrence, Reason, Why, weakest

_DEEPEST = 7
_ZERO_WITH_ANY = SELECTIONS | {Op.MUL, Op.MATMUL, Op.MERGE}
_HAVE_OWN_ZEROS = CLAMPS | GRADIENTS | {Op.RELU, Op.VAR, Op.STD, Op.WEIGHT, Op.DISTANCE}


def why_zero(node: Node, analysis: TraitAnalysis, depth: int = _DEEPEST) -> Reason:
    """Return whether the code makes a value 0, an ordinary input does, or only a coincidence."""
    if reason := _made(node, analysis) or _dense(node, analysis):
        return reason
    op, ordinary = node.op, Why.ORDINARY_ZERO.at(node)
    is_difference = op is Op.SUB or (op is Op.ADD and any(map(patterns.is_negated, node.inputs)))
    is_foreign = op in UNKNOWNS and node.framework is None and op is not Op.CARRIED
    if not depth or is_difference or is_foreign or op in _HAVE_OWN_ZEROS:
        return ordinary
    parts = [each for each in data_inputs(node) if _varies(each, analysis)]
    if parts and op.record.zeros is Zeros.LOST and op.record.value is not None:
        return Why.NOT_ZERO_THERE.at(node)
    is_of_all = op in _ZERO_WITH_ANY or op in (Op.ADD, Op.JOIN, Op.CALL)
    reasons = [why_zero(each, analysis, depth - 1) for each in parts[: None if is_of_all else 1]]
    if not reasons:
        return ordinary
    if op is Op.ADD and not _vanish_together(reasons, analysis):
        return Why.TERMS_TOGETHER.at(node)
    if op in (Op.ADD, Op.JOIN):
        return weakest(*reasons)
    found = _strongest(reasons)
    # An unknown function, or a product of matrices, mixes the zeros with other elements.
    is_mixed = op in (Op.CALL, Op.MATMUL, Op.BLEND, Op.SMOOTH, Op.FOURIER)
    return ordinary if is_mixed and found.says is Occurrence.MADE else found


def _strongest(reasons: Iterable[Reason]) -> Reason:
    return max(reasons, key=lambda each: each.strength)


def _vanish_together(terms: list[Reason], analysis: TraitAnalysis) -> bool:
    """Terms do if one value makes each 0, as in a stencil, or if each is an argument."""
    sources = [each.site for each in terms if isinstance(each.site, Node)]
    are_arguments = all(isinstance(each.syntax, ast.arg) for each in sources)
    return are_arguments or len({analysis.of(each).key for each in sources}) == 1


def _varies(node: Node, analysis: TraitAnalysis) -> bool:
    traits = analysis.of(node)
    return traits.kind is not Kind.NUMBER and not traits.is_constant


def _made(node: Node, analysis: TraitAnalysis) -> Reason | None:
    if node.op is Op.PAD:
        return Why.EXACT_ZEROS.at(node)
    if node.op is Op.SUB and patterns.is_pairwise(node.inputs[0], node.inputs[1], analysis):
        return Why.SELF_PAIRS.at(node)
    if node.op in SELECTIONS and 0 in map(patterns.number, node.inputs[1:]):
        return Why.EXACT_ZEROS.at(node)
    for factor in (
        node.inputs[:1] if node.op is Op.DIV else node.inputs if node.op is Op.MUL else ()
    ):
        source = patterns.unwrap(factor)
        if analysis.of(factor).is_mask:
            return Why.MASKED_PRODUCT.at(node)
        if source.op is Op.CARRIED and patterns.number(source.inputs[0]) == 0:
            return Why.FIRST_PASS.at(source)
        if source.op in (Op.PAD, Op.DIV) and (made := _made(source, analysis)):
            return made
    return None


def _dense(node: Node, analysis: TraitAnalysis) -> Reason | None:
    if node.op in (Op.MATMUL, Op.CALL) and any(analysis.of(it).learned for it in node.inputs):
        return Why.DENSE_ACTIVATION.at(node)
    return None
