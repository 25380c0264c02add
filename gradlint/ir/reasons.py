"""Why something is believed of a value. Policy weighs reasons, and `explain` prints them."""

from __future__ import annotations

from enum import Enum, IntEnum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from gradlint.ir.nodes import Frame, Node, Syntax


class Basis(Enum):
    """Where a belief comes from."""

    DERIVED = auto()  # from what the code computes
    DECLARED = auto()  # by a test, an assertion, a default or a docstring
    CALLERS = auto()  # true of all of the function's callers
    LIBRARY = auto()  # from how a framework behaves
    GUESSED = auto()  # from a name


class Occurrence(IntEnum):
    """What a reason says of the singular value, from the least to the most."""

    RULED_OUT = auto()
    UNLIKELY = auto()  # it takes a coincidence, or nothing is known
    ORDINARY = auto()  # an ordinary input gives it
    MADE = auto()  # the code makes it, or expects it


class Demand(Enum):
    """What a reason says of whether anyone takes the gradient."""

    ROOT = auto()
    UNKNOWN = auto()
    INFERENCE = auto()  # unknown, with signs that nobody does
    NEVER = auto()


class Site(NamedTuple):
    """A place that is no operation, such as the line of a `def`."""

    frame: Frame
    syntax: Syntax


class Reason(NamedTuple):
    says: Occurrence | Demand
    site: Node | Site
    text: str
    basis: Basis = Basis.DERIVED

    @classmethod
    def made(cls, site: Node, text: str) -> Reason:
        return cls(Occurrence.MADE, site, text)

    @classmethod
    def ordinary(cls, site: Node, text: str) -> Reason:
        return cls(Occurrence.ORDINARY, site, text)

    @classmethod
    def unlikely(cls, site: Node, text: str) -> Reason:
        return cls(Occurrence.UNLIKELY, site, text)

    @classmethod
    def ruled_out(cls, site: Node, text: str, basis: Basis = Basis.DERIVED) -> Reason:
        return cls(Occurrence.RULED_OUT, site, text, basis)

    @classmethod
    def trained(cls, site: Node, text: str) -> Reason:
        """For a hazard that lies on no gradient's way, such as one of an optimizer."""
        return cls(Demand.ROOT, site, text)

    @classmethod
    def gave_up(cls, site: Node) -> Reason:
        return cls.unlikely(site, "unknown: the code around this is too long to search")

    @property
    def strength(self) -> Occurrence:
        assert isinstance(self.says, Occurrence), "a reason about demand has no strength"
        return self.says

    @property
    def is_doubt(self) -> bool:
        """Whether it speaks against the singular value."""
        return isinstance(self.says, Occurrence) and self.says < Occurrence.ORDINARY


def weakest(*reasons: Reason) -> Reason:
    """Return the weakest link of an argument."""
    return min(reasons, key=lambda reason: reason.strength)
