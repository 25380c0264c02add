"""Where an operation, or one of its derivatives, is not finite."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from gradlint.ops.formats import FLOAT32, FloatFormat
from gradlint.ops.intervals import ANY, INF, SIGNED_UNIT, Range


class Family(Enum):
    """Operations that break in the same way, and so share a rule and a repair."""

    ROOT = auto()
    NORM = auto()
    DIVISION = auto()
    LOG = auto()
    EDGE = auto()  # vertical at the ends of its domain, as `acos` is
    POWER = auto()
    ANGLE = auto()
    EXPONENTIAL = auto()


class Regime(NamedTuple):
    """How an operation is used."""

    format: FloatFormat = FLOAT32
    order: int = 1
    """The highest derivative that is taken."""
    exponent: float | None = None
    """Of a power, if it is known."""


class Singular(NamedTuple):
    family: Family
    title: str
    points: tuple[float, ...] = (0.0,)
    domain: Range = ANY
    """Outside this the gradient is not finite either."""
    order: int = 1
    """The lowest derivative that breaks at the points. 0 is the value itself."""
    position: int = 0
    """Which operand this is about."""
    regular: int = 1
    """A value at which all is finite."""

    def __call__(self, regime: Regime) -> Singular:
        """Most operations are singular in the same places however they are used."""
        return self


SingularRule = Callable[[Regime], Singular | None]


def edges(title: str, *, order: int = 1, domain: Range = SIGNED_UNIT) -> Singular:
    return Singular(Family.EDGE, title, (1.0, -1.0), domain, order, regular=0)


def overflow(*, both_ways: bool = False) -> SingularRule:
    def singular(regime: Regime) -> Singular:
        limit = float(regime.format.largest_exponent)
        domain = Range(-limit if both_ways else -INF, limit)
        return Singular(Family.EXPONENTIAL, "exponential", (), domain, order=0, regular=0)

    return singular
