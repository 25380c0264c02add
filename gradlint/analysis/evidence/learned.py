"""Finds the learned value that nothing keeps positive: a weight, or what a dense layer gives."""

from __future__ import annotations

import ast
import re

from gradlint.analysis import patterns
from gradlint.analysis.domains import LARGEST_EPSILON, Bounds
from gradlint.analysis.domains.evidence import Cause, Witness
from gradlint.analysis.traits import TraitAnalysis
from gradlint.frameworks import contracts
from gradlint.ir.nodes import Node
from gradlint.ops import VIEWS, Op
from gradlint.outline.syntax import last_name
from gradlint.reasons import Basis, Why

_PARTS = VIEWS | {Op.INDEX}


def unconstrained(operand: Node, bounds: Bounds, analysis: TraitAnalysis) -> Witness | None:
    source = _source(operand)
    is_declared = bounds.premise is not None and bounds.premise.basis is Basis.DECLARED
    is_guarded = bounds.guard is not None and bounds.guard.id != Why.EPSILON.id
    if bounds.range.low >= 0 or is_declared or is_guarded or not analysis.of(source).has_gradient:
        return None
    is_layer = source.op is Op.CALL and source.framework is not None and source.label is None
    is_dense = is_layer and any(each.op is Op.WEIGHT for each in source.inputs)
    is_free = is_dense or (source.op is Op.WEIGHT and _is_free(source))
    return Witness(Cause.LEARNED, source, Why.UNCONSTRAINED.at(source)) if is_free else None


def _source(node: Node) -> Node:
    """Look through a factor and an epsilon, which leave the sign to the rest."""
    node = patterns.unwrap(node, _PARTS)
    for value, other in (*patterns.either_way(node, Op.MUL), *patterns.either_way(node, Op.ADD)):
        constant = patterns.number(other)
        if constant and (node.op is Op.MUL or constant <= LARGEST_EPSILON):
            return _source(value)
    return node


def _is_free(weight: Node) -> bool:
    """Whether a weight is trained, and is neither made with a constraint nor clipped later."""
    call = weight.syntax
    if not isinstance(call, ast.Call) or last_name(call) not in contracts.TRAINED_WEIGHTS:
        return False
    options = (it.value for it in call.keywords if it.arg in (None, *contracts.WEIGHT_OPTIONS))
    is_plain = all(getattr(each, "value", None) is True for each in options)
    name, text = re.escape(weight.name or "weight"), weight.frame.module.source.text
    return is_plain and not re.search(contracts.PROJECTION.format(name), text)
