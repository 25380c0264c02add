"""Follows a gradient into the loss that penalises it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gradlint.analysis import patterns
from gradlint.analysis.search import nearby, search
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import GRADIENTS, UNKNOWNS, VIEWS, Op
from gradlint.reasons import Role

if TYPE_CHECKING:
    from gradlint.analysis import Analysis


_PARTS = VIEWS | {Op.INDEX, Op.JOIN, Op.MERGE, Op.NORM, Op.NORMALIZE, Op.MEAN}


def penalised_in(gradient: Node, facts: Analysis) -> Node | None:
    """Return the loss that a gradient's size becomes a term of, if one is found."""

    def onward(node: Node) -> Iterator[Node]:
        for user in facts.users(node):
            # A gradient that goes through a model, or scales something, is data and not a penalty.
            scales = user.op in (Op.MUL, Op.DIV) and not all(
                each is node or not _may_train(each, facts) for each in user.inputs
            )
            is_target = user.op is Op.SUB and any(_has_graph(each) for each in user.inputs)
            is_passed = user.op not in UNKNOWNS and facts.flow.passes_gradient(user)
            if is_passed and not scales and not is_target:
                yield user

    reached = search(gradient, onward).nodes
    sizes = [
        each
        for each in reached
        if each.op in (Op.NORM, Op.ABS) or patterns.squared(each, facts.trait_analysis)
    ]
    for size in sizes:
        for node in search(size, onward).nodes:
            if node.op is Op.BACKWARD or _is_differentiated(node, facts) or _is_loss(node, facts):
                return node
    return None


def _has_graph(value: Node) -> bool:
    """Whether a value is a gradient that a penalty can train, toward one that it cannot."""
    sources = nearby(value, lambda at: at.inputs if at.op in _PARTS else ())
    return any(each.op is Op.GRAD and each.builds_graph for each in sources)


def _may_train(node: Node, facts: Analysis) -> bool:
    traits = facts.traits(node)
    return traits.has_gradient and traits.kind > Kind.UNKNOWN


def _is_differentiated(node: Node, facts: Analysis) -> bool:
    return any(user.op in GRADIENTS and user.inputs[0] is node for user in facts.users(node))


def _is_loss(node: Node, facts: Analysis) -> bool:
    """Whether a value is returned, by a function or under a name that says it is a loss."""
    frame = facts.graph.returned.get(node)
    if frame is None or frame.function is None or (frame.caller and not frame.is_callback):
        return False
    return facts.guess(node, Role.PENALTY) is not None
