"""Every value lies in the range computed for it, also where a mask's condition is assumed."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from differential_outcomes import Excuse, Outcome, Property
from op_sets import ops
from sample_inputs import describe
from traced_program import NO_ROWS, Seen, Trace, not_finite

from gradlint.analysis.search import reachable
from gradlint.ir.nodes import Node
from gradlint.ops import SELECTIONS, Op
from gradlint.ops.intervals import Range

_SLACK = 4e-6
_EXPONENTIALS = ops("exp softplus log_sigmoid sigmoid")
_PRODUCTS = ops("mul div pow square prod norm hypot reciprocal rsqrt divide_no_nan")
_LINEAR_AT_ZERO = ops("asin asinh atan atanh sin sinh tanh expm1 log1p")
_LOG_OF_SMALLEST = -87.0


def _outside(values: np.ndarray, range_: Range, slack: float = 0.0) -> np.ndarray:
    """Compare in double precision, where "just above zero" is not zero. NaN lies in no range."""
    low, high = (
        end * (1 + slack * way * np.sign(end)) for end, way in zip(range_, (-1, 1), strict=False)
    )
    values = values.astype(np.float64)
    return (values < low) | (values > high) | (np.abs(values) < range_.gap * (1 - slack))


def underflows(seen: Seen) -> np.ndarray:
    """Return the elements that are 0 although the exact result is only very small."""
    node = seen.nodes[-1]
    operands = [each.value.astype(np.float64) for each in seen.operands]
    has_constant_base = node.op is Op.POW and node.inputs[0].op is Op.CONSTANT
    if has_constant_base or any(each.op in _EXPONENTIALS for each in seen.nodes):
        return (seen.value == 0) & (sum(map(np.abs, operands)) > -_LOG_OF_SMALLEST)
    if node.op in _LINEAR_AT_ZERO:  # their formulas halve or square the operand on the way
        return (seen.value == 0) & (operands[0] != 0) & (np.abs(operands[0]) < 1e-36)
    if node.op not in _PRODUCTS:
        return np.zeros(seen.value.shape, bool)
    exponent = np.abs(operands[-1]) if node.op is Op.POW and len(operands) > 1 else 3
    orders = sum(np.abs(np.log(np.abs(each))) for each in operands) * exponent
    tiny = np.isfinite(orders) & (orders > -_LOG_OF_SMALLEST)
    return (seen.value == 0) & tiny.any(axis=1, keepdims=True)


class RangeCheck:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._strays: dict[Node, np.ndarray] = {}
        self._rounded: dict[Node, np.ndarray] = {}
        self._own = [self._check(seen) for seen in trace.operations()]

    def after_stray(self, node: Node, *, or_rounding: bool = False) -> np.ndarray:
        """Return the rows in which some value before a node is not finite, or underflowed."""
        rows = NO_ROWS
        for earlier in reachable(node, lambda each: each.inputs)[1:]:
            rows = rows | self._strays.get(earlier, NO_ROWS)
            rows = rows | self._rounded.get(earlier, NO_ROWS) if or_rounding else rows
        return rows

    def _check(self, seen: Seen) -> Outcome:
        node = seen.nodes[-1]
        range_ = self._trace.facts.bounds(node).range
        self._strays[node] = not_finite(seen.value) | underflows(seen).any(axis=1)
        self._rounded[node] = _outside(seen.value, range_).any(axis=1)
        return self._judge(seen, range_, np.True_, NO_ROWS, "")

    def _judge(
        self, seen: Seen, range_: Range, where: np.ndarray, spoiled: np.ndarray, when: str
    ) -> Outcome:
        left = _outside(seen.value, range_) & where
        if not left.any():
            return Outcome(Property.RANGES)
        earlier = spoiled | self.after_stray(seen.nodes[-1], or_rounding=True)
        for excuse, applies in (
            (Excuse.DOWNSTREAM, earlier[:, None]),
            (Excuse.ROUNDING, ~_outside(seen.value, range_, _SLACK)),
            (Excuse.UNDERFLOW, underflows(seen)),
            (Excuse.OVERFLOW, np.isinf(seen.value) & (max(-range_.low, range_.high) > 1e38)),
        ):
            left = left & ~applies
            if not left.any():
                return Outcome(Property.RANGES, excuse)
        value = np.broadcast_to(seen.value, left.shape)[left][0]
        fault = (
            f"`{seen.text}` is {value!s}{when}, outside {range_}, at {describe(left.any(axis=1))}"
        )
        return Outcome(Property.RANGES, fault=fault)

    @cached_property
    def _assumed(self) -> list[Outcome]:
        return [
            outcome
            for seen in self._trace.operations()
            if seen.nodes[-1].op in SELECTIONS
            for holds in (True, False)
            for outcome in self._check_under(seen.nodes[-1], holds)
        ]

    def _check_under(self, mask: Node, holds: bool) -> Iterator[Outcome]:
        """Check what the rules about masks rely on: the ranges of the elements on either side."""
        trace, condition = self._trace, mask.inputs[0]
        truth = trace.operand(mask, 0)
        if truth is None:
            return
        spoiled = self.after_stray(condition, or_rounding=True)
        earlier = set(reachable(mask, lambda each: each.inputs)) - {mask}
        for node in trace.facts.graph.nodes:
            if node in earlier and (seen := trace.of(node)):
                range_ = trace.facts.bounds_analysis.under(node, [(condition, holds)]).range
                if range_ != trace.facts.bounds(node).range:
                    when = f" where the mask on line {mask.syntax.lineno} is {holds}"
                    yield self._judge(seen, range_, truth == holds, spoiled, when)
                    spoiled = spoiled | (_outside(seen.value, range_) & (truth == holds)).any(
                        axis=1
                    )

    def outcomes(self) -> list[Outcome]:
        return [*self._own, *self._assumed]
