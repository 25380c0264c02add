"""The evidence for the result of each operation, given that for its operands."""

from __future__ import annotations

from collections.abc import Callable

from gradlint.analysis import patterns
from gradlint.analysis.domains import Bounds
from gradlint.analysis.domains.evidence import NO_EVIDENCE, Cause, Evidence, Witness, strongest
from gradlint.analysis.domains.structure import Structure
from gradlint.analysis.evidence import sources
from gradlint.analysis.evidence.overlaps import of_overlap
from gradlint.analysis.evidence.sums import of_sum
from gradlint.analysis.evidence.vanishing import why_zero
from gradlint.analysis.evidence.zeros import zero_of
from gradlint.analysis.search import nearby
from gradlint.analysis.step import Step
from gradlint.ir.nodes import Kind
from gradlint.ops import CLAMPS, COPIES, UNKNOWNS, Op, those
from gradlint.ops.record import Sort, Zeros
from gradlint.reasons import Why

# The square of such a zero is still about that vector or mask, and not about one element.
_OUTLIVE_SQUARING = (Cause.ENERGY, Cause.VARIANCE, Cause.COUNT, Cause.MASK)


def evidence_of(step: Step, structure: Structure) -> Evidence:
    op = step.node.op
    if op is Op.ADD or op is Op.SUB:
        return of_sum(step, structure)
    return _RULES.get(op, _kept)(step)


def _kept(step: Step) -> Evidence:
    """The rule of every operation that has no other: if it keeps zeros, it keeps their evidence."""
    record = step.node.op.record
    if record.zeros is Zeros.LOST or not record.passes_gradient or not step.inputs:
        return NO_EVIDENCE
    x = step.inputs[0]
    is_arranged = record.sort is Sort.ARRANGEMENT
    return (
        x.evidence.within(step.range)
        if is_arranged
        else Evidence.of_zero(x.zero).within(step.range)
    )


def _also_kept(rule: Callable[[Step], Evidence]) -> Callable[[Step], Evidence]:
    return lambda step: _kept(step).join(rule(step))


def _mapped(step: Step) -> Evidence:
    value = step.node.op.record.value
    assert value is not None
    return Evidence(step.mapped(step.inputs[0].reaches, value))


def _index(step: Step) -> Evidence:
    evidence = step.inputs[0].evidence
    if not evidence or step.operand(1).kind < Kind.ARRAY_LIKE:
        return evidence
    doubt = Why.CHOSEN_ELEMENTS.at(step.node)
    doubted = evidence.doubted(doubt)
    # Whichever class is picked, its probability can saturate.
    saturated = {
        at: each for at, each in evidence.reaches.items() if each.cause is Cause.SATURATION
    }
    if not saturated or _picks_by_value(step):
        return doubted
    return doubted._replace(reaches={**doubted.reaches, **saturated})


def _picks_by_value(step: Step) -> bool:
    """Whether it is like `p[p.argmax()]` or `p[sample(p)]`, which pick a likely class."""
    source, index = (patterns.unwrap(each, COPIES) for each in step.node.inputs)
    key = step.analysis.of(source).key
    # The values of a `sort` or a `topk` are lowered to this too, and hold the small ones.
    return not index.is_part and any(
        step.analysis.of(each).key == key for each in nearby(index, lambda at: at.inputs)
    )


def _join(step: Step) -> Evidence:
    reaches = {point: each for x in step.inputs for point, each in x.reaches.items()}
    if 0.0 in reaches and not all(x.zero for x in step.inputs):
        doubt = Why.SOME_PARTS.at(step.node)
        reaches[0.0] = reaches[0.0].doubted(doubt)
    return Evidence(reaches)


def _even(step: Step) -> Evidence:
    """`abs(x)`, and `x * x` in any spelling."""
    is_abs = step.node.op is Op.ABS
    reaches = step.mapped(step.inputs[0].reaches, abs if is_abs else lambda point: point * point)
    zero = reaches.pop(0.0, None)
    if zero is None or zero.cause not in _OUTLIVE_SQUARING:
        zero = sources.vanishing(step, Cause.MAGNITUDE if is_abs else Cause.SQUARE)
    elif zero.cause is Cause.MASK and step.node.inputs[0].op is Op.MUL:
        zero = zero._replace(reason=why_zero(step.node.inputs[0], step.analysis))
    return Evidence({**reaches, 0.0: zero} if zero else reaches)


def _power(step: Step) -> Evidence:
    if step.is_square:
        return _even(step)
    reaches = step.inputs[0].reaches if step.passed_on else {}
    return Evidence({point: each for point, each in reaches.items() if point in (0, 1)})


def _scaled(step: Step, index: int) -> Evidence:
    x, constant = step.inputs[index].evidence, step.constant(1 - index)
    if not constant or not x:
        return NO_EVIDENCE
    factor = constant if step.node.op is Op.MUL else 1 / constant
    reaches = step.mapped(x.reaches, lambda point: point * factor)
    return Evidence(reaches, x.below_zero if factor > 0 else None)


def _multiply(step: Step) -> Evidence:
    if step.is_square:
        return _even(step)
    if (index := step.varying) is not None:
        return _scaled(step, index)
    x, y = step.inputs
    zero = strongest(x.zero, y.zero) or _repeated_factor(step)
    return Evidence.of_zero(zero, strongest(x.evidence.below_zero, y.evidence.below_zero))


def _repeated_factor(step: Step) -> Witness | None:
    """A product like `w * x * x` holds a square."""
    earlier, last = step.node.inputs
    keys = (step.analysis.of(each).key for each in patterns.factors(earlier))
    if step.operand(1).key not in keys or step.inputs[1].avoids_zero:
        return None
    reason = zero_of(last, Bounds(), step.analysis)
    return reason and Witness(Cause.SQUARE, step.node, reason)


def _divide(step: Step) -> Evidence:
    if step.varying is not None:
        return _scaled(step, 0)
    x = step.inputs[0]
    return (
        sources.of_cosine(step)
        if step.is_cosine
        else Evidence.of_zero(x.zero, x.evidence.below_zero).join(of_overlap(step))
    )


def _reduce(step: Step) -> Evidence:
    node, x, operand = step.node, step.inputs[0], patterns.unwrap(step.node.inputs[0])
    if node.op is Op.SUM and step.is_cosine and not patterns.squared(operand, step.analysis):
        return sources.of_cosine(step)
    witness = x.zero
    if witness and witness.cause is Cause.SATURATION and operand.op is Op.MUL:
        return Evidence({0.0: witness, 1.0: witness})  # one class's probability
    if witness and _counts_itself(step, witness):
        return Evidence({1.0: witness._replace(cause=Cause.COUNT).via(node)})
    if witness is None or any(x.structure):
        return Evidence.of_zero(None, x.evidence.below_zero)
    is_given = step.operand(0).is_mask and (
        witness.origin.op in UNKNOWNS or witness.origin.op is Op.NOT
    )
    if (
        witness.cause is Cause.MASK
        and is_given
        and patterns.number(node.options.axis or node) in (1, -1)
    ):
        witness = witness.doubted(Why.EACH_ROW.at(node))
    if witness.cause in sources.SUMMED:
        witness = witness._replace(cause=sources.SUMMED[witness.cause])
    elif witness.cause not in (Cause.CANCELLATION, Cause.EPSILON):
        witness = witness.doubted(Why.ELEMENTS_TOGETHER.at(node))
    return Evidence.of_zero(witness.via(node), x.evidence.below_zero)


def _counts_itself(step: Step, witness: Witness) -> bool:
    """A row of `y[:, None] == y[None]` sums to 1 for a label that no other sample has."""
    diagonal = step.inputs[0].structure.nonzero_element
    is_by_row = step.node.op is Op.SUM and step.node.options.axis is not None
    return is_by_row and diagonal is not None and diagonal.site is witness.origin


def _exp(step: Step) -> Evidence:
    """`exp(-loss)` is 1 for a perfect prediction."""
    zero = step.inputs[0].zero
    return Evidence({1.0: zero}) if zero and zero.cause is Cause.SATURATION else NO_EVIDENCE


def _complex(step: Step) -> Evidence:
    return Evidence.of_zero(step.inputs[0].zero if step.constant(1) == 0 else None)


_RULES: dict[Op, Callable[[Step], Evidence]] = {
    **dict.fromkeys(COPIES | {Op.FILLED}, lambda step: step.inputs[0].evidence),
    **dict.fromkeys(those(lambda record: record.saturates), _also_kept(sources.of_saturating)),
    **dict.fromkeys(CLAMPS, sources.of_clamp),
    **dict.fromkeys((Op.SQRT, Op.NEG), _mapped),
    **dict.fromkeys((Op.ABS, Op.SQUARE), _even),
    **dict.fromkeys((Op.SUM, Op.MEAN, Op.MAX, Op.QUANTILE), _reduce),
    **dict.fromkeys((Op.VAR, Op.STD), sources.of_spread),
    **dict.fromkeys((Op.HYPOT, Op.DISTANCE), sources.of_two_zeros),
    **dict.fromkeys((Op.COSINE, Op.COS), sources.of_cosine),
    Op.SIN: _also_kept(sources.of_cosine),
    Op.NORM: sources.of_norm,
    Op.MATMUL: sources.of_matmul,
    Op.RELU: sources.of_relu,
    **dict.fromkeys((Op.LOG_SOFTMAX, Op.LOG_SIGMOID), sources.of_log_softmax),
    Op.INDEX: _index,
    Op.JOIN: _join,
    Op.POW: _power,
    Op.MUL: _multiply,
    Op.DIV: _divide,
    Op.EXP: _exp,
    Op.COMPLEX: _complex,
}
