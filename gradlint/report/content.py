"""What every format is given, and the wording that the formats share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from gradlint.finding import Confidence, Finding, Place

if TYPE_CHECKING:
    from gradlint.rulebook.rule import Rule
    from gradlint.source import Source

    Sources = Callable[[str], Source | None]


class Report(NamedTuple):
    findings: Sequence[Finding]
    sources: Sources
    rules: Callable[[], Sequence[Rule]]
    colour: bool


def line_at(sources: Sources, place: Place, row: int) -> str | None:
    """Return a row of the file or cell that `place` is in, if there is such a row."""
    source = sources(place.filename)
    if source is None or not 1 <= row <= source.line_count(place.cell):
        return None
    return source.line(place.cell, row)


def address(place: Place) -> str:
    """Return `file:row:column`, or `file:cell N:row:column` in a notebook."""
    cell = "" if place.cell is None else f"cell {place.cell}:"
    return f"{place.filename}:{cell}{place.location.row}:{place.location.column}"


def title(finding: Finding) -> str:
    return f"{finding.code} {finding.name}"


def by_confidence(finding: Finding, high: str, medium: str, low: str) -> str:
    """Choose among a format's own three words for severity."""
    words = {Confidence.HIGH: high, Confidence.MEDIUM: medium, Confidence.LOW: low}
    return words[finding.confidence]
