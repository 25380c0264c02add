"""Finds the mask that decides how many elements a reduction sees."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from gradlint.analysis import patterns
from gradlint.analysis.aftermath.uses import nan_reader
from gradlint.analysis.search import Answer, nearby, search
from gradlint.analysis.values.solver import branches
from gradlint.ir.nodes import Kind, Node, literal
from gradlint.ops import COMPARISONS, COPIES, ELEMENTWISE, REDUCTIONS, SELECTIONS, Op
from gradlint.reasons import Reason, Role, Why

if TYPE_CHECKING:
    from gradlint.analysis import Analysis

_FARTHEST = 30
_KEEP_LENGTH = (ELEMENTWISE - {Op.MERGE}) | COPIES | {Op.SOFTMAX, Op.LOG_SOFTMAX}


def selecting_mask(reduction: Node, facts: Analysis) -> Node | None:
    """Return the mask of `x[mask].mean()`, or of `mean(x, where=mask)`."""
    if reduction.options.pooled or reduction.options.where:
        return reduction.options.where
    if literal(reduction.options.axis) != 0 and reduction.options.axis:
        return None
    for each in search(reduction.inputs[0], _of_same_length, _FARTHEST).nodes:
        if each.op is Op.INDEX and facts.traits(each.inputs[1]).is_mask:
            return each.inputs[1]
    return None


def _of_same_length(node: Node) -> tuple[Node, ...]:
    if node.op in REDUCTIONS:
        return node.inputs if literal(node.options.axis) else ()
    if node.op in SELECTIONS:  # the value of `x[mask] = value` has a length of its own
        return node.inputs[2:]
    picks_class = node.op is Op.INDEX and node.inputs[1].op is Op.INDICES and node.is_part
    return node.inputs if node.op in _KEEP_LENGTH or picks_class else ()


def ignoring_mask(mean: Node) -> Node | None:
    """Return the mask by which the code sets labels to the value that a loss ignores."""
    ignored = patterns.number(mean.options.ignored) if mean.options.ignored else None
    if ignored is None:
        return None
    labels = next(it for it in nearby(mean, lambda at: at.inputs[-1:]) if it.op is Op.INDICES)
    passed = COPIES | {Op.INDICES, Op.INDEX}
    for each in nearby(labels, lambda at: at.inputs[:1] if at.op in passed else ()):
        if each.op in SELECTIONS and ignored in map(patterns.number, each.inputs[1:]):
            return each.inputs[0]
    return None


def emptiness(mask: Node, reduction: Node, facts: Analysis) -> Reason:
    """Return how ordinary it is for a mask to leave a reduction too few elements."""
    traits, zero = facts.traits(mask), facts.bounds(mask).zero
    if traits.is_constant or not (traits.is_mask or zero):
        return Why.FIXED_SELECTION.at(mask)
    if test := size_test(mask, reduction, facts):
        return Why.COUNTED.at(test)
    if reader := nan_reader(reduction, facts):
        return Why.NAN_IS_READ.at(reader)
    if zero and zero.reason.is_doubt:
        return zero.reason
    return _picks_a_class(mask, reduction, facts) or Why.SELDOM_EMPTY.at(mask)


def _picks_a_class(mask: Node, reduction: Node, facts: Analysis) -> Reason | None:
    """Return why a mask picks one kind of sample, of which a batch may have none."""
    source = patterns.unwrap(mask, COPIES)
    reason = Why.EMPTY_CLASS.at(mask)
    if reduction.options.ignored and ignoring_mask(reduction):
        return None if source.op in (Op.EQ, Op.NE) else reason  # those test for padding
    if source.op is Op.AND:  # a part of an empty selection is empty
        parts = (_picks_a_class(each, reduction, facts) for each in source.inputs)
        return next(filter(None, parts), None)
    if source.op in COMPARISONS - {Op.NE}:
        tested = patterns.unwrap(source.inputs[0], COPIES | {Op.INDEX})
        is_data = isinstance(tested.syntax, ast.arg) or facts.guess(tested, Role.DATA)
        if is_data and patterns.number(source.inputs[1]) is not None:
            return reason
        if _is_threshold(source, tested, facts):
            return reason
    is_given = reduction.op is not Op.MEAN and isinstance(source.syntax, ast.arg)
    return reason if is_given and source.dtype == "bool" else None


def _is_threshold(test: Node, tested: Node, facts: Analysis) -> bool:
    """Whether it is like `confidence > 0.95` or `matches > 0`. `depth > 0` tests for validity."""
    limit, is_count = test.inputs[1], facts.traits(tested).dtype == "int" or tested.op is Op.SUM
    is_setting = facts.traits(limit).kind <= Kind.UNKNOWN and limit.op is not Op.CALL
    is_zero = patterns.number(limit) == 0 or facts.bounds(limit).is_epsilon
    is_valid = facts.traits(tested).is_mask or (is_zero and not is_count)
    return test.op is not Op.EQ and is_setting and not is_valid


def size_test(subject: Node, reduction: Node, facts: Analysis) -> Node | None:
    """Return a condition on a value that comes before a reduction, or replaces its result."""
    later = nearby(reduction, facts.users)
    conditions = [link.condition for each in later for link in branches(each.branch)]
    conditions += [link.condition for each in later for it in each.sides for link in branches(it)]
    conditions += [each.inputs[0] for each in later if each.op in SELECTIONS]
    source = patterns.unwrap(subject, COPIES | {Op.NOT})
    for condition in dict.fromkeys(conditions):
        parts = search(condition, lambda at: at.inputs, _FARTHEST)
        if parts.finds(lambda it: facts.same(it, source) or _is_like(it, reduction)) is Answer.YES:
            return condition
    return None


def _is_like(node: Node, reduction: Node) -> bool:
    """Whether a node is the `ones_like` of what is reduced."""
    match node.syntax, reduction.operand_syntax(0):
        case ast.Call(args=[ast.Name(id=like)]), ast.Name(id=reduced):
            return node.op is Op.FILLED and like == reduced
    return False
