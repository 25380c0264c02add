"""The operations on plain floats, with the infinities and NaNs that a framework would give."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from math import inf, nan

from gradlint.frameworks.ops import Op


def _divide(x: float, y: float) -> float:
    return x / y if y else x * math.copysign(inf, y)


def _exp(x: float) -> float:
    return inf if x > 709 else math.exp(x)


def _log(x: float) -> float:
    return math.log(x) if x > 0 else -inf if x == 0 else nan


def _sqrt(x: float) -> float:
    return math.sqrt(x) if x >= 0 else nan


def _power(x: float, y: float) -> float:
    try:
        return inf if x == 0 and y < 0 else math.pow(x, y)
    except OverflowError:
        return inf
    except ValueError:
        return nan


def _softplus(x: float) -> float:
    return max(x, 0) + math.log1p(math.exp(-abs(x)))


def _from(module: object, names: str) -> dict[str, Callable[..., float]]:
    return {name: getattr(module, name) for name in names.split()}


ELEMENTWISE: dict[str, Callable[..., float]] = {
    **dict.fromkeys((Op.CAST, Op.DETACH, "tensor"), float),
    **_from(operator, "add sub mul neg abs lt le gt ge eq ne"),
    **_from(math, "sin cos tan tanh asin acos atan asinh acosh atan2 hypot erf erfc"),
    Op.DIV: _divide,
    Op.POW: _power,
    Op.SQUARE: lambda x: x * x,
    Op.SQRT: _sqrt,
    "clipped_sqrt": lambda x: _sqrt(max(x, 0)),
    Op.RSQRT: lambda x: _divide(1, _sqrt(x)),
    Op.RECIPROCAL: lambda x: _divide(1, x),
    Op.LOG: _log,
    "log2": lambda x: _log(x) / math.log(2),
    "log10": lambda x: _log(x) / math.log(10),
    Op.LOG1P: lambda x: math.log1p(x) if x > -1 else _log(1 + x),
    Op.XLOGY: lambda x, y: x and x * _log(y),
    Op.EXP: _exp,
    Op.EXPM1: lambda x: inf if x > 709 else math.expm1(x),
    Op.SINH: lambda x: (_exp(x) - _exp(-x)) / 2,
    Op.COSH: lambda x: (_exp(x) + _exp(-x)) / 2,
    Op.ATANH: lambda x: _log(_divide(1 + x, 1 - x)) / 2,
    Op.ANGLE: lambda x, y: math.atan2(y, x),
    Op.SIGMOID: lambda x: 1 / (1 + _exp(-x)),
    Op.SOFTPLUS: _softplus,
    Op.LOG_SIGMOID: lambda x: -_softplus(-x),
    Op.RELU: lambda x: max(x, 0),
    Op.MAXIMUM: max,
    Op.MINIMUM: min,
    Op.CLIP: lambda x, low, high: min(max(x, low), high),
    Op.SIGN: lambda x: (x > 0) - (x < 0),
    Op.WHERE: lambda condition, x, y: x if condition else y,
    Op.DIVIDE_NO_NAN: lambda x, y: y and x / y,
    Op.MULTIPLY_NO_NAN: lambda x, y: y and x * y,
    Op.NAN_TO_NUM: lambda x: 0 if math.isnan(x) else max(min(x, 3.4e38), -3.4e38),
    Op.AND: lambda x, y: x and y,
    Op.OR: lambda x, y: x or y,
    Op.NOT: operator.not_,
    Op.IS_FINITE: math.isfinite,
    Op.IS_NAN: math.isnan,
    Op.IS_INF: math.isinf,
    Op.IS_CLOSE: lambda x, y: abs(x - y) <= 1e-8 + 1e-5 * abs(y),
}

Vector = Sequence[float]


def _variance(x: Vector) -> float:
    mean = sum(x) / len(x)
    return sum((each - mean) * (each - mean) for each in x) / len(x)


def _norm(x: Vector, order: Vector = (2,)) -> float:
    (power,) = order
    if math.isinf(power) or power == 0:
        return sum(map(bool, x)) if power == 0 else (max if power > 0 else min)(map(abs, x))
    return _power(sum(_power(abs(each), power) for each in x), 1 / power)


def _normalize(x: Vector, order: Vector = (2,)) -> Vector:
    return [each / max(_norm(x, order), 1e-12) for each in x]


def _cosine(x: Vector, y: Vector, _epsilon: Vector = ()) -> Vector:
    return [sum(map(operator.mul, _normalize(x), _normalize(y)))]


def _logsumexp(x: Vector) -> float:
    return max(x) + _log(sum(_exp(each - max(x)) for each in x))


ALONG_AXIS: dict[str, Callable[..., Vector]] = {
    Op.SUM: lambda x: [sum(x)],
    Op.MEAN: lambda x: [sum(x) / len(x)],
    Op.MAX: lambda x: [max(x)],
    Op.MIN: lambda x: [min(x)],
    Op.PROD: lambda x: [math.prod(x)],
    Op.ANY: lambda x: [any(x)],
    Op.ALL: lambda x: [all(x)],
    Op.VAR: lambda x: [_variance(x)],
    Op.STD: lambda x: [_sqrt(_variance(x))],
    **dict.fromkeys((Op.NORM, "p_norm", "global_norm"), lambda *operands: [_norm(*operands)]),
    **dict.fromkeys((Op.NORMALIZE, "p_normalize"), _normalize),
    **dict.fromkeys((Op.COSINE, "floored_cosine"), _cosine),
    Op.DISTANCE: lambda x, y: [_norm(list(map(operator.sub, x, y)))],
    Op.LOGSUMEXP: lambda x: [_logsumexp(x)],
    Op.SOFTMAX: lambda x: [_exp(each - _logsumexp(x)) for each in x],
    Op.LOG_SOFTMAX: lambda x: [each - _logsumexp(x) for each in x],
}


def _below(edge: float) -> Callable[..., float | None]:
    return lambda x: edge - x if x <= edge else None


def _at(point: float) -> Callable[..., float | None]:
    return lambda x: 0 if x == point else None


def _beyond_one(x: float) -> float | None:
    return abs(x) - 1 if abs(x) >= 1 else None


def _at_origin(x: float, y: float) -> float | None:
    return 0 if x == y == 0 else None


def _of_power(x: float, y: float) -> float | None:
    if x == 0:
        return 0 if y < 1 and y != 0 else None
    return -x if x < 0 and y % 1 else None


SINGULAR: dict[str, Callable[..., float | None]] = {
    **dict.fromkeys((Op.SQRT, Op.RSQRT), _below(0)),
    **dict.fromkeys((Op.LOG, "log2", "log10", Op.RECIPROCAL, "clipped_sqrt"), _at(0)),
    **dict.fromkeys((Op.DIV, Op.XLOGY), lambda _, y: _at(0)(y)),
    **dict.fromkeys((Op.ASIN, Op.ACOS), _beyond_one),
    **dict.fromkeys((Op.ATAN2, Op.ANGLE, Op.HYPOT), _at_origin),
    Op.LOG1P: _at(-1),
    Op.ATANH: lambda x: _at(1)(abs(x)),
    Op.ACOSH: _below(1),
    Op.POW: _of_power,
}
"""Where an elementwise operation has no finite slope: how far past the edge, or None."""
