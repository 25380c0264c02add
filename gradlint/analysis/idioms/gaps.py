"""Follows data with gaps from the test that finds them to the mask that comes too late."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from gradlint.analysis import patterns
from gradlint.analysis.gradients.mask_sides import Side, is_used_only_by_mask, sides
from gradlint.analysis.search import nearby, reachable, search
from gradlint.analysis.traits import data_inputs
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import COPIES, ELEMENTWISE, FINITENESS_TESTS, UNKNOWNS, VIEWS, Op

if TYPE_CHECKING:
    from gradlint.analysis import Analysis


# The other side of a branch may be the one that fills the gaps.
_KEEP_GAPS = (ELEMENTWISE | VIEWS) - {Op.NAN_TO_NUM, Op.MERGE}


class LateMask(NamedTuple):
    data: Node
    operation: Node
    """The first whose backward pass multiplies by the NaN."""
    mask: Node
    path: list[Node]
    """From the data, which it leaves out, to the mask."""
    is_exact: bool
    """Whether the mask drops every gap, and nothing else uses the path."""


def late_mask(test: Node, facts: Analysis) -> LateMask | None:
    data = patterns.unwrap(test.inputs[0], COPIES)
    if data.op is Op.CALL or patterns.unwrap(data, COPIES | {Op.INDEX}).op not in UNKNOWNS:
        return None
    masks: list[Side] = []

    def onward(node: Node) -> list[Node]:
        spread = []
        for user in facts.users(node):
            own = [
                it for it in sides(user, facts) if it.value is node and _is_about(it, test, facts)
            ]
            masks.extend(own)
            is_kept = user.op in _KEEP_GAPS
            spread += [user] if is_kept and not own and node in data_inputs(user) else []
        return spread

    with_gaps = set(search(data, onward).nodes)
    for side in (it for it in masks if facts.is_differentiated(it.mask) and _drops(it)):
        upstream = reachable(side.value, lambda at: (it for it in at.inputs if it in with_gaps))
        path = sorted(set(upstream) - {data}, key=lambda each: facts.traits(each).key)
        if operation := _first_spoilt(path, with_gaps, facts):
            is_exact = _drops_all(side, test) and is_used_only_by_mask(
                side, set(path), facts, live_only=False
            )
            return LateMask(data, operation, side.mask, path, is_exact)
    return None


def _is_about(side: Side, test: Node, facts: Analysis) -> bool:
    """Whether a mask is made of any test for gaps in the same data."""
    parts = nearby(side.condition, lambda at: at.inputs) if side.condition else ()
    return any(
        it.op in FINITENESS_TESTS and facts.same(it.inputs[0], test.inputs[0]) for it in parts
    )


def _drops(side: Side) -> bool:
    """Tell a mask from a choice between two formulas, and from a NaN that is passed on."""
    filler = patterns.number(side.fallback) if side.fallback else 0
    return filler is not None and math.isfinite(filler)


def _drops_all(side: Side, test: Node) -> bool:
    condition, keeps = side.condition, side.keep_when
    while condition and condition.op is Op.NOT:
        condition, keeps = condition.inputs[0], not keeps
    return condition is test and keeps == (test.op is Op.IS_FINITE)


def _first_spoilt(path: list[Node], with_gaps: set[Node], facts: Analysis) -> Node | None:
    trained: set[Node] = set()  # values with gaps that a prediction has gone into
    for node in path:
        others = [
            facts.traits(each)
            for each in data_inputs(node)
            if each not in with_gaps and facts.traits(each).has_gradient
        ]
        operands = [each for each in node.inputs if each in with_gaps]
        is_trained = not trained.isdisjoint(operands)
        if node.op in (Op.MUL, Op.DIV):
            # A plain factor may be a weight of the loss, which needs no gradient.
            meets_prediction = not is_trained and any(it.kind > Kind.UNKNOWN for it in others)
            if meets_prediction or (is_trained and len(operands) > 1):
                return node
        elif not node.op.record.is_linear and (is_trained or others):
            return node
        if is_trained or (others and node.op not in (Op.MUL, Op.DIV)):
            trained.add(node)
    return None
