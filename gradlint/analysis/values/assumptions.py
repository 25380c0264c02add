"""What follows, for other values, from a condition being true or false."""

from __future__ import annotations

from functools import cached_property
from typing import Protocol

from gradlint.analysis.domains import Bounds
from gradlint.analysis.patterns import AVERAGES, number, squared, unwrap
from gradlint.analysis.search import search
from gradlint.analysis.traits import TraitAnalysis
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import (
    COMPARISONS,
    COPIES,
    OPPOSITES,
    REDUCTIONS,
    UNKNOWNS,
    Op,
    intervals,
    of_sort,
)
from gradlint.ops.formats import TINY, round_to
from gradlint.ops.intervals import ANY, INF, NON_ZERO, Range, above, exactly
from gradlint.ops.record import Sort
from gradlint.reasons import Why

_DEPTH = 8
"""How many operations back a condition is traced. Of earlier values it says nothing."""
_ONE_FOR_ALL = REDUCTIONS | {Op.ANY, Op.ALL, Op.SIZE}

ACROSS_ELEMENTS = _ONE_FOR_ALL | of_sort(Sort.ALONG_AXIS)
"""Operations in which each element of the result depends on many of the operand."""


class KnownBounds(Protocol):
    def of(self, node: Node) -> Bounds: ...


class Assumptions:
    """Ranges that one condition confines some values to. The values are known by their keys."""

    def __init__(self, traits: TraitAnalysis, bounds: KnownBounds, condition: Node) -> None:
        self._traits = traits
        self._bounds = bounds
        self._condition = condition
        self.reason = Why.CONDITION.at(condition)
        self.ranges: dict[int, Range] = {}
        self.nonzero_somewhere: set[int] = set()
        self.guarded: set[int] = set()
        """Those above a threshold that is not known."""
        self._is_weakened = False

    def assume(self, holds: bool) -> Assumptions:
        self._assume(self._condition, holds)
        return self

    @property
    def across_elements(self) -> Assumptions:
        """What is left inside a reduction, as a mask may be otherwise for the next element."""
        return self._weakened or self

    @cached_property
    def _weakened(self) -> Assumptions | None:
        if self._is_weakened:
            return None
        uniform = self._uniform_parts(self._condition)
        if self._key(self._condition) in uniform:
            return None
        left = Assumptions(self._traits, self._bounds, self._condition)
        left._is_weakened = True
        left.ranges = {key: each for key, each in self.ranges.items() if key in uniform}
        left.nonzero_somewhere = self.nonzero_somewhere | self._nonzero()
        left.guarded = self.guarded
        return left

    def _uniform_parts(self, condition: Node) -> set[int]:
        """Return the parts of a condition that have one value for all elements."""
        uniform: set[int] = set()
        # Operands come first. What the search does not reach counts as varying.
        for part in sorted(search(condition, _at_same_element).nodes, key=self._key):
            operands = [self._key(each) for each in _at_same_element(part)]
            if (
                part.op in _ONE_FOR_ALL
                or self._traits.of(part).kind is Kind.NUMBER
                or (operands and uniform.issuperset(operands))
            ):
                uniform.add(self._key(part))
        return uniform

    def _nonzero(self) -> set[int]:
        return {key for key, confined in self.ranges.items() if confined.excludes_zero}

    def _key(self, node: Node) -> int:
        return self._traits.of(node).key

    def _assume(self, condition: Node, holds: bool, depth: int = _DEPTH) -> None:
        op, inputs = condition.op, condition.inputs
        traits = self._traits.of(condition)
        true = exactly(1.0) if traits.dtype == "bool" else NON_ZERO
        self._confine(condition, true if holds else exactly(0.0), 0 if traits.is_mask else depth)
        if not depth:
            return
        if op in COMPARISONS:
            self._compare(op if holds else OPPOSITES[op], inputs[0], inputs[1], depth - 1)
        elif op is Op.NOT:
            self._assume(inputs[0], not holds, depth - 1)
        elif op is Op.SUB and traits.is_mask:
            self._assume(inputs[1], not holds, depth - 1)
        elif op in COPIES or op in ((Op.AND, Op.MUL, Op.ALL) if holds else (Op.OR, Op.ANY)):
            for each in inputs:
                self._assume(each, holds, depth - 1)
        elif op is (Op.ANY if holds else Op.ALL):
            self._some(inputs[0], holds)
        elif op is Op.CONTAINS and holds:  # `if c in y`, before `(y == c).sum()`
            self.nonzero_somewhere.add(
                self._traits.key_for((Op.EQ, *sorted(map(self._key, inputs))))
            )
        elif op in (Op.IS_CLOSE, Op.CONTAINS) and not holds:
            self._compare(Op.NE, inputs[0], inputs[1], depth - 1)

    def _some(self, condition: Node, holds: bool) -> None:
        """Assume that a condition is true, or false, for at least one element."""
        if holds:
            self._assume_nonzero_element(condition)
        else:  # after `if gaps.all(): return`, neither `~gaps` nor `1 - gaps` is empty
            key, one = self._key(condition), self._traits.key_for((Op.CONSTANT, 1))
            self.nonzero_somewhere |= {
                self._traits.key_for(each) for each in ((Op.NOT, key), (Op.SUB, one, key))
            }
        condition = unwrap(condition, COPIES)
        if condition.op in COMPARISONS or condition.op is Op.IS_CLOSE:
            element = Assumptions(self._traits, self._bounds, condition).assume(holds)
            self.nonzero_somewhere |= element._nonzero()

    def _compare(self, op: Op, left: Node, right: Node, depth: int) -> None:
        if op in (Op.LT, Op.LE):
            op, left, right = (Op.GT if op is Op.LT else Op.GE), right, left
        upper, lower = self._beside(left, right), self._beside(right, left)
        if op is Op.EQ:
            difference, for_left, for_right = exactly(0.0), lower, upper
        elif op is Op.NE:
            difference, for_left, for_right = (
                NON_ZERO,
                _without(upper, lower),
                _without(lower, upper),
            )
        elif op is Op.GT:
            difference = Range(TINY, INF)
            for_left, for_right = Range(above(lower.low), INF), Range(-INF, -above(-upper.high))
        else:
            difference = Range(0.0, INF)
            for_left, for_right = Range(lower.low, INF), Range(-INF, upper.high)
        self._narrow(self._traits.difference(left, right), difference)
        self._narrow(self._traits.difference(right, left), intervals.negate(difference))
        self._confine(left, for_left, depth)
        self._confine(right, for_right, depth)
        is_open = lower.point is None and lower.low <= 0
        if op in (Op.GT, Op.GE) and is_open and left.op is not Op.CONSTANT:
            self._guard(left)
        if op is Op.NE:
            for mask, other in ((left, right), (right, left)):
                if self._traits.of(mask).is_mask and number(other) in (0, 1):
                    self._assume(mask, number(other) == 0, depth)

    def _beside(self, node: Node, other: Node) -> Range:
        """Return the range of an operand. A number takes the precision of a tensor beside it."""
        bounds, traits = self._bounds.of(node), self._traits.of(other)
        if bounds.written is None or traits.kind <= Kind.ARRAY or traits.dtype == "int":
            return bounds.range
        return exactly(round_to(bounds.written, traits.dtype))

    def _guard(self, node: Node) -> None:
        self.guarded.add(self._key(node))
        inner = squared(node, self._traits)
        if inner or node.op in COPIES or node.op in (Op.ABS, Op.SQRT, Op.NORM, Op.SUM):
            self._guard(inner or node.inputs[0])

    def _narrow(self, key: int, to: Range) -> None:
        self.ranges[key] = self.ranges.get(key, ANY).intersect(to)

    def _assume_nonzero_element(self, node: Node) -> None:
        self.nonzero_somewhere.add(self._key(node))
        inner = squared(node, self._traits)
        if inner or node.op in COPIES or node.op is Op.ABS:
            self._assume_nonzero_element(inner or node.inputs[0])

    def _confine(self, node: Node, to: Range, depth: int = _DEPTH) -> None:
        """Assume that a value lies in a range, and so its operands in theirs."""
        if to == ANY or node.op is Op.CONSTANT:
            return
        self._narrow(self._key(node), to)
        if not depth or not node.inputs:
            return
        op, first = node.op, node.inputs[0]
        traits = self._traits.of(node)
        if traits.is_mask and (to.point == 0 or to.excludes_zero) and op not in COPIES:
            self._assume(node, to.excludes_zero, depth - 1)
        elif op in (Op.SUM, Op.MEAN, Op.NORM, Op.MAX) and to.excludes_zero:
            self._assume_nonzero_element(first)
            self.guarded.add(self._traits.key_for((Op.SUM, self._key(unwrap(first, COPIES)))))
        elif op is Op.HYPOT and to.excludes_zero:
            self.guarded.update(map(self._key, node.inputs))
        elif op in COPIES and traits.dtype in ("int", "bool") and not traits.is_mask:
            self._confine(first, NON_ZERO if to.excludes_zero else ANY, depth - 1)
        for operand, allowed in self._operand_ranges(node, to):
            self._confine(operand, allowed, depth - 1)

    def _operand_ranges(self, node: Node, to: Range) -> list[tuple[Node, Range]]:
        op, first = node.op, node.inputs[0]
        if op in COPIES:
            same = op is Op.RESHAPE or self._traits.of(node).key == self._traits.of(first).key
            return [(first, to)] if same else []
        if op is Op.NEG:
            return [(first, intervals.negate(to))]
        is_square = squared(node, self._traits) and (
            op is not Op.POW or number(node.inputs[1]) == 2
        )
        if is_square or op is Op.ABS:
            size = intervals.power(to, 0.5) if is_square else to
            return [(first, Range(-size.high, size.high, max(size.least_magnitude, 0.0)))]
        if op is Op.SQRT:
            return [(first, intervals.power(to, 2) if to.low > 0 else ANY)]
        if op is Op.MIN or op is Op.MAX:
            return [(first, Range(to.low, INF) if op is Op.MIN else Range(-INF, to.high))]
        if op in AVERAGES and self._traits.of(first).is_mask:  # `(n == 0).sum()` as a test
            counts_none = to.high < 1 if op is Op.SUM else to.high <= 0
            return [(first, exactly(0.0))] if counts_none else []
        if op not in (Op.ADD, Op.SUB, Op.MUL, Op.DIV):
            return []
        second = node.inputs[1]
        left, right = self._beside(first, second), self._beside(second, first)
        traits = self._traits.of(node)
        if op in (Op.ADD, Op.SUB) and traits.kind > Kind.ARRAY and traits.dtype != "int":
            to = to.unrounded(traits.dtype)  # `x + 1 == 1` for any small `x`
        if op is Op.ADD:
            return [
                (first, intervals.add(to, intervals.negate(right))),
                (second, intervals.add(to, intervals.negate(left))),
            ]
        if op is Op.SUB:
            return [
                (first, intervals.add(to, right)),
                (second, intervals.add(left, intervals.negate(to))),
            ]
        if op is Op.DIV:
            return [(first, intervals.multiply(to, right))] if right.excludes_zero else []
        nonzero = NON_ZERO if to.excludes_zero else ANY
        return [
            (
                operand,
                intervals.multiply(to, intervals.reciprocal(other))
                if other.excludes_zero
                else nonzero,
            )
            for operand, other in ((first, right), (second, left))
        ]


def _at_same_element(node: Node) -> tuple[Node, ...]:
    return () if node.op in _ONE_FOR_ALL or node.op in UNKNOWNS else node.inputs


def _without(values: Range, excluded: Range) -> Range:
    """Return what is left of a range without one point, as far as a range can say."""
    point = excluded.point
    if point == 0:
        return NON_ZERO
    if point == values.low:
        return Range(above(values.low), INF)
    return Range(-INF, -above(-values.high)) if point == values.high else ANY
