"""Norms, products of vectors, and decompositions."""

from __future__ import annotations

import math
import operator

from gradlint.ops import floats, intervals
from gradlint.ops.formats import TINY
from gradlint.ops.intervals import ANY, INF, NON_NEGATIVE, Range
from gradlint.ops.record import Identity, Sort, Vector, Zeros, along_axis, always, opaque, reduction
from gradlint.ops.singular import Family, Singular


def _norm(x: Vector, order: Vector = (2,)) -> float:
    (power,) = order
    if math.isinf(power) or power == 0:
        return sum(map(bool, x)) if power == 0 else (max if power > 0 else min)(map(abs, x))
    return floats.power(sum(floats.power(abs(each), power) for each in x), 1 / power)


def _normalize(x: Vector, order: Vector = (2,)) -> Vector:
    return [each / max(_norm(x, order), 1e-12) for each in x]


def _dot(x: Vector, y: Vector) -> float:
    return float(sum(map(operator.mul, x, y)))


NORM = reduction(
    "norm",
    _norm,
    lambda x: Range(TINY if x.excludes_zero else 0.0, INF),
    Zeros.GATHERED,
    Singular(Family.NORM, "norm"),
)
NORMALIZE = along_axis(
    "normalize", _normalize, always(ANY), Zeros.KEPT, Singular(Family.NORM, "normalisation")
)
COSINE = reduction(
    "cosine",
    lambda x, y, _epsilon=(): _dot(_normalize(x), _normalize(y)),
    always(Range(-1.000001, 1.000001)),
    Zeros.KEPT,
    Singular(Family.NORM, "cosine similarity"),
)
DISTANCE = reduction(
    "distance", math.dist, always(NON_NEGATIVE), Zeros.KEPT, Singular(Family.NORM, "distance")
)
MATMUL = reduction(
    "matmul", _dot, lambda x, y: intervals.total(intervals.multiply(x, y)), Zeros.KEPT, None
)
# The vectors of an SVD or an eigendecomposition, and its values.
DECOMPOSITION = opaque("decomposition", Sort.DECOMPOSITION)
SPECTRUM = opaque("spectrum", Sort.DECOMPOSITION)
# What needs a matrix of full rank: a Cholesky or QR factor, or a log-determinant.
FACTOR = opaque("factor", Sort.DECOMPOSITION, identity=Identity.BY_TEXT)
FOURIER = opaque("fourier", Sort.DECOMPOSITION, identity=Identity.BY_TEXT)
