"""The bounds of one operation, given those of its inputs."""

from __future__ import annotations

from collections.abc import Sequence

from gradlint.facts import leaves, ranges, shapes, witness_rules
from gradlint.facts.evidence import Bounds
from gradlint.facts.joins import in_precision
from gradlint.facts.range_rules import range_of
from gradlint.facts.ranges import ANY, UNIT, Range, exactly
from gradlint.facts.step import Step
from gradlint.facts.traits import TraitAnalysis, data_inputs, is_named_epsilon
from gradlint.facts.witness_sources import of_mask
from gradlint.frameworks.ops import COMPARISONS, COPIES, Op, ops
from gradlint.ir.nodes import Kind, Node

# Of values that are not negative, these give 0 only where the values are 0.
_KEEP_SHIELD = ops(
    "nan_to_num join sum mean max clip maximum minimum tanh sinh atan asinh expm1 log1p"
)


def of_operation(node: Node, inputs: Sequence[Bounds], analysis: TraitAnalysis) -> Bounds:
    traits = analysis.of(node)
    is_number = traits.kind is Kind.NUMBER
    if not is_number:
        inputs = [in_precision(each, traits.dtype) for each in inputs]
    range_ = _range(node, [each.range for each in inputs], analysis)
    is_unknown = range_.point is None and range_.low <= 0
    if is_unknown and not (traits.has_gradient or traits.is_noisy) and is_named_epsilon(node):
        return leaves.UNKNOWN_EPSILON
    if is_number or (traits.is_constant and range_.point is not None):
        return _of_number(node, inputs, range_)
    # An epsilon that is only known by its name is trusted to survive rounding.
    if not any(each.range.point is not None and each.written is None for each in inputs):
        range_ = range_.rounded(traits.dtype)
    rule = witness_rules.RULES.get(node.op)
    bounds = rule(Step(node, inputs, range_, analysis)) if rule else Bounds(range_)
    if node.name and not bounds.reaches and not bounds.is_guarded:
        bounds = leaves.named_result(node, bounds)
    if node.op in _KEEP_SHIELD and range_.low == 0 < range_.high and _are_shielded(node, inputs):
        bounds = bounds._replace(is_shielded=True)
    flows = any(
        each.flows and analysis.of(source).has_gradient
        for source, each in zip(data_inputs(node), inputs, strict=False)
    )
    return bounds if bounds.flows == flows else bounds._replace(flows=flows)


def _are_shielded(node: Node, inputs: Sequence[Bounds]) -> bool:
    varying = [
        each
        for source, each in zip(node.inputs, inputs, strict=True)
        if each.range.point is None and not source.is_none
    ]
    return bool(varying) and all(each.is_shielded and each.range.low >= 0 for each in varying)


def _of_number(node: Node, inputs: Sequence[Bounds], range_: Range) -> Bounds:
    if node.op in COPIES or node.op is Op.FILLED:
        return Bounds(range_, written=inputs[0].written if range_.point is not None else None)
    exact = all(each.written is not None for each in inputs)
    guarded = node.op in (Op.ADD, Op.SUB) and not exact and range_.point is not None
    return Bounds(range_, written=range_.point if exact else None, is_guarded=guarded)


def _range(node: Node, operands: Sequence[Range], analysis: TraitAnalysis) -> Range:
    op, dtype = node.op, analysis.of(node).dtype
    sources = [analysis.of(each) for each in node.inputs]
    if dtype == "complex" or any(each.dtype == "complex" for each in sources):
        return ranges.NON_NEGATIVE if op in (Op.ABS, Op.NORM) else ANY
    if op is Op.MUL and shapes.squared(node, analysis):
        return ranges.power(operands[0], 2)
    result = range_of(node, operands)
    if op in COPIES and sources[0].dtype not in (dtype, "bool"):
        if dtype == "bool":
            return _as_range(decided(result))
        if dtype == "int":  # it is truncated toward 0
            return Range(min(result.low, 0.0), max(result.high, 0.0))
    return result


def of_truth(
    node: Node, inputs: Sequence[Bounds], difference: Range, analysis: TraitAnalysis
) -> Bounds:
    """Return the bounds of a test. `difference` is what is assumed of a comparison's two sides."""
    op = node.op
    truths = [decided(each.range) for each in inputs]
    decision: bool | None = None
    if op in COMPARISONS:
        dtype = next((analysis.of(each).dtype for each in node.inputs), None)
        is_tensor = analysis.of(node).kind is not Kind.NUMBER
        left, right = (in_precision(each, dtype) if is_tensor else each for each in inputs)
        decision = _compare(
            op, difference.intersect(ranges.add(left.range, ranges.negate(right.range)))
        )
    elif op is Op.NOT and truths[0] is not None:
        decision = not truths[0]
    elif op in (Op.AND, Op.OR) and truths:
        decisive = op is Op.OR
        decision = decisive if decisive in truths else None if None in truths else not decisive
    elif op in (Op.ANY, Op.ALL):
        decision = truths[0]
    return of_mask(Step(node, inputs, _as_range(decision), analysis))


def decided(values: Range) -> bool | None:
    return True if values.excludes_zero else False if values.point == 0 else None


def _as_range(decision: bool | None) -> Range:
    return UNIT if decision is None else exactly(float(decision))


def _compare(op: Op, difference: Range) -> bool | None:
    """Decide a comparison from the range of its left side minus its right."""
    if op in (Op.EQ, Op.NE):
        differs = decided(difference)
        return None if differs is None else differs == (op is Op.NE)
    if op in (Op.LT, Op.LE):
        difference = ranges.negate(difference)
    if op in (Op.GT, Op.LT):
        return True if difference.low > 0 else False if difference.high <= 0 else None
    return True if difference.low >= 0 else False if difference.high < 0 else None
