"""How each operation carries evidence forward."""

from __future__ import annotations

import math
from collections.abc import Callable

from gradlint.facts import shapes
from gradlint.facts.evidence import (
    NOTHING,
    Bounds,
    Cause,
    Reaches,
    Witness,
    strongest,
)
from gradlint.facts.step import Step
from gradlint.facts.witness_sources import (
    SUMMED,
    of_clamp,
    of_cosine,
    of_log_softmax,
    of_mask,
    of_matmul,
    of_norm,
    of_relu,
    of_saturating,
    of_two_zeros,
    vanishing,
)
from gradlint.facts.witness_sums import of_sum
from gradlint.facts.zeros import zero_of
from gradlint.frameworks.ops import COPIES, Op
from gradlint.ir.nodes import Kind, Node


def _keeping_zero(step: Step, reaches: Reaches) -> Bounds:
    x = step.inputs[0]
    return step.result(
        reaches, is_guarded=x.is_guarded, is_occupied=x.is_occupied, is_shielded=x.is_shielded
    )


def _copy(step: Step) -> Bounds:
    x = step.inputs[0]
    if step.traits.dtype == "bool" and step.operand(0).dtype != "bool":
        return of_mask(step)
    return x._replace(range=step.range)


def _index(step: Step) -> Bounds:
    x = step.inputs[0]
    if step.operand(1).kind >= Kind.ARRAY_LIKE:  # it may be chosen to leave the point out
        reaches = {
            point: witness if witness.cause is Cause.SATURATION else witness.doubted()
            for point, witness in x.reaches.items()
        }
        return x._replace(range=step.range, reaches=reaches, dips=x.dips and x.dips.doubted())
    return x._replace(range=step.range, is_occupied=False)


def _join(step: Step) -> Bounds:
    reaches = {point: each for x in step.inputs for point, each in x.reaches.items()}
    if any(0.0 not in x.reaches for x in step.inputs) and 0.0 in reaches:
        reaches[0.0] = reaches[0.0].doubted()
    return step.result(reaches, is_guarded=all(x.is_guarded for x in step.inputs))


def _even(step: Step) -> Bounds:
    """`abs(x)`, and `x * x` in any spelling."""
    x, is_abs = step.inputs[0], step.node.op is Op.ABS
    reaches = step.mapped(x.reaches, abs if is_abs else lambda point: point * point)
    inherited = reaches.get(0.0)
    if inherited is None or inherited.cause not in (
        Cause.ENERGY,
        Cause.VARIANCE,
        Cause.COUNT,
        Cause.MASK,
    ):
        reaches.pop(0.0, None)
        if witness := vanishing(step, Cause.MAGNITUDE if is_abs else Cause.SQUARE):
            reaches[0.0] = witness
    return _keeping_zero(step, reaches)


def _root(step: Step) -> Bounds:
    return _keeping_zero(step, step.mapped(step.inputs[0].reaches, math.sqrt))


def _power(step: Step) -> Bounds:
    if shapes.squared(step.node, step.analysis):
        return _even(step)
    if step.inputs[1].range.high <= 0:
        return step.result(is_guarded=step.inputs[0].is_guarded)
    fixed = {point: each for point, each in step.inputs[0].reaches.items() if point in (0, 1)}
    return _keeping_zero(step, fixed)


def _negate(step: Step) -> Bounds:
    return _keeping_zero(step, step.mapped(step.inputs[0].reaches, lambda point: -point))


def _scaled(step: Step, x: Bounds, factor: float) -> Bounds:
    reaches = step.mapped(x.reaches, lambda point: point * factor) if factor else NOTHING
    return x._replace(
        range=step.range, reaches=reaches, dips=x.dips if factor > 0 else None, written=None
    )


def _multiply(step: Step) -> Bounds:
    if shapes.squared(step.node, step.analysis):
        return _even(step)
    for index in (0, 1):
        if (factor := step.constant(index)) is not None:
            return _scaled(step, step.inputs[1 - index], factor)
    x, y = step.inputs
    off_zero = [each.is_guarded or each.range.excludes_zero for each in (x, y)]
    off_zero = [
        off or step.operand(index).kind is Kind.NUMBER for index, off in enumerate(off_zero)
    ]
    witness = strongest(x.reaches.get(0.0), y.reaches.get(0.0))
    if witness is None and (repeated := _repeated_factor(step)):
        confidence = zero_of(repeated, Bounds(), step.analysis)
        witness = Witness(Cause.SQUARE, step.node, confidence) if confidence else None
        witness = (
            None
            if any(off_zero[index] for index in (0, 1) if step.node.inputs[index] is repeated)
            else witness
        )
    return step.zero(
        witness,
        dips=strongest(x.dips, y.dips),
        is_guarded=all(off_zero) and (x.is_guarded or y.is_guarded),
    )


def _repeated_factor(step: Step) -> Node | None:
    """Return `x` for a product like `w * x * x`."""
    last = step.node.inputs[1]
    key = step.analysis.of(last).key
    earlier = shapes.factors(step.node.inputs[0])
    return last if any(step.analysis.of(each).key == key for each in earlier) else None


def _divide(step: Step) -> Bounds:
    x = step.inputs[0]
    if divisor := step.constant(1):
        return _scaled(step, x, 1 / divisor)
    if shapes.is_cosine(step.node, step.analysis):
        return of_cosine(step)
    return step.zero(x.reaches.get(0.0), dips=x.dips, is_guarded=x.is_guarded)


def _reduce(step: Step) -> Bounds:
    x, operand = step.inputs[0], shapes.unwrap(step.node.inputs[0])
    is_cosine = step.node.op is Op.SUM and shapes.is_cosine(step.node, step.analysis)
    if is_cosine and not shapes.squared(operand, step.analysis):
        return of_cosine(step)
    witness = x.reaches.get(0.0)
    if witness and witness.cause is Cause.SATURATION and operand.op is Op.MUL:
        return step.result({0.0: witness, 1.0: witness})  # one class's probability
    if witness is None or x.is_occupied or x.is_guarded:
        return step.result(is_guarded=x.is_guarded or x.is_occupied, dips=x.dips)
    if witness.cause is Cause.MASK and step.node.op is Op.MEAN and step.node.options.pooled:
        witness = witness.doubted()  # a window holds at least the element that it is centred on
    if witness.cause in SUMMED:
        witness = witness._replace(cause=SUMMED[witness.cause])
    elif witness.cause not in (Cause.CANCELLATION, Cause.EPSILON):
        witness = witness.doubted()
    return step.zero(witness.via(step.node), dips=x.dips, is_shielded=x.is_shielded)


def _exp(step: Step) -> Bounds:
    """`exp(-loss)` is 1 for a perfect prediction."""
    zero = step.inputs[0].reaches.get(0.0)
    return step.result({1.0: zero} if zero and zero.cause is Cause.SATURATION else NOTHING)


def _complex(step: Step) -> Bounds:
    return step.zero(step.inputs[0].reaches.get(0.0) if step.constant(1) == 0 else None)


def _through_zero(step: Step) -> Bounds:
    return step.result(is_guarded=step.inputs[0].is_guarded)


RULES: dict[Op, Callable[[Step], Bounds]] = {
    **dict.fromkeys(COPIES | {Op.FILLED}, _copy),
    **dict.fromkeys((Op.ABS, Op.SQUARE), _even),
    **dict.fromkeys((Op.ADD, Op.SUB), of_sum),
    **dict.fromkeys((Op.SUM, Op.MEAN, Op.MAX), _reduce),
    **dict.fromkeys((Op.NORM, Op.VAR, Op.STD), of_norm),
    **dict.fromkeys((Op.HYPOT, Op.DISTANCE), of_two_zeros),
    **dict.fromkeys((Op.SIGMOID, Op.SOFTMAX, Op.TANH), of_saturating),
    **dict.fromkeys((Op.MAXIMUM, Op.MINIMUM, Op.CLIP), of_clamp),
    **dict.fromkeys((Op.COSINE, Op.SIN, Op.COS), of_cosine),
    **dict.fromkeys(
        (Op.SINH, Op.TAN, Op.ATAN, Op.EXPM1, Op.LOG1P, Op.RECIPROCAL, Op.SMOOTH), _through_zero
    ),
    Op.INDEX: _index,
    Op.JOIN: _join,
    Op.SQRT: _root,
    Op.POW: _power,
    Op.NEG: _negate,
    Op.MUL: _multiply,
    Op.DIV: _divide,
    Op.MATMUL: of_matmul,
    Op.RELU: of_relu,
    Op.LOG_SOFTMAX: of_log_softmax,
    Op.EXP: _exp,
    Op.COMPLEX: _complex,
}
