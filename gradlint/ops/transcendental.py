"""Logarithms, exponentials, angles and activations, element by element."""

from __future__ import annotations

import math

from gradlint.ops import floats, intervals
from gradlint.ops.formats import TINY
from gradlint.ops.intervals import ANY, INF, NON_NEGATIVE, POSITIVE, SIGNED_UNIT, UNIT, Range
from gradlint.ops.record import Zeros, always, elementwise, increasing
from gradlint.ops.singular import Family, Singular, edges, overflow

_HALF_TURN = Range(-math.pi, math.pi)
_QUARTER_TURN = Range(-math.pi / 2, math.pi / 2)
_FROM_ONE = Range(1.0, INF)
_FROM_MINUS_ONE = Range(-1.0, INF)
_LOG = Singular(Family.LOG, "logarithm", order=0)
_ANGLE = Singular(Family.ANGLE, "angle")


def _sin(x: Range) -> Range:
    if _QUARTER_TURN.contains(x.low) and _QUARTER_TURN.contains(x.high):
        return intervals.increasing(math.sin, x, _QUARTER_TURN, SIGNED_UNIT)
    return SIGNED_UNIT


def _cos(x: Range) -> Range:
    size = intervals.magnitude(x)
    return Range(math.cos(size.high), math.cos(size.low)) if size.high < math.pi else SIGNED_UNIT


LOG = increasing("log", floats.log, NON_NEGATIVE, zeros=Zeros.LOST, singular=_LOG)
LOG1P = increasing(
    "log1p",
    lambda x: math.log1p(x) if x > -1 else floats.log(1 + x),
    _FROM_MINUS_ONE,
    zeros=Zeros.SAME,
    singular=_LOG._replace(points=(-1.0,), regular=0),
)
XLOGY = elementwise(
    "xlogy",
    lambda x, y: x and x * floats.log(y),
    always(ANY),
    Zeros.KEPT,
    _LOG._replace(position=1),
)
# A term of a KL divergence: (the prediction's logarithm, the target).
KL = elementwise(
    "kl",
    lambda log_q, p: p and p * (floats.log(p) - log_q),
    always(ANY),
    Zeros.LOST,
    _LOG._replace(position=1),
)
LGAMMA = elementwise(
    "lgamma", floats.lgamma, always(ANY), Zeros.LOST, _LOG._replace(title="log-gamma function")
)
DIGAMMA = elementwise(
    "digamma", floats.digamma, always(ANY), Zeros.LOST, _LOG._replace(title="digamma function")
)
EXP = increasing("exp", floats.exp, image=POSITIVE, zeros=Zeros.LOST, singular=overflow())
EXPM1 = increasing(
    "expm1",
    lambda x: math.expm1(x) if x < 1 else floats.exp(x) - 1,
    image=_FROM_MINUS_ONE,
    zeros=Zeros.SAME,
    singular=overflow(),
)
SOFTPLUS = increasing("softplus", floats.softplus, image=POSITIVE, zeros=Zeros.LOST, singular=None)
LOG_SIGMOID = elementwise(
    "log_sigmoid",
    lambda x: -floats.softplus(-x),
    lambda x: intervals.negate(SOFTPLUS.interval(intervals.negate(x))),
    Zeros.LOST,
    None,
)
SIGMOID = increasing(
    "sigmoid",
    lambda x: 1 / (1 + floats.exp(-x)),
    Range(-87.0, 16.0),
    UNIT,
    zeros=Zeros.LOST,
    singular=None,
    saturates=True,
)

SIN = elementwise("sin", math.sin, _sin, Zeros.KEPT, None)
COS = elementwise("cos", math.cos, _cos, Zeros.LOST, None)
TAN = elementwise("tan", math.tan, always(ANY), Zeros.KEPT, None)
ASIN = increasing(
    "asin", math.asin, SIGNED_UNIT, _QUARTER_TURN, zeros=Zeros.SAME, singular=edges("arcsine")
)
ACOS = elementwise(
    "acos",
    math.acos,
    lambda x: intervals.subtract(intervals.exactly(math.pi / 2), ASIN.interval(x)),
    Zeros.LOST,
    edges("arccosine"),
)
ATAN = increasing("atan", math.atan, image=_QUARTER_TURN, zeros=Zeros.SAME, singular=None)
ATAN2 = elementwise(
    "atan2", math.atan2, always(_HALF_TURN), Zeros.KEPT, _ANGLE._replace(position=1)
)
ANGLE = elementwise(
    "angle", lambda x, y=0: math.atan2(y, x), always(_HALF_TURN), Zeros.KEPT, _ANGLE
)

SINH = increasing(
    "sinh",
    lambda x: math.sinh(x) if abs(x) < 1 else (floats.exp(x) - floats.exp(-x)) / 2,
    zeros=Zeros.SAME,
    singular=overflow(both_ways=True),
)
COSH = elementwise(
    "cosh",
    lambda x: (floats.exp(x) + floats.exp(-x)) / 2,
    lambda x: intervals.increasing(math.cosh, intervals.magnitude(x), Range(-TINY, INF), _FROM_ONE),
    Zeros.LOST,
    overflow(both_ways=True),
)
# JAX and TensorFlow return exactly 1 a little before the true value rounds to it.
TANH = increasing(
    "tanh",
    math.tanh,
    Range(-7.9, 7.9),
    SIGNED_UNIT,
    zeros=Zeros.SAME,
    singular=None,
    saturates=True,
)
ASINH = increasing("asinh", math.asinh, zeros=Zeros.SAME, singular=None)
ACOSH = increasing(
    "acosh",
    math.acosh,
    _FROM_ONE,
    NON_NEGATIVE,
    zeros=Zeros.LOST,
    singular=Singular(Family.EDGE, "inverse cosh", (1.0,), _FROM_ONE, regular=2),
)
ERFINV = increasing(
    "erfinv", floats.erfinv, SIGNED_UNIT, zeros=Zeros.SAME, singular=edges("inverse erf", order=0)
)
ATANH = increasing(
    "atanh",
    lambda x: math.atanh(x) if abs(x) < 1 else floats.log(floats.divide(1 + x, 1 - x)),
    SIGNED_UNIT,
    zeros=Zeros.SAME,
    singular=edges("inverse tanh", order=0, domain=ANY),  # its slope is finite beyond the ends
)
