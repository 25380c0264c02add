"""Finds where a gradient is cut from a loss, or replaced by zeros."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gradlint.analysis import patterns
from gradlint.analysis.search import reachable, search
from gradlint.analysis.traits import data_inputs
from gradlint.analysis.values.solver import branches
from gradlint.frameworks.contracts import GRADIENT_ATTRIBUTE, ZERO_FILLS
from gradlint.ir.nodes import Kind, Node, literal
from gradlint.ops import COPIES, GRADIENTS, REDUCTIONS, VIEWS, Op
from gradlint.reasons import Role

if TYPE_CHECKING:
    from gradlint.analysis import Analysis

_CUTS = COPIES - VIEWS - {Op.DETACH}  # a `detach` is on purpose
_HOLDERS = {Op.JOIN, Op.WEIGHT, Op.MERGE}
_LINEAR = VIEWS | _HOLDERS | {Op.ADD, Op.SUM, Op.MEAN, Op.NEG}


def copied_terms(loss: Node, facts: Analysis) -> Iterator[tuple[Node, Node]]:
    """Yield each term of a loss that is a copy with no history, and the tensor that it copies."""
    for term in search(loss, lambda each: _terms(each, facts)).nodes:
        if term.op in _CUTS and (source := _original(term, facts)) and not _is_probed(term, facts):
            yield term, source


def _terms(node: Node, facts: Analysis) -> tuple[Node, ...]:
    """Return what a loss is a plain or weighted sum of."""
    if node.op in (Op.MUL, Op.DIV):
        scaled = node.inputs[:1] if node.op is Op.DIV else node.inputs
        varying = [each for each in node.inputs if facts.traits(each).kind is Kind.TENSOR]
        return tuple(each for each in scaled if varying == [each])
    return node.inputs if node.op in _LINEAR else ()


def _original(cut: Node, facts: Analysis) -> Node | None:
    def earlier(node: Node) -> tuple[Node, ...]:
        converts = node.op in COPIES or node.op in _HOLDERS or facts.traits(node).kind <= Kind.ARRAY
        return data_inputs(node) if converts and node.op is not Op.SIZE else ()

    path = search(cut, earlier).nodes
    was_tensor = any(each.options.of_tensor for each in path)
    for node in filter(lambda each: facts.traits(each).has_gradient, path):
        if node.op is Op.CALL and (was_tensor or facts.guess(node, Role.LOSS)):
            return node
        if node.op in REDUCTIONS and facts.traits(node).kind >= Kind.ARRAY_LIKE:
            return node
    return None


def _is_probed(copy: Node, facts: Analysis) -> bool:
    """Whether the copy is a leaf on purpose, whose own gradient is read."""
    leaves = reachable(copy, lambda at: (user for user in facts.users(at) if user.op is Op.WEIGHT))
    return any(user.label == GRADIENT_ATTRIBUTE for leaf in leaves for user in facts.users(leaf))


def zero_filled(node: Node) -> Node | None:
    """Return the gradient whose None a node turns into zeros, by an argument or by a branch."""
    if node.op is not Op.MERGE:
        return node if literal(node.options.zero_filled) in ZERO_FILLS else None
    for value, side in zip(node.inputs, node.sides, strict=True):
        if value.op is not Op.FILLED or patterns.number(value) != 0:
            continue
        for link in branches(side, node.branch):
            test = patterns.unwrap(link.condition, {Op.NOT})
            if test.op is Op.IS_NONE:
                source = patterns.unwrap(test.inputs[0], {Op.INDEX})
                return source if source.op in GRADIENTS else None
    return None


def rebuilt_from(loss: Node, facts: Analysis) -> tuple[Node, Node] | None:
    """Return the new tensor that a returned loss is made of, and where NumPy got the prediction."""
    if facts.traits(loss).has_gradient or loss.tapes is None:
        return None
    is_returned = facts.graph.returned.get(loss) is loss.frame or any(
        facts.graph.returned.get(each) is loss.frame for each in facts.users(loss)
    )
    if not is_returned or not (facts.guess(loss, Role.PENALTY) or facts.flow.root(loss)):
        return None
    sources = search(loss, _valued).nodes
    tensor = next((each for each in sources if each.op is Op.REBUILD), None)
    for each in search(tensor, _valued).nodes if tensor else ():
        if each.op is Op.TO_ARRAY and facts.traits(patterns.unwrap(each, COPIES)).has_gradient:
            return (tensor, each) if tensor else None
    return None


def _valued(node: Node) -> tuple[Node, ...]:
    return () if node.op is Op.SIZE else node.inputs
