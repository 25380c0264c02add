"""Decides whether a finding of the analysis is about what a run has seen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gradlint.finding import Applicability, Finding, Place
from gradlint.probe.observation import Birth, Phase
from gradlint.running.code import Code, contains
from gradlint.source import Source

_OF_DATA = ("GRD203", "GRD405")
_OF_WEIGHTS = "GRD508"
_OF_SINGULAR_POINTS = ("GRD1", "GRD3")
_OF_MISSING_GRADIENTS = "GRD5"
_ROUNDING = 1e-3
_FIRST_USES = 3


class Sighting(NamedTuple):
    """A birth, with its places in the source."""

    phase: Phase
    birth: Birth
    calls: Sequence[Code]
    """The operation, and then its callers."""
    uses: Sequence[Code]
    values: str

    @property
    def sources(self) -> list[Source]:
        codes = [*self.calls, *(self.uses if self.phase == "data" else ())]
        return list({each.source.filename: each.source for each in codes if each.source}.values())

    def is_born_at(self, place: Place) -> bool:
        return _is_at(self.calls[0], place)

    def has_operand_at(self, points: Sequence[float]) -> bool:
        return not self.birth.is_overflow and any(
            each.low in points and each.high in points and 0 not in each.shape
            for each in self.birth.operands
        )

    def fit(self, finding: Finding) -> tuple[int, bool] | tuple[()]:
        """Rank a finding. One at a call is another caller's, unless the run went through it."""
        if self.phase == "data":
            is_met = any(_is_at(each, finding.operation) for each in self.uses)
            return (1, True) if is_met and finding.code in _OF_DATA else ()
        born = self.calls[0].place
        if self.birth.name:
            is_there = (finding.filename, finding.location.row) == (
                born.filename,
                born.location.row,
            )
            return (1, True) if is_there and finding.code == _OF_WEIGHTS else ()
        is_on_the_way = any(_overlap(finding.place, it.place) for it in (*self.calls, *self.uses))
        is_elsewhere = finding.label == "through this call" and not is_on_the_way
        if is_elsewhere or finding.code.startswith(_OF_MISSING_GRADIENTS):
            return ()
        if self.is_born_at(finding.operation):
            return 3, is_on_the_way
        if born in (finding.place, *(step.place for step in finding.trace)):
            return 2, is_on_the_way
        is_next = any(_is_at(each, finding.operation) for each in self.uses[:_FIRST_USES])
        return (1, is_on_the_way) if is_next and contains(finding.operation, born) else ()

    def is_explained_by(self, finding: Finding) -> bool:
        """A guard for the point 0 does nothing for an operand of -3, or for an overflow."""
        if not finding.code.startswith(_OF_SINGULAR_POINTS):
            return True
        operands = self.birth.operands
        is_outside = len(operands) == 1 and _is_plainly_negative(operands[0].high)
        is_exact = finding.fix is not None and finding.fix.applicability is Applicability.SAFE
        return not self.birth.is_overflow and not (is_outside and is_exact)


def _is_plainly_negative(value: float) -> bool:
    """At -1 an `acos` or a `log1p` is on its singular point."""
    return value < -_ROUNDING and abs(value + 1) > _ROUNDING


def _is_at(code: Code, place: Place) -> bool:
    """Before Python 3.11 only the line is known."""
    return code.place == place if code.syntax else _overlap(code.place, place)


def _overlap(first: Place, second: Place) -> bool:
    is_apart = first.end_location <= second.location or second.end_location <= first.location
    return first.filename == second.filename and not is_apart
