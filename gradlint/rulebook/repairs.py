"""Repairs, as descriptions. The codemods decide how each is written in a given file."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, auto
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import libcst

    from gradlint.ir.nodes import Node


class Effect(Enum):
    """What a repair does to the program. Whether that is safe there is for policy to say."""

    ZERO_SLOPE = auto()  # every value stays, and the gradient at the point becomes 0
    UNIT_DIVISOR = auto()  # a divisor of 0 becomes 1
    ZERO_TERM = auto()  # a filler in a factor of 0, as in `p * log(p)`
    DISCARDED = auto()  # a filler in the elements that a mask throws away
    STABLE_FORM = auto()  # the same function, computed in another way
    EPSILON = auto()  # values move by about an epsilon
    OTHER = auto()


@dataclass(frozen=True)
class Repair:
    """A change at one node."""

    node: Node
    _: KW_ONLY
    message: str = "guard the operand"
    effect: Effect = Effect.OTHER
    cost: str = ""
    """What it changes, for a repair that its rule knows to be unsafe."""
    safe: bool = False
    """For a repair of no listed effect, that its author vouches for it."""
    otherwise: Repair | None = None
    """What to offer where this one cannot be written."""
    instead: Repair | None = None
    """What to offer in place of the whole fix, where any part of it cannot be written."""
    also: tuple[Repair, ...] = ()
    """Repairs that belong in the same fix."""
    path: Collection[Node] = ()
    """Under a mask, the operations between this one and the mask."""


@dataclass(frozen=True)
class Floor(Repair):
    """Keep operand `index` at or above `low`, by default the `epsilon` setting."""

    index: int = 0
    low: float | None = None


@dataclass(frozen=True)
class AddEpsilon(Repair):
    """Add the `epsilon` setting to the first operand."""


@dataclass(frozen=True)
class Margin(Repair):
    """Keep operand `index` by `margin` inside the edges that its domain has."""

    index: int
    margin: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Clip(Repair):
    """Keep the first operand between minus and plus `limit`."""

    limit: float


@dataclass(frozen=True)
class FillGaps(Repair):
    """Put 1 in operand `index` wherever `test` finds no number there."""

    index: int
    test: Node


@dataclass(frozen=True)
class GuardByMask(Repair):
    """Put `fill` in operand `index` wherever `mask` discards the result."""

    index: int
    fill: float
    mask: Node
    condition: Node
    keep_when: bool
    is_never_zero: bool = False
    """Whether 0 is the singular point, and no finite result that is kept comes of a 0."""


@dataclass(frozen=True)
class GuardByTest(Repair):
    """Put `fill` in operand `index` wherever it is `point`, or is not between two ends."""

    index: int
    fill: int
    point: float | None = 0.0
    between: tuple[float | None, float | None] = (None, None)


@dataclass(frozen=True)
class GuardOrigin(Repair):
    """Move the second operand off 0 wherever both are 0."""


@dataclass(frozen=True)
class ExactZero(Repair):
    """Compute a root, power, norm or spread only where it is not 0, and give 0 there."""

    positive_only: bool = False
    inline: bool = False
    """Whether to write the double `where` in place, where no helper can be."""


@dataclass(frozen=True)
class NonzeroNorm(Repair):
    """Keep a norm or a spread that only divides off 0."""


@dataclass(frozen=True)
class SoftenedNorm(Repair):
    """Write a norm, `std` or `hypot` as a root with an epsilon inside."""


@dataclass(frozen=True)
class ZeroQuotient(Repair):
    """Divide only where the divisor is not 0, and give 0 there."""


@dataclass(frozen=True)
class Rewrite(Repair):
    """Replace the node by a formula over the framework's templates, such as `softplus(x)`.

    Each of `operands` names an input of some node; each of `options`, an option of `configured`.
    """

    formula: str
    operands: Mapping[str, tuple[Node, int]] = field(default_factory=dict)
    configured: Node | None = None


@dataclass(frozen=True)
class Replace(Repair):
    """Write a LibCST expression in the node's place, and add the import statements it needs."""

    expression: libcst.BaseExpression
    imports: Sequence[str] = ()


@dataclass(frozen=True)
class SetKeyword(Repair):
    """Pass `name=value` to the call."""

    name: str
    value: float


@dataclass(frozen=True)
class SetOperand(Repair):
    """Replace operand `index` by a number."""

    index: int
    value: float


@dataclass(frozen=True)
class Watch(Repair):
    """Make the tape of a gradient call watch `tensor`."""

    tensor: Node
