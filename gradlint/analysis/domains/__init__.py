"""What is known of a value: one small class for each kind of knowledge, and their product."""

from __future__ import annotations

from typing import NamedTuple

from gradlint.analysis.domains.evidence import NO_EVIDENCE, Evidence, Reaches, Witness
from gradlint.analysis.domains.passage import OPEN, Passage
from gradlint.analysis.domains.structure import UNSTRUCTURED, Structure
from gradlint.ops.intervals import ANY, Range
from gradlint.reasons import Occurrence, Reason

LARGEST_EPSILON = 1e-2


class Bounds(NamedTuple):
    range: Range = ANY
    evidence: Evidence = NO_EVIDENCE
    structure: Structure = UNSTRUCTURED
    passage: Passage = OPEN
    written: float | None = None
    """The value of a constant before a tensor's format rounds it; None if it adapts to that."""
    premise: Reason | None = None
    """What the range rests on beside arithmetic: a condition, a default or a name."""

    @property
    def reaches(self) -> Reaches:
        return self.evidence.reaches

    @property
    def zero(self) -> Witness | None:
        return self.evidence.reaches.get(0.0)

    @property
    def guard(self) -> Reason | None:
        return self.structure.guard

    @property
    def is_surely_guarded(self) -> bool:
        """False for a guard that is a guess, as `maximum(w, low)` is if `low` may be 0."""
        return self.guard is not None and self.guard.says is Occurrence.RULED_OUT

    @property
    def is_epsilon(self) -> bool:
        return self.range.low > 0 and self.range.high <= LARGEST_EPSILON

    @property
    def avoids_zero(self) -> bool:
        return self.range.excludes_zero or self.structure.guard is not None

    def doubted(self, doubt: Reason) -> Bounds:
        return self._replace(evidence=self.evidence.doubted(doubt)) if self.evidence else self

    def guarded(self, guard: Reason) -> Bounds:
        """Return the bounds with a guard in place of any evidence."""
        return Bounds(self.range, NO_EVIDENCE, Structure(guard), Passage(self.passage.flows))
