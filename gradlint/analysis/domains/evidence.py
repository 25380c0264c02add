"""The points that a value does take, each with the input that takes it there."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto
from types import MappingProxyType
from typing import NamedTuple

from gradlint.ir.nodes import Node
from gradlint.ops.intervals import Range
from gradlint.reasons import Reason, weakest

_LONGEST_TRAIL = 4


class Cause(Enum):
    """The ordinary input, or the author's admission, that takes a value to a point."""

    SQUARE = auto()  # an element's square, at 0
    MAGNITUDE = auto()  # its absolute value
    ENERGY = auto()  # a norm or a sum of squares, at a zero vector
    VARIANCE = auto()  # of constant data
    MASK = auto()  # an element of a mask
    COUNT = auto()  # of an empty mask
    SATURATION = auto()  # of a sigmoid, softmax or tanh
    COSINE = auto()  # of parallel vectors
    CANCELLATION = auto()  # a difference of squares
    CLAMP = auto()  # a bound that lies on the point
    FILLED = auto()  # an element that a mask sets to it
    LITERAL = auto()  # a variable that starts on it
    LITERAL_ELEMENT = auto()  # one of whose elements does
    EPSILON = auto()  # a guard that fails to keep it off
    PUSHED = auto()  # an epsilon takes it past the point
    LEARNED = auto()  # a weight, or a layer's output, that has any sign
    OVERLAP = auto()  # a Dice or an IoU of equal regions
    UNSHIFTED = auto()  # an element that a masked maximum did not see


class Witness(NamedTuple):
    """How a value comes to be exactly some point."""

    cause: Cause
    origin: Node
    """The operation that produces the special value."""
    reason: Reason
    """The weakest link of the argument that this happens."""
    value: float = 0.0
    """What `origin` is then."""
    through: tuple[Node, ...] = ()
    """Later nodes that matter to the argument: sums, and constants that change nothing."""
    lost_epsilon: Node | None = None
    """A constant that was meant to prevent this, and rounds or is folded away."""
    folded: bool = False

    @property
    def is_empty_divisor(self) -> bool:
        """Whether the zero is that of a norm, a spread or a count, which people divide by."""
        literals = (Cause.LITERAL, Cause.LITERAL_ELEMENT)
        return self.cause in (Cause.ENERGY, Cause.VARIANCE, Cause.COUNT, *literals)

    def via(self, node: Node) -> Witness:
        return self._replace(through=(*self.through, node)[-_LONGEST_TRAIL:])

    def doubted(self, doubt: Reason) -> Witness:
        return self._replace(reason=weakest(self.reason, doubt))


Reaches = Mapping[float, Witness]


def strongest(*witnesses: Witness | None) -> Witness | None:
    return max(filter(None, witnesses), key=lambda each: each.reason.strength, default=None)


class Evidence(NamedTuple):
    reaches: Reaches = MappingProxyType({})
    below_zero: Witness | None = None
    """Set if the value is 0 on paper for some input, and rounding can make it negative."""

    def __bool__(self) -> bool:
        return bool(self.reaches or self.below_zero)

    @classmethod
    def of_zero(cls, witness: Witness | None, below_zero: Witness | None = None) -> Evidence:
        return cls({0.0: witness} if witness else {}, below_zero)

    def join(self, other: Evidence) -> Evidence:
        """Return the evidence for a value that is one of two."""
        reaches = dict(self.reaches)
        for point, witness in other.reaches.items():
            reaches[point] = strongest(reaches.get(point), witness) or witness
        return Evidence(reaches, strongest(self.below_zero, other.below_zero))

    def within(self, values: Range) -> Evidence:
        reaches = {point: each for point, each in self.reaches.items() if values.contains(point)}
        return Evidence(reaches, self.below_zero if values.low < 0 else None)

    def doubted(self, doubt: Reason) -> Evidence:
        reaches = {point: each.doubted(doubt) for point, each in self.reaches.items()}
        return Evidence(reaches, self.below_zero and self.below_zero.doubted(doubt))


NO_EVIDENCE = Evidence()
