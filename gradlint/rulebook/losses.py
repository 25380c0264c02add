"""Follows a gradient into the loss that penalises it."""

from __future__ import annotations

from collections.abc import Iterator

from gradlint.facts import Facts, shapes
from gradlint.facts.flow import passes_gradient, walk
from gradlint.frameworks import conventions
from gradlint.frameworks.ops import GRADIENTS, UNKNOWNS, Op
from gradlint.ir.nodes import Kind, Node


def penalised_in(gradient: Node, facts: Facts) -> Node | None:
    """Return the loss that a gradient's size becomes a term of, if there is one."""

    def onward(node: Node) -> Iterator[Node]:
        for user in facts.users(node):
            # A gradient that goes through a model, or scales something, is data and not a penalty.
            scales = user.op in (Op.MUL, Op.DIV) and not all(
                each is node or not _may_train(each, facts) for each in user.inputs
            )
            if passes_gradient(user) and user.op not in UNKNOWNS and not scales:
                yield user

    reached = list(walk(gradient, onward, 120))
    sizes = [
        each
        for each in reached
        if each.op in (Op.NORM, Op.ABS) or shapes.squared(each, facts.trait_analysis)
    ]
    for size in sizes:
        for node in walk(size, onward, 120):
            if node.op is Op.BACKWARD or _is_differentiated(node, facts) or _is_loss(node, facts):
                return node
    return None


def _may_train(node: Node, facts: Facts) -> bool:
    traits = facts.traits(node)
    return traits.has_gradient and traits.kind > Kind.UNKNOWN


def _is_differentiated(node: Node, facts: Facts) -> bool:
    return any(user.op in GRADIENTS and user.inputs[0] is node for user in facts.users(node))


def _is_loss(node: Node, facts: Facts) -> bool:
    """Whether a value is returned, by a function or under a name that says it is a loss."""
    frame = facts.graph.returned.get(node)
    if frame is None or frame.function is None or (frame.caller and not frame.is_callback):
        return False
    owner = frame.function.owner
    is_forward = owner and frame.function.name in conventions.FORWARD_METHODS
    names = (node.name, owner.name if owner and is_forward else frame.function.name)
    return any(
        conventions.ends_in(name, conventions.LOSSES)
        or conventions.mentions(name, conventions.PENALTIES)
        for name in names
    )
