"""The bounds of one operation, given those of its inputs. Each domain has a rule of its own."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gradlint.analysis import patterns
from gradlint.analysis.domains import Bounds
from gradlint.analysis.domains.evidence import Evidence
from gradlint.analysis.domains.structure import Structure
from gradlint.analysis.evidence.carriers import evidence_of
from gradlint.analysis.evidence.rounding import lost_in_sum
from gradlint.analysis.evidence.sources import of_mask
from gradlint.analysis.evidence.sums import shifting_maximum
from gradlint.analysis.step import Step
from gradlint.analysis.traits import TraitAnalysis
from gradlint.analysis.values import leaves
from gradlint.analysis.values.joins import as_assumed, in_format
from gradlint.analysis.values.passage import passage_of
from gradlint.analysis.values.structure import structure_of
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import CLAMPS, COMPARISONS, COPIES, Op, intervals
from gradlint.ops.intervals import ANY, INF, UNIT, Range, exactly
from gradlint.reasons import Reason, Why

_KEEP_CONSTANTS = COPIES | {Op.FILLED}


def of_operation(node: Node, inputs: Sequence[Bounds], analysis: TraitAnalysis) -> Bounds:
    traits = analysis.of(node)
    if node.assumption:
        return as_assumed(node, inputs[0])
    if traits.kind is not Kind.NUMBER:
        inputs = [in_format(each, traits.dtype) for each in inputs]
    range_ = _range(node, inputs, analysis)
    is_open = range_.point is None and range_.low <= 0
    if is_open and not traits.has_gradient and (epsilon := leaves.named_epsilon(node, analysis)):
        return epsilon
    premise = None if range_ == ANY else next((x.premise for x in inputs if x.premise), None)
    if traits.kind is Kind.NUMBER or (traits.is_constant and range_.point is not None):
        return _of_number(node, inputs, range_)._replace(premise=premise)
    # An epsilon that is only known by its name is trusted to survive rounding.
    if not any(each.range.point is not None and each.written is None for each in inputs):
        range_ = range_.rounded(traits.dtype)
    return _of_tensor(Step(node, inputs, range_, analysis), premise)


def _of_tensor(step: Step, premise: Reason | None) -> Bounds:
    node, range_, passage = step.node, step.range, passage_of(step)
    if step.traits.dtype == "bool" and node.op in COPIES and step.operand(0).dtype != "bool":
        return Bounds(range_, of_mask(step))
    if node.op is Op.ADD or node.op is Op.SUB:
        index = step.varying
        if index is not None and (lost := lost_in_sum(step, index)):
            x = step.inputs[index]
            cancels = node.op is Op.SUB and range_.low < 0
            evidence = Evidence.of_zero(lost, x.evidence.below_zero or (lost if cancels else None))
            passage = passage._replace(stop=x.passage.stop)
            return Bounds(range_._replace(low=min(range_.low, 0.0)), evidence, passage=passage)
    structure = structure_of(step)
    evidence = evidence_of(step, structure)
    written = step.inputs[0].written if node.op in _KEEP_CONSTANTS else None
    return Bounds(range_, evidence, structure, passage, written, premise)


def _of_number(node: Node, inputs: Sequence[Bounds], range_: Range) -> Bounds:
    if range_.point is None:
        return Bounds(range_)
    if node.op in _KEEP_CONSTANTS:
        return Bounds(range_, written=inputs[0].written)
    if all(each.written is not None for each in inputs):
        return Bounds(range_, written=range_.point)
    if node.op is Op.ADD or node.op is Op.SUB:  # `1 - finfo.eps`
        guard = Why.MARGIN.at(node)
        return Bounds(range_, structure=Structure(guard))
    return Bounds(range_)


def _range(node: Node, inputs: Sequence[Bounds], analysis: TraitAnalysis) -> Range:
    op, options, dtype = node.op, node.options, analysis.of(node).dtype
    operands, sources = [each.range for each in inputs], list(map(analysis.of, node.inputs))
    # Complex numbers have no order, so what is clamped is real on that path.
    if op not in CLAMPS and "complex" in (dtype, *(each.dtype for each in sources)):
        return intervals.NON_NEGATIVE if op in (Op.ABS, Op.NORM) else ANY
    if op is Op.MUL and patterns.squared(node, analysis):
        return intervals.power(operands[0], 2)
    if op is Op.CLIP:
        for index, unbounded in ((1, -INF), (2, INF)):
            operands[index] = exactly(unbounded) if node.inputs[index].is_none else operands[index]
    # A masked reduction may see no element, and the arguments of `nan_to_num` put in anything.
    if (options.where and op in (Op.MAX, Op.MIN, Op.MEAN)) or (
        op is Op.NAN_TO_NUM and node.has_other_arguments
    ):
        return ANY
    result = op.record.interval(*operands)
    if options.base:
        return intervals.multiply(result, exactly(1 / math.log(options.base)))
    if op in COPIES and sources[0].dtype not in (dtype, "bool"):
        if dtype == "bool":
            return _as_range(result.truth)
        if dtype == "int":  # it is truncated toward 0
            return Range(min(result.low, 0.0), max(result.high, 0.0))
    if op is Op.SUB and shifting_maximum(node, inputs[0], analysis):
        return result.intersect(Range(-INF, 0.0))
    return result


def of_truth(
    node: Node, inputs: Sequence[Bounds], difference: Range, analysis: TraitAnalysis
) -> Bounds:
    """Return the bounds of a test. `difference` is what is assumed of a comparison's two sides."""
    op = node.op
    truths = [each.range.truth for each in inputs]
    decision: bool | None = None
    if op in COMPARISONS:
        dtype = analysis.of(node.inputs[0]).dtype
        is_tensor = analysis.of(node).kind is not Kind.NUMBER
        left, right = (in_format(each, dtype) if is_tensor else each for each in inputs)
        decision = _compare(op, difference.intersect(intervals.subtract(left.range, right.range)))
    elif op is Op.NOT and truths[0] is not None:
        decision = not truths[0]
    elif op in (Op.AND, Op.OR) and truths:
        decisive = op is Op.OR
        decision = decisive if decisive in truths else None if None in truths else not decisive
    elif op in (Op.ANY, Op.ALL):
        decision = truths[0]
    step = Step(node, inputs, _as_range(decision), analysis)
    return Bounds(step.range, of_mask(step), structure_of(step))


def _as_range(decision: bool | None) -> Range:
    return UNIT if decision is None else exactly(float(decision))


def _compare(op: Op, difference: Range) -> bool | None:
    """Decide a comparison from the range of its left side minus its right."""
    if op in (Op.EQ, Op.NE):
        differs = difference.truth
        return None if differs is None else differs == (op is Op.NE)
    if op in (Op.LT, Op.LE):
        difference = intervals.negate(difference)
    if op in (Op.GT, Op.LT):
        return True if difference.low > 0 else False if difference.high <= 0 else None
    return True if difference.low >= 0 else False if difference.high < 0 else None
