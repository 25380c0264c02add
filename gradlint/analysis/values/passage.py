"""Whether a gradient passes back through each operation, given that for its operands."""

from __future__ import annotations

from gradlint.analysis.domains.passage import Passage
from gradlint.analysis.evidence.rounding import offset
from gradlint.analysis.step import Step
from gradlint.analysis.traits import data_inputs
from gradlint.ir.nodes import literal
from gradlint.ops import Op
from gradlint.ops.intervals import INF
from gradlint.ops.record import Zeros
from gradlint.reasons import Reason, Why


def passage_of(step: Step) -> Passage:
    flows = any(
        each.passage.flows and step.analysis.of(source).has_gradient
        for source, each in zip(data_inputs(step.node), step.inputs, strict=False)
    )
    if _stops_at_zero(step):
        return Passage(flows, Why.FLAT.at(step.node))
    is_stopped_earlier = any(each.passage.stop for each in step.inputs)
    return Passage(flows, _inherited_stop(step) if is_stopped_earlier else None)


def _stops_at_zero(step: Step) -> bool:
    node, op = step.node, step.node.op
    if step.has_other_derivative:
        return False
    if op is Op.RELU:
        return step.framework is None or step.framework.relu_stops_nan
    if op is Op.STD or op is Op.NORM:
        # At 0, PyTorch overwrites the gradient of `std` and of a general norm. It multiplies that
        # of the usual norms by 0, which leaves an infinite one NaN.
        order = literal(node.options.ord)
        is_general = isinstance(order, int | float) and 1 < order < INF and order != 2
        is_finite = step.framework is not None and op in step.framework.finite
        return is_finite and (op is Op.STD or is_general)
    return node.options.flat_on_bounds


def _inherited_stop(step: Step) -> Reason | None:
    op = step.node.op
    if operand := step.passed_on:
        return operand.passage.stop
    if op in (Op.ADD, Op.SUB) and (index := step.varying) is not None:
        # In `sqrt(1 - relu6(x) / 6)` the operand is 0 only where relu6 passes no gradient.
        is_on_bound = offset(step, index) == 0 or 0 in step.range[:2]
        return step.inputs[index].passage.stop if is_on_bound else None
    if op.record.zeros is not Zeros.GATHERED or not step.range.low == 0 < step.range.high:
        return None
    operands = zip(step.node.inputs, step.inputs, strict=True)
    varying = [each for node, each in operands if each.range.point is None and not node.is_none]
    stops = [each.passage.stop if each.range.low >= 0 else None for each in varying]
    return stops[0] if stops and all(stops) else None
