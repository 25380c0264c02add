"""What the probe tells the diagnoser: places, shapes, counts and a few numbers, but no tensor."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Phase = Literal["forward", "backward", "update", "data", "untrained"]
Cause = Literal["no gradient", "zero gradient", "no optimizer", "no update", "cleared", "made anew"]


@dataclass(frozen=True)
class Frame:
    """An expression that was running. Columns count bytes, and are -1 before Python 3.11."""

    file: str
    line: int
    end_line: int
    column: int
    end_column: int


@dataclass(frozen=True)
class Spread:
    """Where in a tensor the values are not finite."""

    value: str
    """The worst of them: NaN, inf or -inf."""
    count: int
    shape: list[int]
    first: list[int]
    dtype: str


@dataclass(frozen=True)
class Operand:
    """The least and the greatest value of an operand, where the result is not finite."""

    low: float
    high: float
    shape: list[int]
    """Of its values, or of its rows."""
    count: int
    first: list[int]
    """How many of its own values or rows those are, and the index of the first."""
    by_rows: bool
    """Whether each of those results was made from a whole row."""
    is_number: bool = False
    """Whether it is no tensor. Then the framework may have swapped the sides of an operator."""


@dataclass(frozen=True)
class Birth:
    """The operation that made a value that is not finite out of others that were."""

    calls: list[Frame]
    """The user's frames, innermost first."""
    operation: str
    spread: Spread
    operands: list[Operand] = field(default_factory=list)
    of_derivative: bool = False
    is_overflow: bool = False
    mask: list[Frame] = field(default_factory=list)
    """Where an infinity was written on purpose, if the operation turned that into NaN."""
    name: str = ""
    """Of the input or the weight that held the value, if no operation was seen to make it."""
    uses: list[Frame] = field(default_factory=list)
    """The first few places that the value went through."""


@dataclass(frozen=True)
class Untrained:
    """Parameters that one cause kept from training."""

    cause: Cause
    names: list[str]
    made: list[Frame]
    cut: list[Frame]


@dataclass(frozen=True)
class Observation:
    phase: Phase
    step: int
    taken: list[Frame]
    """Where the gradient was taken, or the compiled step was called."""
    birth: Birth | None = None
    unknown: str = ""
    """Why there is no birth, or why the true one may lie before this one."""
    growth: dict[str, list[list[float]]] = field(default_factory=dict)
    """For the loss and the gradient, pairs of a step and a size: the first and the last few."""
    untrained: Untrained | None = None
    outcome: Literal["harmful", "skipped", "last"] = "harmful"
    """The script may have kept it from the weights, and then gone on or made no further update."""
    rank: int | None = None
