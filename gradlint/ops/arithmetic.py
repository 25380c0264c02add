"""Sums, products, powers and clamps, element by element."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from gradlint.ops import floats, intervals
from gradlint.ops.formats import FLOAT32, TINY
from gradlint.ops.intervals import ANY, INF, NON_NEGATIVE, ZERO, Range
from gradlint.ops.record import Identity, IntervalRule, Operation, Zeros, always, elementwise
from gradlint.ops.singular import Family, Regime, Singular

_ROOT = Singular(Family.ROOT, "square root", domain=NON_NEGATIVE)
_DIVISION = Singular(Family.DIVISION, "division", order=0)


def _linear(
    name: str, value: Callable[..., float], interval: IntervalRule, zeros: Zeros, **parts: Any
) -> Operation:
    return elementwise(name, value, interval, zeros, None, is_linear=True, **parts)


def _divide(x: Range, y: Range) -> Range:
    return intervals.multiply(x, intervals.reciprocal(y))


def _power(base: Range, exponent: Range) -> Range:
    if exponent.point is not None and math.isfinite(exponent.low):
        return intervals.power(base, exponent.low)
    if base.low < 0:
        return Range(gap=TINY if base.excludes_zero else 0.0)
    high = 1.0 if base.high <= 1 and exponent.low >= 0 else INF
    return Range(1.0 if base.low >= 1 and exponent.low >= 0 else min(base.low, TINY), high)


def _singular_power(regime: Regime) -> Singular | None:
    exponent = regime.exponent
    if exponent is None:
        return Singular(Family.POWER, "power", domain=NON_NEGATIVE)
    if exponent % 1 == 0:
        return _DIVISION._replace(title="negative power") if exponent < 0 else None
    # Each derivative lowers the exponent by 1, and breaks once that is negative.
    order = max(math.ceil(exponent), 0) if math.isfinite(exponent) else 1
    if abs(exponent) == 0.5:
        return _ROOT._replace(order=order)
    points = (0.0,) if order <= regime.order else ()
    return Singular(Family.POWER, "power", points, NON_NEGATIVE, order)


ADD = _linear(
    "add",
    operator.add,
    intervals.add,
    Zeros.GATHERED,
    keeps_integers=True,
    identity=Identity.BY_UNORDERED_INPUTS,
)
SUB = _linear("sub", operator.sub, intervals.subtract, Zeros.KEPT, keeps_integers=True)
NEG = _linear("neg", operator.neg, intervals.negate, Zeros.SAME, keeps_integers=True)
ABS = _linear("abs", abs, intervals.magnitude, Zeros.SAME, keeps_integers=True)
RELU = _linear("relu", lambda x: max(x, 0), partial(intervals.maximum, ZERO), Zeros.KEPT)
MAXIMUM = _linear("maximum", max, intervals.maximum, Zeros.GATHERED, keeps_integers=True)
MINIMUM = _linear("minimum", min, intervals.minimum, Zeros.GATHERED, keeps_integers=True)
# (x, low, high), where a missing bound is the constant None.
CLIP = _linear(
    "clip",
    lambda x, low, high: min(max(x, low), high),
    lambda x, low, high: intervals.minimum(intervals.maximum(x, low), high),
    Zeros.GATHERED,
)
NAN_TO_NUM = _linear(
    "nan_to_num",
    lambda x: 0 if math.isnan(x) else max(min(x, FLOAT32.largest), -FLOAT32.largest),
    lambda x: x.join(ZERO),
    Zeros.GATHERED,
)
MULTIPLY_NO_NAN = _linear("multiply_no_nan", lambda x, y: y and x * y, always(ANY), Zeros.KEPT)
MUL = elementwise(
    "mul",
    operator.mul,
    intervals.multiply,
    Zeros.KEPT,
    None,
    keeps_integers=True,
    identity=Identity.BY_UNORDERED_INPUTS,
)
DIV = elementwise("div", floats.divide, _divide, Zeros.KEPT, _DIVISION._replace(position=1))
DIVIDE_NO_NAN = elementwise(
    "divide_no_nan",
    lambda x, y: y and x / y,
    lambda x, y: _divide(x, y).join(ZERO),
    Zeros.KEPT,
    None,
)
RECIPROCAL = elementwise(
    "reciprocal", partial(floats.divide, 1), intervals.reciprocal, Zeros.LOST, _DIVISION
)
POW = elementwise("pow", floats.power, _power, Zeros.KEPT, _singular_power)
SQUARE = elementwise(
    "square",
    lambda x: x * x,
    lambda x: intervals.power(x, 2),
    Zeros.SAME,
    None,
    keeps_integers=True,
)
SQRT = elementwise("sqrt", floats.sqrt, lambda x: intervals.power(x, 0.5), Zeros.SAME, _ROOT)
RSQRT = elementwise(
    "rsqrt",
    lambda x: floats.divide(1, floats.sqrt(x)),
    lambda x: intervals.power(x, -0.5),
    Zeros.LOST,
    _ROOT._replace(order=0),
)
HYPOT = elementwise(
    "hypot",
    math.hypot,
    lambda x, y: Range(max(x.least_magnitude, y.least_magnitude), INF),
    Zeros.KEPT,
    Singular(Family.NORM, "hypotenuse"),
)
SIGN = elementwise(
    "sign",
    lambda x: (x > 0) - (x < 0),
    lambda x: Range(-1.0, 1.0, 1.0 if x.excludes_zero else 0.0),
    Zeros.KEPT,
    None,
    passes_gradient=False,
)

_abstract = partial(
    elementwise, value=None, interval=always(ANY), zeros=Zeros.LOST, singular=None, is_abstract=True
)
COMPLEX = _abstract("complex")
ROUND = _abstract("round", passes_gradient=False, identity=Identity.BY_TEXT)
# Any other function that is regular everywhere.
SMOOTH = _abstract("smooth", identity=Identity.BY_TEXT)
