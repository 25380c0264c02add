"""Reasons to believe that a value takes a given point, and the bounds that carry them."""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto
from types import MappingProxyType
from typing import NamedTuple

from gradlint.facts.ranges import ANY, Range
from gradlint.finding import Confidence
from gradlint.ir.nodes import Node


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
    LITERAL = auto()  # a variable that starts on it
    LITERAL_ELEMENT = auto()  # one of whose elements does
    EPSILON = auto()  # a guard that fails to keep it off
    UNSHIFTED = auto()  # an element that a masked maximum did not see


class Witness(NamedTuple):
    """Why a value can be exactly some point."""

    cause: Cause
    origin: Node
    """The operation that produces the special value."""
    confidence: Confidence
    value: float = 0.0
    """What `origin` is then."""
    through: tuple[Node, ...] = ()
    """Later nodes that matter to the argument: sums, and constants that change nothing."""
    lost_epsilon: Node | None = None
    """A constant that was meant to prevent this, and rounds or is folded away."""
    folded: bool = False

    def via(self, node: Node) -> Witness:
        return self._replace(through=(*self.through[-3:], node))

    def doubted(self) -> Witness:
        return self._replace(confidence=Confidence.LOW)


Reaches = Mapping[float, Witness]
NOTHING: Reaches = MappingProxyType({})
LARGEST_EPSILON = 1e-2
RANK = {Confidence.LOW: 0, Confidence.MEDIUM: 1, Confidence.HIGH: 2}


class Bounds(NamedTuple):
    """The values that a node can take."""

    range: Range = ANY
    reaches: Reaches = NOTHING
    """The points that it is known to take."""
    dips: Witness | None = None
    """Set if it is 0 on paper for some input, and rounding can take it below."""
    is_guarded: bool = False
    """Whether the author keeps it off its singular point, by a guard that a range cannot hold."""
    is_occupied: bool = False
    """Whether some element is known not to be 0."""
    flows: bool = True
    """False where a selection has put a constant in its place."""
    is_shielded: bool = False
    """Whether it is 0 only behind a `relu` that drops the gradient."""
    written: float | None = None
    """The value of a constant before a tensor's precision rounds it; None if it adapts to that."""


def strongest(*witnesses: Witness | None) -> Witness | None:
    present = [each for each in witnesses if each is not None]
    return max(present, key=lambda each: RANK[each.confidence], default=None)


def weakest(*confidences: Confidence) -> Confidence:
    return min(confidences, key=RANK.__getitem__)


def is_epsilon(bounds: Bounds) -> bool:
    return bounds.range.low > 0 and bounds.range.high <= LARGEST_EPSILON
