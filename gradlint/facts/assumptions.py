"""What follows, for other values, from a condition being true or false."""

from __future__ import annotations

from collections.abc import Callable

from gradlint.facts import ranges
from gradlint.facts.evidence import Bounds
from gradlint.facts.ranges import ANY, INF, NON_ZERO, TINY, Range, above, exactly
from gradlint.facts.shapes import number, squared, unwrap
from gradlint.facts.traits import TraitAnalysis
from gradlint.frameworks.ops import COMPARISONS, COPIES, Op
from gradlint.graph.nodes import Node

_OPPOSITE = {Op.LT: Op.GE, Op.LE: Op.GT, Op.GT: Op.LE, Op.GE: Op.LT, Op.EQ: Op.NE, Op.NE: Op.EQ}
_DEPTH = 8


class Assumptions:
    """Ranges that some values, known by their keys, are confined to."""

    def __init__(self, traits: TraitAnalysis, bounds: Callable[[Node], Bounds]) -> None:
        self._traits = traits
        self._bounds = bounds
        self.ranges: dict[int, Range] = {}
        self.occupied: set[int] = set()
        self.guarded: set[int] = set()
        self.lowest_key = INF
        """No node with a lower key is affected."""

    def copy(self) -> Assumptions:
        twin = Assumptions(self._traits, self._bounds)
        twin.ranges, twin.lowest_key = dict(self.ranges), self.lowest_key
        twin.occupied, twin.guarded = set(self.occupied), set(self.guarded)
        return twin

    def _key(self, node: Node) -> int:
        key = self._traits.of(node).key
        self.lowest_key = min(self.lowest_key, key)
        return key

    def difference(self, left: Node, right: Node) -> int:
        """Return the key that `left - right` has or would have."""
        return self._traits.key_for((Op.SUB, self._key(left), self._key(right)))

    def assume(self, condition: Node, holds: bool, depth: int = _DEPTH) -> None:
        op, inputs = condition.op, condition.inputs
        traits = self._traits.of(condition)
        true = exactly(1.0) if traits.dtype == "bool" else NON_ZERO
        self.confine(condition, true if holds else exactly(0.0), 0 if traits.is_mask else depth)
        if not depth:
            return
        if op in COMPARISONS:
            self._compare(op if holds else _OPPOSITE[op], inputs[0], inputs[1], depth - 1)
        elif op is Op.NOT:
            self.assume(inputs[0], not holds, depth - 1)
        elif op is Op.SUB and traits.is_mask:
            self.assume(inputs[1], not holds, depth - 1)
        elif op in COPIES or op in ((Op.AND, Op.MUL, Op.ALL) if holds else (Op.OR, Op.ANY)):
            for each in inputs:
                self.assume(each, holds, depth - 1)
        elif op is (Op.ANY if holds else Op.ALL):
            self._some(inputs[0], holds)
        elif op is Op.IS_CLOSE and not holds:
            self._compare(Op.NE, inputs[0], inputs[1], depth - 1)

    def _some(self, condition: Node, holds: bool) -> None:
        """Assume that a condition is true, or false, for at least one element."""
        if holds:
            self.occupy(condition)
        condition = unwrap(condition, COPIES)
        if condition.op in COMPARISONS:
            element = self.copy()
            element.assume(condition, holds)
            for key, confined in element.ranges.items():
                if confined.excludes_zero:
                    self.occupied.add(key)
            self.lowest_key = element.lowest_key

    def _compare(self, op: Op, left: Node, right: Node, depth: int) -> None:
        if op in (Op.LT, Op.LE):
            op, left, right = (Op.GT if op is Op.LT else Op.GE), right, left
        upper, lower = self._bounds(left).range, self._bounds(right).range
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
        self._narrow(self.difference(left, right), difference)
        self._narrow(self.difference(right, left), ranges.negate(difference))
        self.confine(left, for_left, depth)
        self.confine(right, for_right, depth)
        if op in (Op.GT, Op.GE) and lower.point is None and lower.low <= 0:
            self._guard(left)  # above a threshold that is not known
        if op is Op.NE:
            for mask, other in ((left, right), (right, left)):
                if self._traits.of(mask).is_mask and number(other) in (0, 1):
                    self.assume(mask, number(other) == 0, depth)

    def _guard(self, node: Node) -> None:
        self.guarded.add(self._key(node))
        inner = squared(node, self._traits)
        if inner or node.op in COPIES or node.op in (Op.ABS, Op.SQRT, Op.NORM, Op.SUM):
            self._guard(inner or node.inputs[0])

    def _narrow(self, key: int, to: Range) -> None:
        self.ranges[key] = self.ranges.get(key, ANY).intersect(to)

    def occupy(self, node: Node) -> None:
        self.occupied.add(self._key(node))
        inner = squared(node, self._traits)
        if inner or node.op in COPIES or node.op is Op.ABS:
            self.occupy(inner or node.inputs[0])

    def confine(self, node: Node, to: Range, depth: int = _DEPTH) -> None:
        """Assume that a value lies in a range, and so its operands in theirs."""
        if to == ANY or node.op is Op.CONSTANT:
            return
        self._narrow(self._key(node), to)
        if not depth or not node.inputs:
            return
        op, first = node.op, node.inputs[0]
        traits = self._traits.of(node)
        if traits.is_mask and (to.point == 0 or to.excludes_zero) and op not in COPIES:
            self.assume(node, to.excludes_zero, depth - 1)
        elif op in (Op.SUM, Op.MEAN, Op.NORM, Op.MAX) and to.excludes_zero:
            self.occupy(first)
            self.guarded.add(self._traits.key_for((Op.SUM, self._key(unwrap(first, COPIES)))))
        elif op in COPIES and traits.dtype in ("int", "bool") and not traits.is_mask:
            self.confine(first, NON_ZERO if to.excludes_zero else ANY, depth - 1)
        for operand, allowed in self._operand_ranges(node, to):
            self.confine(operand, allowed, depth - 1)

    def _operand_ranges(self, node: Node, to: Range) -> list[tuple[Node, Range]]:
        op, first = node.op, node.inputs[0]
        if op in COPIES:
            same = op is Op.RESHAPE or self._traits.of(node).key == self._traits.of(first).key
            return [(first, to)] if same else []
        if op is Op.NEG:
            return [(first, ranges.negate(to))]
        is_square = squared(node, self._traits) and (
            op is not Op.POW or number(node.inputs[1]) == 2
        )
        if is_square or op is Op.ABS:
            size = ranges.power(to, 0.5) if is_square else to
            return [(first, Range(-size.high, size.high, max(size.least_magnitude, 0.0)))]
        if op is Op.SQRT:
            return [(first, ranges.power(to, 2) if to.low > 0 else ANY)]
        if op is Op.MIN or op is Op.MAX:
            return [(first, Range(to.low, INF) if op is Op.MIN else Range(-INF, to.high))]
        if op not in (Op.ADD, Op.SUB, Op.MUL, Op.DIV):
            return []
        second = node.inputs[1]
        left, right = self._bounds(first).range, self._bounds(second).range
        if op is Op.ADD:
            return [
                (first, ranges.add(to, ranges.negate(right))),
                (second, ranges.add(to, ranges.negate(left))),
            ]
        if op is Op.SUB:
            return [(first, ranges.add(to, right)), (second, ranges.add(left, ranges.negate(to)))]
        if op is Op.DIV:
            return [(first, ranges.multiply(to, right))] if right.excludes_zero else []
        nonzero = NON_ZERO if to.excludes_zero else ANY
        return [
            (
                operand,
                ranges.multiply(to, ranges.reciprocal(other)) if other.excludes_zero else nonzero,
            )
            for operand, other in ((first, right), (second, left))
        ]


def _without(values: Range, excluded: Range) -> Range:
    """Return what is left of a range without one point, as far as a range can say."""
    point = excluded.point
    if point == 0:
        return NON_ZERO
    if point == values.low:
        return Range(above(values.low), INF)
    return Range(-INF, -above(-values.high)) if point == values.high else ANY
