"""Traces the minus infinity that a mask puts among logits."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, NamedTuple

from gradlint.analysis.search import search
from gradlint.ir.nodes import Node
from gradlint.ops import COPIES, SELECTIONS, Op

if TYPE_CHECKING:
    from gradlint.analysis import Analysis

_FARTHEST = 40
_KEEP_THE_FIRST = COPIES | {Op.INDEX, Op.DIV, Op.LOG_SOFTMAX}


class Fill(NamedTuple):
    node: Node
    """A selection, or the triangle of a tensor that is all minus infinity."""
    position: int
    """Which operand is minus infinity."""


def infinite_fills(value: Node, facts: Analysis, *, past_masks: bool = False) -> list[Fill]:
    """Return the fills that leave some elements of a value infinite.

    Another mask may replace just those elements, so it ends the search unless `past_masks`.
    """

    def earlier(node: Node) -> tuple[Node, ...]:
        if node.op in SELECTIONS:
            return node.inputs[1:] if past_masks or _fill_at(node, facts) else ()
        if node.op is Op.MUL:
            is_scaled = not all(facts.traits(each).has_gradient for each in node.inputs)
            return node.inputs if is_scaled else ()
        if node.op in (Op.ADD, Op.SUB, Op.MERGE):
            return node.inputs
        return node.inputs[:1] if node.op in _KEEP_THE_FIRST else ()

    found = (_fill_at(each, facts) for each in search(value, earlier, _FARTHEST).nodes)
    return [each for each in found if each]


def _fill_at(node: Node, facts: Analysis) -> Fill | None:
    places = (1, 2) if node.op in SELECTIONS else (0,) if node.op is Op.PAD else ()
    for at in places:
        operand = node.inputs[at]
        if facts.traits(operand).is_constant and facts.bounds(operand).range.high == -inf:
            return Fill(node, at)
    return None
