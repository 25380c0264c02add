"""What gradlint reports: findings, their evidence and their fixes, as plain values."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple


class Confidence(StrEnum):
    """How strong the evidence is that the singular value occurs."""

    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class Applicability(StrEnum):
    """Whether a fix keeps every result that was right (safe), or may change one (unsafe)."""

    SAFE = "safe"
    UNSAFE = "unsafe"


class Position(NamedTuple):
    """A row and a column, both counted from 1. Columns count code points."""

    row: int
    column: int


class Place(NamedTuple):
    """A range of a file, or of one notebook cell. The end is exclusive."""

    filename: str
    cell: int | None
    location: Position
    end_location: Position


class Step(NamedTuple):
    """One piece of the evidence for a finding."""

    message: str
    place: Place


class Edit(NamedTuple):
    """Replaces the text at `place` by `content`. An empty range inserts."""

    content: str
    place: Place


class Helper(NamedTuple):
    """A function that belongs in the module of the `helpers` setting."""

    path: str
    imports: tuple[str, ...]
    definition: str
    """Indented with tabs."""


class Fix(NamedTuple):
    """Edits to the finding's own file. They do not overlap, and apply together or not at all."""

    applicability: Applicability
    message: str
    edits: tuple[Edit, ...]
    helpers: tuple[Helper, ...] = ()
    """What the edits define only because that module lacks it. Once it is there, they import it."""


class Observed(NamedTuple):
    """What a run showed of a finding."""

    phase: str
    """forward, backward, update, data, diverges or untrained."""
    step: int
    """How many updates came before."""
    values: str
    ranks: tuple[int, ...] = ()
    """The processes of a distributed run in which it was born."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding:
    """One hazard: where it is, the input that breaks it, the evidence and the repair."""

    code: str
    name: str
    confidence: Confidence
    message: str
    place: Place
    operation: Place
    """The singular operation. For a mask rule it is not the reported call."""
    trigger: str = ""
    label: str = ""
    """A few words to print under the reported code."""
    scope: str = ""
    """The qualified name of the enclosing function, empty at module level."""
    trace: tuple[Step, ...] = ()
    fix: Fix | None = None
    assumption: Step | None = None
    """What the author could declare to rule the hazard out, and where its subject is read."""
    observed: Observed | None = None

    @property
    def filename(self) -> str:
        return self.place.filename

    @property
    def cell(self) -> int | None:
        return self.place.cell

    @property
    def location(self) -> Position:
        return self.place.location

    @property
    def end_location(self) -> Position:
        return self.place.end_location
