"""Decides the conditions that literals, or default arguments, settle."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from gradlint.ir.nodes import Node
from gradlint.ops import GRADIENTS, UNKNOWNS, Op

_COMPARE: dict[Op, Callable[[Any, Any], bool]] = {
    Op.LT: operator.lt,
    Op.LE: operator.le,
    Op.GT: operator.gt,
    Op.GE: operator.ge,
    Op.EQ: operator.eq,
    Op.NE: operator.ne,
}
_NONZERO_WITH_FIRST = frozenset({Op.POW, Op.SQRT, Op.DIV, Op.TO_NUMBER})
_MAY_BE_NONE = UNKNOWNS | GRADIENTS | {Op.MERGE, Op.INDEX, Op.SIZE}


def default_of(node: Node) -> Node:
    """Return the default of an argument that has one, or else the node itself."""
    return node.inputs[0] if node.op is Op.INPUT and node.inputs else node


def decide(node: Node, *, by_default: bool = False, depth: int = 8) -> bool | None:
    """Return the truth of a node, or None if it is not known."""
    if by_default:
        node = default_of(node)
    op = node.op
    if op is Op.CONSTANT:
        return bool(node.value)
    if depth and (op is Op.NOT or op is Op.AND or op is Op.OR):
        parts = [decide(each, by_default=by_default, depth=depth - 1) for each in node.inputs]
        if op is Op.NOT:
            return None if parts[0] is None else not parts[0]
        decisive = op is Op.OR
        return decisive if decisive in parts else None if None in parts else not decisive
    if depth and by_default and op in _NONZERO_WITH_FIRST:  # `if eps**2:`
        return decide(node.inputs[0], by_default=True, depth=depth - 1) or None
    if op is not Op.IS_NONE and op not in _COMPARE:
        return None
    operands = [default_of(each) for each in node.inputs] if by_default else node.inputs
    if op is Op.IS_NONE:
        return None if operands[0].op in _MAY_BE_NONE else operands[0].is_none
    if any(operand.op is not Op.CONSTANT for operand in operands):
        return None
    try:
        return _COMPARE[op](operands[0].value, operands[1].value)
    except TypeError:
        return None
