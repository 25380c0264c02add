"""The range of each operation, given the ranges of its inputs."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

from gradlint.facts import ranges
from gradlint.facts.ranges import ANY, INF, NON_NEGATIVE, POSITIVE, TINY, UNIT, Range, exactly
from gradlint.frameworks.ops import Op
from gradlint.ir.nodes import Node

RangeRule = Callable[..., Range]
SIGNED_UNIT = Range(-1.0, 1.0)
_HALF_TURN = Range(-math.pi, math.pi)
_QUARTER_TURN = Range(-math.pi / 2, math.pi / 2)


def _increasing(function: Callable[[float], float], domain: Range, image: Range) -> RangeRule:
    return partial(ranges.increasing, function, domain=domain, image=image)


def _softplus(x: float) -> float:
    return max(x, 0) + math.log1p(math.exp(-abs(x)))


_EXP = _increasing(math.exp, ANY, POSITIVE)
_LOG = _increasing(math.log, NON_NEGATIVE, ANY)
_ASIN = _increasing(math.asin, SIGNED_UNIT, _QUARTER_TURN)
_SOFTPLUS = _increasing(_softplus, ANY, POSITIVE)


def _cosh(x: Range) -> Range:
    return ranges.increasing(math.cosh, ranges.magnitude(x), Range(-TINY, INF), Range(1.0, INF))


def _sin(x: Range) -> Range:
    if _QUARTER_TURN.contains(x.low) and _QUARTER_TURN.contains(x.high):
        return ranges.increasing(math.sin, x, _QUARTER_TURN, SIGNED_UNIT)
    return SIGNED_UNIT


def _cos(x: Range) -> Range:
    size = ranges.magnitude(x)
    return Range(math.cos(size.high), math.cos(size.low)) if size.high < math.pi else SIGNED_UNIT


def _power(base: Range, exponent: Range) -> Range:
    if exponent.point is not None and math.isfinite(exponent.low):
        return ranges.power(base, exponent.low)
    if base.low < 0:
        return Range(gap=TINY if base.excludes_zero else 0.0)
    high = 1.0 if base.high <= 1 and exponent.low >= 0 else INF
    return Range(1.0 if base.low >= 1 and exponent.low >= 0 else min(base.low, TINY), high)


def _divide(x: Range, y: Range) -> Range:
    return ranges.multiply(x, ranges.reciprocal(y))


def _length(x: Range) -> Range:
    return Range(TINY if x.excludes_zero else 0.0, INF)


def _product(x: Range) -> Range:
    if x.low < 0:
        return Range(gap=TINY if x.excludes_zero else 0.0)
    return Range(1.0 if x.low >= 1 else min(x.low, TINY), 1.0 if x.high <= 1 else INF)


def _same(x: Range, *_: Range) -> Range:
    return x


def _always(result: Range) -> RangeRule:
    return lambda *_: result


RULES: dict[Op, RangeRule] = {
    **dict.fromkeys(
        (Op.IDENTITY, Op.CAST, Op.RESHAPE, Op.INDEX, Op.DETACH, Op.TO_NUMBER, Op.TO_ARRAY), _same
    ),
    **dict.fromkeys((Op.REBUILD, Op.FILLED, Op.MAX, Op.MIN), _same),
    **dict.fromkeys((Op.VAR, Op.STD, Op.DISTANCE, Op.INDICES), _always(NON_NEGATIVE)),
    **dict.fromkeys((Op.ATAN2, Op.ANGLE), _always(_HALF_TURN)),
    Op.SIZE: _always(Range(1.0, INF)),
    Op.JOIN: lambda *parts: ranges.union(parts),
    Op.ADD: ranges.add,
    Op.SUB: lambda x, y: ranges.add(x, ranges.negate(y)),
    Op.MUL: ranges.multiply,
    Op.DIV: _divide,
    Op.DIVIDE_NO_NAN: lambda x, y: ranges.union([_divide(x, y), exactly(0.0)]),
    Op.POW: _power,
    Op.NEG: ranges.negate,
    Op.ABS: ranges.magnitude,
    Op.SQUARE: partial(ranges.power, exponent=2),
    Op.SQRT: partial(ranges.power, exponent=0.5),
    Op.RSQRT: partial(ranges.power, exponent=-0.5),
    Op.RECIPROCAL: ranges.reciprocal,
    Op.LOG: _LOG,
    Op.LOG1P: _increasing(math.log1p, Range(-1.0, INF), ANY),
    Op.EXP: _EXP,
    Op.EXPM1: _increasing(math.expm1, ANY, Range(-1.0, INF)),
    Op.SIN: _sin,
    Op.COS: _cos,
    Op.SINH: _increasing(math.sinh, ANY, ANY),
    Op.COSH: _cosh,
    # JAX and TensorFlow return exactly 1 a little before the true value rounds to it.
    Op.TANH: _increasing(math.tanh, Range(-7.9, 7.9), SIGNED_UNIT),
    Op.ASIN: _ASIN,
    Op.ACOS: lambda x: ranges.add(exactly(math.pi / 2), ranges.negate(_ASIN(x))),
    Op.ATAN: _increasing(math.atan, ANY, _QUARTER_TURN),
    Op.ASINH: _increasing(math.asinh, ANY, ANY),
    Op.ACOSH: _increasing(math.acosh, Range(1.0, INF), NON_NEGATIVE),
    Op.ATANH: _increasing(math.atanh, SIGNED_UNIT, ANY),
    Op.HYPOT: lambda x, y: Range(max(x.least_magnitude, y.least_magnitude), INF),
    Op.SIGMOID: _increasing(lambda x: 1 / (1 + math.exp(-x)), Range(-87.0, 16.0), UNIT),
    Op.LOG_SIGMOID: lambda x: ranges.negate(_SOFTPLUS(ranges.negate(x))),
    Op.SOFTPLUS: _SOFTPLUS,
    Op.RELU: lambda x: ranges.maximum(x, exactly(0.0)),
    Op.MAXIMUM: ranges.maximum,
    Op.MINIMUM: ranges.minimum,
    Op.SIGN: lambda x: Range(-1.0, 1.0, 1.0 if x.excludes_zero else 0.0),
    Op.SUM: ranges.total,
    Op.MEAN: lambda x: Range(x.low, x.high),
    Op.PROD: _product,
    Op.NORM: _length,
    Op.MATMUL: lambda x, y: ranges.total(ranges.multiply(x, y)),
    Op.COSINE: _always(Range(-1.000001, 1.000001)),
    Op.SOFTMAX: _always(UNIT),
    Op.LOG_SOFTMAX: _always(Range(-INF, 0.0)),
    Op.LOGSUMEXP: lambda x: Range(x.low, INF),
}


def range_of(node: Node, inputs: Sequence[Range]) -> Range:
    """Return the range of any operation but a leaf, a test or a selection."""
    if node.op is Op.CLIP:
        result, low, high = inputs
        if not node.inputs[1].is_none:
            result = ranges.maximum(result, low)
        return result if node.inputs[2].is_none else ranges.minimum(result, high)
    if node.op is Op.NAN_TO_NUM and not node.has_other_arguments:  # those choose what to put in
        return ranges.union([inputs[0], exactly(0.0)])
    rule = RULES.get(node.op)
    result = rule(*inputs) if rule else ANY
    base = node.options.base
    if isinstance(base, int):
        return ranges.multiply(result, exactly(1 / math.log(base)))
    # A pool pads with zeros, and a masked reduction may see no element.
    if node.options.where and node.op in (Op.MAX, Op.MIN, Op.MEAN):
        return ANY
    return result
