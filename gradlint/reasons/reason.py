"""What a reason is made of."""

from __future__ import annotations

from enum import Enum, IntEnum, auto
from typing import NamedTuple

from gradlint.finding import Place
from gradlint.ir.nodes import Frame, Node, Syntax


class Basis(Enum):
    """Where a belief comes from."""

    DERIVED = auto()  # from what the code computes
    DECLARED = auto()  # by a comment, a test, a default or an epsilon
    LIBRARY = auto()  # from how a framework behaves
    GUESSED = auto()  # from a name or a habit; it never silences
    OBSERVED = auto()  # in a run


class Occurrence(IntEnum):
    """What a reason says of the singular value, from the least to the most."""

    RULED_OUT = auto()
    UNLIKELY = auto()  # it takes a coincidence, or nothing is known
    ORDINARY = auto()  # an ordinary input gives it
    MADE = auto()  # the code makes it, or expects it
    OBSERVED = auto()


class Activity(Enum):
    """What a reason says of whether a gradient passes through an operation."""

    ACTIVE = auto()
    OPEN = auto()
    DOUBTED = auto()  # open, with a sign that none does
    IDLE = auto()


class Site(NamedTuple):
    """A place that is no operation, such as the line of a `def`."""

    frame: Frame
    syntax: Syntax


class Reason(NamedTuple):
    says: Occurrence | Activity
    site: Node | Site | Place
    text: str
    basis: Basis = Basis.DERIVED
    id: str = ""
    """Its name in the catalogue. A rule pack's reason has none."""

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
    def ruled_out(cls, site: Node, text: str) -> Reason:
        return cls(Occurrence.RULED_OUT, site, text)

    @classmethod
    def trained(cls, site: Node, text: str) -> Reason:
        """For a hazard that lies on no gradient's way, such as one of an optimizer."""
        return cls(Activity.ACTIVE, site, text)

    @property
    def strength(self) -> Occurrence:
        assert isinstance(self.says, Occurrence), "a reason about activity has no strength"
        return self.says

    @property
    def is_doubt(self) -> bool:
        """Whether it speaks against the singular value."""
        return isinstance(self.says, Occurrence) and self.says < Occurrence.ORDINARY


def weakest(*reasons: Reason) -> Reason:
    """Return the weakest link of an argument."""
    return min(reasons, key=lambda reason: reason.strength)
