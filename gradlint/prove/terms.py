"""A slice as a small typed expression over one sample: numbers, scalars and short vectors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from gradlint.ir.nodes import Node
from gradlint.ops import Op
from gradlint.ops.intervals import ANY, Range

Fill = tuple[float, ...]
"""The elements of an input."""


class NoProof(Exception):
    """Why there is no script, or no result of one, as a sentence for the user."""


class Sort(Enum):
    NUMBER = auto()  # of Python
    REAL = auto()
    TRUTH = auto()


class Origin(Enum):
    """What the code says of an input's value."""

    FREE = auto()  # at most its range
    DEFAULT = auto()
    GRID = auto()
    CONSTANT = auto()  # that it never changes, though gradlint cannot compute it


@dataclass(eq=False)
class Term:
    op: str
    """An `Op`, or a variant of one that the frameworks spell differently, such as `log10`."""
    operands: tuple[Term, ...] = ()
    sort: Sort = Sort.REAL
    length: int = 0
    """0 for a scalar."""
    value: float = 0.0
    """Of a constant."""
    name: str | None = None
    """What the author calls it. It is the user's text, and not yet fit for a script."""
    dtype: str = "float32"
    """The precision that it is computed in."""


@dataclass(eq=False)
class Input(Term):
    """A value at which the slice is cut."""

    origin: Origin = Origin.FREE
    rows: tuple[Fill, ...] = ()
    """Of a grid: the only values that it takes."""
    range: Range = ANY
    is_nonzero: bool = False
    """Whether some element must not be 0."""
    is_differentiated: bool = False
    is_mask: bool = False
    has_gaps: bool = False
    is_whole: bool = False
    default: float | None = None
    is_free: bool = True
    """False if it must keep its default, or an ordinary value."""


class Limit(NamedTuple):
    """What a branch, an assertion or a declared assumption says of a term."""

    term: Term
    range: Range
    is_nonzero: bool = False


@dataclass
class Slice:
    result: Term
    sources: dict[Node, Term]
    """The term of each node that is computed in the slice."""
    notes: set[str]
    """What was simplified, as sentences."""
    limits: list[Limit]
    changed: set[str]
    """The arguments whose defaults take another way through the code than the slice does."""


def constant(value: float) -> Term:
    return Term(Op.CONSTANT, sort=Sort.NUMBER, value=value)


def in_order(
    result: Term, operands: Callable[[Term], tuple[Term, ...]] = lambda term: term.operands
) -> list[Term]:
    """Return the terms that a result is made of, each after its operands."""
    done: dict[Term, None] = {}

    def visit(term: Term) -> None:
        if term not in done:
            for each in operands(term):
                visit(each)
            done[term] = None

    visit(result)
    return list(done)


def inputs_of(*results: Term) -> list[Input]:
    terms = (term for result in results for term in in_order(result))
    return list(dict.fromkeys(term for term in terms if isinstance(term, Input)))
