"""Functions of floats that give infinity or NaN, as a framework does, where Python raises."""

import math
from math import inf, nan


def divide(x: float, y: float) -> float:
    return x / y if y else x * math.copysign(inf, y)


def exp(x: float) -> float:
    return inf if x > 709 else math.exp(x)


def log(x: float) -> float:
    return math.log(x) if x > 0 else -inf if x == 0 else nan


def sqrt(x: float) -> float:
    return math.sqrt(x) if x >= 0 else nan


def power(x: float, y: float) -> float:
    try:
        return inf if x == 0 and y < 0 else math.pow(x, y)
    except OverflowError:
        return inf
    except ValueError:
        return nan


def softplus(x: float) -> float:
    return max(x, 0) + math.log1p(math.exp(-abs(x)))


def erfinv(x: float) -> float:
    from statistics import NormalDist  # slow to import

    if abs(x) >= 1:
        return math.copysign(inf, x) if abs(x) == 1 else nan
    if abs(x) < 1e-8:  # `1 + x` would lose it
        return x * math.sqrt(math.pi) / 2
    return math.copysign(NormalDist().inv_cdf((1 - abs(x)) / 2), x) / math.sqrt(2)


def lgamma(x: float) -> float:
    return inf if (x <= 0 and x % 1 == 0) or x > 1e300 else math.lgamma(x)


def digamma(x: float) -> float:
    """The slope of `lgamma`, to about six digits."""
    step = 1e-5 * min(abs(x), 1e5)
    return (lgamma(x + step) - lgamma(x - step)) / (2 * step) if lgamma(x) < inf else nan
