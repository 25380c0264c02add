"""An operation judged safe has a finite gradient, overflow aside."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from differential_outcomes import Excuse, Outcome, Property
from op_sets import ops
from property_ranges import RangeCheck
from sample_inputs import describe
from traced_program import NO_ROWS, Seen, Trace, not_finite

from gradlint import Facts, Family
from gradlint.ir.nodes import Node
from gradlint.ops import Op

_LOG_OF_LARGEST = 88.0
_STEEP_AT_ONE = ops("asin acos atanh acosh log1p")


def _can_break(node: Node, facts: Facts) -> bool:
    return facts.breakage(node, framework=node.frame.module.framework) is not None


def is_judged_safe(node: Node, facts: Facts) -> bool:
    """Whether the table or a range says so. A guard that only silences a rule does not count."""
    singularity = facts.singularity(node)
    if singularity is None:
        return True
    if not _can_break(node, facts) and singularity.family is not Family.EXPONENTIAL:
        return True
    # Values that are far from 0 can still be all the same.
    values = facts.operand(node, singularity.position).range
    return node.op is not Op.STD and singularity.is_excluded_by(values)


def at_singular_point(node: Node, trace: Trace) -> np.ndarray | None:
    """Return the elements at which an operation is singular on paper; None if that is not seen."""
    singularity = trace.facts.singularity(node)
    if singularity is None:
        return NO_ROWS[:, None]
    if singularity.family is Family.NORM:
        seen = trace.of(node)
        return seen.value == 0 if seen else None
    operand = trace.operand(node, singularity.position)
    if operand is None:
        return None
    low, high = singularity.domain[:2]
    singular = np.isin(operand, singularity.points) | (operand < low) | (operand > high)
    if node.op is Op.ATAN2 and (first := trace.operand(node, 0)) is not None:
        singular = singular & (first == 0)
    return singular


def overflows(seen: Seen, trace: Trace) -> np.ndarray:
    """Return the rows that are off every singular point, with sizes that float32 cannot hold.

    No derivative here has more than the cube of an operand in it, times the result.
    """

    def orders(array: np.ndarray | None, way: float | None = None) -> np.ndarray:
        if array is None:
            return np.zeros(len(NO_ROWS))
        logs = np.log(np.abs(np.where(array == 0, 1, array)))
        return (np.abs(logs) if way is None else np.maximum(logs, 0)).max(axis=1)

    size = orders(seen.tap.gradient, 1) + orders(np.nan_to_num(seen.value, nan=1), 1)
    size = size + 3 * sum(orders(each.value) for each in seen.operands)
    if seen.nodes[-1].op in _STEEP_AT_ONE:
        size = size + orders(1 - np.abs(seen.operands[0].value))
    rows = size > _LOG_OF_LARGEST
    for node in seen.nodes:
        singularity = trace.facts.singularity(node)
        if (
            singularity
            and singularity.family is not Family.EXPONENTIAL
            and _can_break(node, trace.facts)
        ):
            singular = at_singular_point(node, trace)
            rows = rows if singular is None else rows & ~singular.any(axis=1)
    return rows


def _logs_a_negative(seen: Seen, trace: Trace) -> np.ndarray:
    is_log = any(
        (singularity := trace.facts.singularity(node)) and singularity.family is Family.LOG
        for node in seen.nodes
    )
    negative = (seen.operands[-1].value < 0).any(axis=1)
    return negative & not_finite(seen.value) if is_log else NO_ROWS


def check_safety(trace: Trace, ranges: RangeCheck) -> Iterator[Outcome]:
    for seen in trace.operations():
        if seen.tap.gradient is not None and all(
            is_judged_safe(node, trace.facts) for node in seen.nodes
        ):
            yield _check(seen, trace, ranges)


def _check(seen: Seen, trace: Trace, ranges: RangeCheck) -> Outcome:
    left = seen.starts_nan
    if not left.any():
        return Outcome(Property.SAFETY)
    for excuse, applies in (
        (Excuse.OVERFLOW, overflows(seen, trace)),
        (Excuse.NEGATIVE_LOG, _logs_a_negative(seen, trace)),
        (Excuse.DOWNSTREAM, ranges.after_stray(seen.nodes[-1])),
    ):
        left = left & ~applies
        if not left.any():
            return Outcome(Property.SAFETY, excuse)
    return Outcome(Property.SAFETY, fault=f"`{seen.text}` is broken at {describe(left)}")
