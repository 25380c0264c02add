"""The record of one operation: all that is true of it in every framework."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

from gradlint.ops import intervals
from gradlint.ops.intervals import ANY, Range
from gradlint.ops.singular import Family, Regime, SingularRule

Vector = Sequence[float]
IntervalRule = Callable[..., Range]


class Sort(Enum):
    UNKNOWN = auto()  # a value from code that is not seen
    SOURCE = auto()  # a value made from nothing
    VIEW = auto()  # keeps every value and its gradient
    COPY = auto()  # keeps every value, and drops the gradient
    ARRANGEMENT = auto()  # picks or gathers values
    SELECTION = auto()  # (condition, if true, if false), with both sides computed
    ELEMENTWISE = auto()
    REDUCTION = auto()  # one value for each vector along an axis
    ALONG_AXIS = auto()  # a vector for each
    DECOMPOSITION = auto()
    COMPARISON = auto()
    FINITENESS_TEST = auto()
    TEST = auto()  # any other truth value
    DIFFERENTIATION = auto()


class Zeros(Enum):
    """What an operation makes of operands that are 0."""

    SAME = auto()  # it is 0 exactly where its operand is: `abs`, `tanh`
    GATHERED = auto()  # of operands that are not negative, it is 0 only where they are: `sum`
    KEPT = auto()  # it is 0 there, and elsewhere too: `sin`, a product
    LOST = auto()


class Identity(Enum):
    """When two nodes of an operation are sure to hold the same values."""

    BY_INPUTS = auto()
    BY_UNORDERED_INPUTS = auto()
    BY_TEXT = auto()  # the inputs leave something out, such as the shape of a reshape
    NEVER = auto()


_NEEDS_VALUE = (Sort.ELEMENTWISE, Sort.REDUCTION, Sort.ALONG_AXIS, Sort.COMPARISON)


@dataclass(frozen=True, slots=True)
class Operation:
    name: str
    sort: Sort
    value: Callable[..., Any] | None
    """On floats, or on vectors of them, with the infinities and NaNs that a framework gives."""
    interval: IntervalRule
    """The range of the result, given one for each operand."""
    zeros: Zeros
    singular: SingularRule | None
    passes_gradient: bool = True
    is_linear: bool = False
    """Whether its slope is constant, piece by piece, so that an infinite value cannot spoil it."""
    saturates: bool = False
    """Whether a large operand takes it exactly to an end of its range."""
    keeps_integers: bool = False
    identity: Identity = Identity.BY_INPUTS
    is_abstract: bool = False
    """Whether it stands for many functions, and so has no value."""

    def __post_init__(self) -> None:
        if self.sort in _NEEDS_VALUE and self.value is None and not self.is_abstract:
            raise TypeError(f"the operation `{self.name}` has no value")

    @property
    def families(self) -> set[Family]:
        """The ways in which it can be singular. Those of a power depend on the exponent."""
        regimes = [Regime(exponent=each) for each in (None, 0.5, -1.0)]
        found = map(self.singular, regimes) if self.singular else ()
        return {each.family for each in found if each}


def _constructor(sort: Sort) -> Callable[..., Operation]:
    return lambda name, *parts, **more: Operation(name, sort, *parts, **more)


elementwise = _constructor(Sort.ELEMENTWISE)
reduction = _constructor(Sort.REDUCTION)
along_axis = _constructor(Sort.ALONG_AXIS)


def increasing(
    name: str,
    value: Callable[[float], float],
    domain: Range = ANY,
    image: Range = ANY,
    **parts: Any,
) -> Operation:
    """Return the record of a function that maps `domain` onto `image` and never falls."""
    interval = partial(intervals.increasing, value, domain=domain, image=image)
    return Operation(name, Sort.ELEMENTWISE, value, interval, **parts)


def opaque(name: str, sort: Sort, values: Range = ANY, **parts: Any) -> Operation:
    """Return the record of an operation whose result says nothing of its operands."""
    return Operation(name, sort, None, always(values), Zeros.LOST, None, **parts)


def always(result: Range) -> IntervalRule:
    return lambda *_: result


def same(x: Range, *_: Range) -> Range:
    return x
