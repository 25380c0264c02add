"""Repairs, as descriptions. The codemods decide how each is written in a given file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import libcst

    from gradlint.ir.nodes import Node


@dataclass(frozen=True)
class Repair:
    """A change at one node."""

    node: Node
    _: KW_ONLY
    message: str = "guard the operand"
    safe: bool = False
    otherwise: Repair | None = None
    """What to offer where this one cannot be written."""
    also: tuple[Repair, ...] = ()
    """Repairs that belong in the same fix."""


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
    """Clip the first operand to within `margin` of -1 and 1, or to above 1."""

    margin: float
    above_one: bool = False


@dataclass(frozen=True)
class GuardByMask(Repair):
    """Put `fill` in operand `index` wherever `mask` discards the result."""

    index: int
    fill: int
    mask: Node
    condition: Node
    keep_when: bool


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
    """Compute a root or power only where its operand is not 0, and give 0 there."""

    positive_only: bool = False


@dataclass(frozen=True)
class GuardedNorm(Repair):
    """Write a norm, `std` or `hypot` as a root with an epsilon, or an exact guard, inside."""

    exact: bool = False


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
