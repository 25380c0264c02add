"""Operations along an axis. Their values are those of one vector."""

from __future__ import annotations

import math

from gradlint.ops import floats, intervals
from gradlint.ops.formats import TINY
from gradlint.ops.intervals import INF, NON_NEGATIVE, UNIT, Range
from gradlint.ops.record import Identity, Vector, Zeros, along_axis, always, reduction, same
from gradlint.ops.singular import Family, Singular


def _mean(x: Vector) -> float:
    return sum(x) / len(x)


def _variance(x: Vector) -> float:
    mean = _mean(x)
    return _mean([(each - mean) * (each - mean) for each in x])


def _logsumexp(x: Vector) -> float:
    return max(x) + floats.log(sum(floats.exp(each - max(x)) for each in x))


def _log_softmax(x: Vector) -> Vector:
    return [each - _logsumexp(x) for each in x]


def _product(x: Range) -> Range:
    if x.low < 0:
        return Range(gap=TINY if x.excludes_zero else 0.0)
    return Range(1.0 if x.low >= 1 else min(x.low, TINY), 1.0 if x.high <= 1 else INF)


SUM = reduction(
    "sum", sum, intervals.total, Zeros.GATHERED, None, is_linear=True, keeps_integers=True
)
MEAN = reduction(
    "mean", _mean, lambda x: Range(x.low, x.high), Zeros.GATHERED, None, is_linear=True
)
MAX = reduction("max", max, same, Zeros.GATHERED, None, is_linear=True, keeps_integers=True)
MIN = reduction("min", min, same, Zeros.KEPT, None, is_linear=True, keeps_integers=True)
PROD = reduction("prod", math.prod, _product, Zeros.KEPT, None)
VAR = reduction("var", _variance, always(NON_NEGATIVE), Zeros.KEPT, None)
STD = reduction(
    "std",
    lambda x: floats.sqrt(_variance(x)),
    always(NON_NEGATIVE),
    Zeros.KEPT,
    Singular(Family.NORM, "standard deviation"),
)
LOGSUMEXP = reduction("logsumexp", _logsumexp, lambda x: Range(x.low, INF), Zeros.LOST, None)
LOG_SOFTMAX = along_axis("log_softmax", _log_softmax, always(Range(-INF, 0.0)), Zeros.LOST, None)
SOFTMAX = along_axis(
    "softmax",
    lambda x: list(map(floats.exp, _log_softmax(x))),
    always(UNIT),
    Zeros.LOST,
    None,
    saturates=True,
)
QUANTILE = reduction(
    "quantile", None, same, Zeros.KEPT, None, identity=Identity.BY_TEXT, is_abstract=True
)
# The negative logarithm of a sum over all alignments of a target with its input.
ALIGNMENT = reduction(
    "alignment", None, always(Range()), Zeros.LOST, None, identity=Identity.NEVER, is_abstract=True
)
