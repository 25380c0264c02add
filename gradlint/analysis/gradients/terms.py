"""The terms of a loss: those that no gradient can leave, and those that never got in."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from gradlint.analysis import patterns
from gradlint.analysis.search import nearby, search
from gradlint.analysis.traits import data_inputs
from gradlint.frameworks import contracts
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import COPIES, GRADIENTS, REDUCTIONS, TRUTHS, UNKNOWNS, VIEWS, Op
from gradlint.reasons import Role

if TYPE_CHECKING:
    from gradlint.analysis import Analysis

_CUTS = frozenset({Op.ROUND, Op.INDICES, Op.TO_NUMBER, Op.TO_ARRAY})
_MEANT = TRUTHS | GRADIENTS | {Op.DETACH, Op.SIZE}
_FARTHEST = 200


class Cut(NamedTuple):
    node: Node
    source: Node
    """What would be trained through it."""


class Omission(NamedTuple):
    total: Node
    term: Node
    is_weighted: bool


def summands(loss: Node, facts: Analysis) -> list[Node]:
    """Return a loss, and all that it is a plain or weighted sum of."""

    def parts(node: Node) -> tuple[Node, ...]:
        if node.op in (Op.SUM, Op.MEAN):  # of a list, or of what a loop adds up
            return node.inputs if patterns.unwrap(node.inputs[0]).op is Op.JOIN else ()
        if weighted := _weighted(node, facts):
            return (weighted,)
        is_sum = node.op in (Op.ADD, Op.JOIN, Op.MERGE, Op.NEG)
        return node.inputs if is_sum or (node.op in VIEWS and not _cuts(node, facts)) else ()

    return search(loss, parts).nodes


def _weighted(node: Node, facts: Analysis) -> Node | None:
    """Return `x`, if a node is that times a number or a setting."""
    pairs = [node.inputs] if node.op is Op.DIV else patterns.either_way(node, Op.MUL)
    for value, factor in pairs:
        traits = facts.traits(factor)
        is_setting = factor.op in (Op.INPUT, Op.ATTRIBUTE) and traits.kind <= Kind.UNKNOWN
        if is_setting or (
            traits.kind is Kind.NUMBER and (traits.is_constant or factor.op is Op.SIZE)
        ):
            return value
    return None


def _cuts(node: Node, facts: Analysis) -> bool:
    return node.op in _CUTS or (node.op is Op.CAST and facts.traits(node).dtype == "int")


def _is_trained(node: Node, facts: Analysis) -> bool:
    """Whether a value is a weight, or what a model gives."""
    is_model = node.op is Op.CALL and (node.framework is None or node.label is None)
    is_prediction = node.op is Op.INPUT and node.label == contracts.PREDICTION
    is_variable = node.op is Op.WEIGHT or node in facts.trait_analysis.watched
    return (is_model or is_prediction or is_variable) and facts.traits(node).has_gradient


def _sources(node: Node) -> tuple[Node, ...]:
    return () if node.op in _MEANT or node.tapes is None else data_inputs(node)


def _whole_ways(value: Node, facts: Analysis) -> list[Node] | None:
    """Return what a gradient reaches from a value, or None if that is too much to search."""
    found = search(value, lambda at: () if _cuts(at, facts) else _sources(at), _FARTHEST)
    return found.nodes if found.is_complete else None


def cuts_before(root: Node, facts: Analysis) -> Iterator[Cut]:
    """Yield each step without a gradient that lies on the only way to a term, or to a model."""
    parts = summands(root.inputs[0], facts)
    for term in (each for each in parts if each.op in REDUCTIONS or each.op is Op.TO_NUMBER):
        whole = _whole_ways(term, facts)
        if whole is None or any(_may_learn(each, facts) for each in whole):
            continue
        for cut in (each for each in whole if _cuts(each, facts)):
            behind = search(cut, _sources).nodes
            is_of_tensor = any(each.op in REDUCTIONS for each in (term, *behind))
            source = next((each for each in behind if _is_trained(each, facts)), None)
            if source and is_of_tensor:
                yield Cut(cut, source)
                break
    if root.op in GRADIENTS and root.inputs[1].label in contracts.MODEL_WEIGHTS:
        yield from _cut_off_model(root, facts)


def _may_learn(node: Node, facts: Analysis) -> bool:
    """The arguments of a training step are its data. Anything else unknown may be a weight."""
    is_unknown = node.op in UNKNOWNS and not isinstance(node.syntax, ast.arg)
    is_stored = is_unknown and not node.inputs and bool(node.label)
    return _is_trained(node, facts) or (is_stored and facts.traits(node).has_gradient)


def _cut_off_model(gradient: Node, facts: Analysis) -> Iterator[Cut]:
    """For `gradient(loss, model.trainable_variables)`, where the loss trains some other model."""
    models, whole = gradient.inputs[1].inputs[-1:], _whole_ways(gradient.inputs[0], facts)
    if whole is None or not models or models[0] in whole:
        return
    for cut in (each for each in whole if _cuts(each, facts)):
        for each in search(cut, _sources).nodes:
            if each.op is Op.CALL and each.inputs[-1:] == models:
                yield Cut(cut, each)
                return


def omissions(root: Node, facts: Analysis) -> Iterator[Omission]:
    """Yield each sum of the loss and one more term, where only the loss is differentiated."""
    for part in summands(root.inputs[0], facts):
        for total in facts.users(part) if is_loss(part, facts) or part.op is Op.ADD else ():
            added = total.inputs[total.inputs[0] is part] if total.op is Op.ADD else part
            weighted = _weighted(added, facts)
            term = patterns.unwrap(weighted or added)
            if is_loss(term, facts) and not _may_be_differentiated(term, facts):
                yield Omission(total, term, weighted is not None)


def is_loss(node: Node, facts: Analysis) -> bool:
    """Whether a value is one number with a gradient, or is called a loss."""
    source = next(
        (
            it
            for it in nearby(node, lambda at: filter(None, [_weighted(at, facts)]))
            if not _weighted(it, facts)
        ),
        node,
    )
    source = patterns.unwrap(source, COPIES | {Op.NEG})
    is_scalar = source.op in REDUCTIONS and not source.options.axis
    is_named = source.op is Op.CALL and facts.guess(source, Role.LOSS) is not None
    return (is_scalar or is_named) and facts.traits(node).has_gradient


def _may_be_differentiated(node: Node, facts: Analysis) -> bool:
    flow = facts.flow
    later = search(node, lambda at: facts.users(at) if flow.passes_gradient(at) else ())
    return not later.is_complete or any(
        flow.root(each)
        or (flow.passes_gradient(each) and flow.escapes(each) and each not in facts.graph.unused)
        for each in later.nodes
    )


def dropped_beside(loss: Node, facts: Analysis) -> Iterator[Node]:
    """Yield the unread variables that were meant for a loss: a weighted form, or a sum with it."""
    frame = loss.frame
    is_result = facts.flow.root(loss) or facts.graph.returned.get(loss) is frame
    if frame.function is None or not is_result or not is_loss(loss, facts):
        return
    for part in nearby(loss, lambda at: at.inputs[:1] if at.op in REDUCTIONS | VIEWS else ()):
        for user in (it for it in facts.users(part) if it.op in (Op.MUL, Op.ADD)):
            is_own = user.frame is frame and user.branch is loss.branch and part.name
            is_dead = not facts.users(user) and not facts.flow.escapes(user)
            if is_own and is_dead and user.name and not _is_read(user.name, frame.function.syntax):
                yield user


def _is_read(name: str, function: ast.AST) -> bool:
    """The graph has no use for what is only printed."""
    names = (each for each in ast.walk(function) if isinstance(each, ast.Name))
    return name.startswith("_") or any(
        each.id in (name, "locals") and isinstance(each.ctx, ast.Load) for each in names
    )
