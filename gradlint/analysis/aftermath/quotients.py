"""Tells a direction, a z-score or a mean, customarily 0 at 0 / 0, from other quotients."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import inf
from typing import TYPE_CHECKING

from gradlint.analysis import patterns
from gradlint.analysis.search import reachable
from gradlint.ir.nodes import Node
from gradlint.ops import COPIES, SELECTIONS, VIEWS, Op

if TYPE_CHECKING:
    from gradlint.analysis import Analysis

_DEEPEST = 12
_MOST_WAYS = 8
_AT_ONCE = 1e-9
_SAME_DEGREE = COPIES | {Op.ABS, Op.NEG, Op.SUM, Op.MEAN, Op.MAX, Op.NORM, Op.PAD}
Way = Mapping[tuple[int, bool], float]
"""Values that are all 0, or with True all constant, and how fast the divisor vanishes with each."""


def is_bounded_quotient(pole: Node, facts: Analysis) -> bool:
    """Whether all that is divided vanishes with the divisor, and at least as fast."""
    divisor = pole.inputs[pole.op is Op.DIV]
    exponent = {Op.RSQRT: 0.5, Op.POW: -(patterns.number(pole.inputs[-1]) or 0)}.get(pole.op, 1)
    ways = _ways(divisor, exponent, facts, _DEEPEST)
    numerators = list(_numerators(pole, facts))
    return bool(ways and numerators) and all(
        each is not None and _degree(each, way, facts, _DEEPEST) >= 1 - 1e-9
        for each in numerators
        for way in ways
    )


def _numerators(pole: Node, facts: Analysis) -> Iterator[Node | None]:
    """Yield what is divided, as `x` is in `x * rsqrt(s)` too. None stands for any other use."""
    if pole.op is Op.DIV and not facts.traits(pole.inputs[0]).is_constant:
        yield pole.inputs[0]
        return
    for view in reachable(pole, lambda at: (it for it in facts.users(at) if it.op in VIEWS)):
        yield from [None] if facts.flow.escapes(view) else ()
        for user in facts.users(view):
            if user.op not in VIEWS:
                yield user.inputs[user.inputs[0] is view] if user.op is Op.MUL else None


def _ways(node: Node, degree: float, facts: Analysis, depth: int) -> list[Way]:
    """Return the ways in which a divisor can be 0."""
    op, key = node.op, facts.traits(node).key
    if op in (Op.NE, Op.GT) and patterns.number(node.inputs[1]) == 0:  # a count of weights
        counted = node.inputs[0]
        is_weight = any(user.op is Op.MUL for user in facts.users(counted))
        if op is Op.NE or is_weight or _cannot_cancel(counted, facts):
            # A count falls from 1 to 0, so whatever vanishes with it does so fast enough.
            own = {(key, False): degree, (facts.traits(counted).key, False): _AT_ONCE}
            is_mask = facts.traits(counted).is_mask
            return [
                {**it, **own} for it in (_ways(counted, degree, facts, depth) if is_mask else [{}])
            ]
    if not depth or not node.inputs or facts.traits(node).is_mask:
        return [{(key, False): degree}]
    first = node.inputs[0]
    if op in (Op.VAR, Op.STD):
        return [{(facts.traits(first).key, True): degree * (2 if op is Op.VAR else 1)}]
    if power := _power(node, facts):
        return _ways(first, degree * power, facts, depth - 1)
    if op in _SAME_DEGREE and (op not in (Op.SUM, Op.MEAN, Op.MAX) or _cannot_cancel(first, facts)):
        return _ways(first, degree, facts, depth - 1)
    if tested := patterns.tested_for_zero(node):
        return _ways(tested, degree * (_power(node.inputs[1], facts) or 1), facts, depth - 1)
    varying = [it for it in node.inputs if not facts.bounds(it).range.excludes_zero]
    if op is Op.MUL or (op is Op.DIV and varying == [first]):
        return [way for each in varying for way in _ways(each, degree, facts, depth - 1)]
    if op is Op.HYPOT or (op is Op.ADD and all(_cannot_cancel(it, facts) for it in node.inputs)):
        left, right = (_ways(each, degree, facts, depth - 1) for each in node.inputs)
        both: list[Way] = [{**a, **b} for a in left for b in right]
        return both if len(both) <= _MOST_WAYS else [{}]
    # A sum of weights: where it is 0, each of them is taken to be.
    return [{(facts.traits(first).key if op is Op.SUM else key, False): degree}]


def _power(node: Node, facts: Analysis) -> float | None:
    if node.op is Op.POW:
        exponent = patterns.number(node.inputs[1])
        return exponent if exponent and exponent > 0 else None
    is_square = patterns.squared(node, facts.trait_analysis) or patterns.is_self_product(
        node, facts.trait_analysis
    )
    return 2 if is_square else 0.5 if node.op is Op.SQRT else None


def _cannot_cancel(node: Node, facts: Analysis) -> bool:
    return facts.bounds(node).range.low >= 0 or facts.traits(node).is_mask


def _degree(node: Node, way: Way, facts: Analysis, depth: int) -> float:
    """Return how fast a value vanishes, as a multiple of how fast the divisor does."""
    op, key = node.op, facts.traits(node).key
    if (key, False) in way:  # a mask is 0 or 1, so it has no speed
        return inf if facts.traits(node).is_mask else 1 / way[key, False]
    if not depth or not node.inputs:
        return inf if patterns.number(node) == 0 else 0
    first = node.inputs[0]
    if op is Op.SUB and (centred := way.get((facts.traits(first).key, True))):
        centre = patterns.unwrap(node.inputs[1], COPIES)
        return 1 / centred if centre.op is Op.MEAN and facts.same(centre.inputs[0], first) else 0

    def of(*parts: Node) -> Iterator[float]:
        return (_degree(each, way, facts, depth - 1) for each in parts)

    if power := _power(node, facts):
        return power * next(of(first))
    if op in _SAME_DEGREE or op in (Op.DIV, Op.FILLED):
        return next(of(first))
    if op in (Op.MUL, Op.MATMUL, Op.INDEX, Op.AND):
        return sum(of(*node.inputs))
    if op in SELECTIONS:
        is_negated = first.op is Op.NOT
        test, sides = first.inputs[0] if is_negated else first, node.inputs[1:]
        return min(of(*(sides[not is_negated :][:1] if any(of(test)) else sides)))
    return min(of(*node.inputs)) if op in (Op.ADD, Op.SUB, Op.JOIN, Op.MERGE) else 0


def only_divides(node: Node, facts: Analysis) -> bool:
    """Whether a value is used as a divisor and as nothing else, so that 1 may stand for 0."""
    users = facts.users(node)
    return (
        bool(users)
        and node not in facts.graph.returned
        and not facts.flow.escapes(node)
        and all(
            only_divides(user, facts)
            if user.op is Op.RESHAPE
            else user.op is Op.DIV and user.inputs[0] is not node
            for user in users
        )
    )


def divisions_by(node: Node, facts: Analysis) -> list[Node]:
    views = reachable(node, lambda at: (it for it in facts.users(at) if it.op is Op.RESHAPE))
    return [user for view in views for user in facts.users(view) if user.op is Op.DIV]


def is_also_an_angle(divisor: Node, facts: Analysis) -> bool:
    """Whether a length scales something again, as in `sin(t) * (w / t)`, whose slope is not 0."""
    length = patterns.unwrap(divisor)
    twins = [each for each in facts.equals(length) if each.op is length.op]
    views = (it for each in twins for it in reachable(each, lambda at: _views(at, facts)))
    return any(
        facts.flow.is_live(user) and facts.flow.passes_gradient(user)
        for view in views
        for user in facts.users(view)
        if not _passes_on(user, view) and not _divides(user, view)
    )


def _divides(user: Node, value: Node) -> bool:
    if user.op is Op.POW:
        return (patterns.number(user.inputs[1]) or 0) < 0
    return user.op in (Op.RSQRT, Op.RECIPROCAL) or (
        user.op is Op.DIV and user.inputs[0] is not value
    )


def _views(node: Node, facts: Analysis) -> Iterator[Node]:
    return (user for user in facts.users(node) if _passes_on(user, node))


def _passes_on(user: Node, value: Node) -> bool:
    """A view does, and so does a twin line's guard: `where(n != 0, n, 1)` or `n + (n == 0)`."""
    tests = map(patterns.unwrap, user.inputs) if user.op in (Op.WHERE, Op.ADD) else ()
    return user.op in VIEWS or any(
        it.op in (Op.EQ, Op.NE) and it.inputs[0] is value and patterns.number(it.inputs[1]) == 0
        for it in tests
    )
