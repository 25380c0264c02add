"""Traces the minus infinity that a mask puts among logits."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, NamedTuple

from gradlint.analysis.patterns import number
from gradlint.analysis.search import search
from gradlint.ir.nodes import Node
from gradlint.ops import COMPARISONS, COPIES, SELECTIONS, Op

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


def expected_infinity(product: Node, weights: Node, facts: Analysis) -> Node | None:
    """Return what drops `p * log_p` where `p` is 0. Only an infinite logit makes that needed."""
    if product.op is Op.MULTIPLY_NO_NAN:
        mask = product if product.inputs[1] is weights else None
    else:
        selections = (each for each in facts.users(product) if each.op in SELECTIONS)
        mask = next((each for each in selections if _tests_for_zero(each, weights, facts)), None)
    if mask is None:
        return None
    ways = search(weights, _alternatives, _FARTHEST).nodes
    logits = [each.inputs[0] for each in ways if each.op in (Op.SOFTMAX, Op.EXP)]
    sources = [each for start in logits for each in _infinite_with(start)]
    terms = _infinite_with(product.inputs[product.inputs[0] is weights])
    return mask if any(facts.same(term, each) for term in terms for each in sources) else None


def _tests_for_zero(selection: Node, weights: Node, facts: Analysis) -> bool:
    test = selection.inputs[0]
    if test.op not in COMPARISONS or len(test.inputs) != 2:
        return False
    return facts.same(test.inputs[0], weights) and number(test.inputs[1]) == 0


def _alternatives(node: Node) -> tuple[Node, ...]:
    return node.inputs if node.op is Op.MERGE else node.inputs[:1] if node.op in COPIES else ()


def _infinite_with(value: Node) -> list[Node]:
    """Return the values whose minus infinity stays in this one, as in `log_softmax(x) - y`."""
    keeping = COPIES | {Op.LOG_SOFTMAX, Op.SUB}
    return search(value, lambda x: x.inputs[:1] if x.op in keeping else (), _FARTHEST).nodes


def _fill_at(node: Node, facts: Analysis) -> Fill | None:
    places = (1, 2) if node.op in SELECTIONS else (0,) if node.op is Op.PAD else ()
    for at in places:
        operand = node.inputs[at]
        if facts.traits(operand).is_constant and facts.bounds(operand).range.high == -inf:
            return Fill(node, at)
    return None
