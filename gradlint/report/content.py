"""What every format is given, and the wording that the formats share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from gradlint.finding import Confidence, Finding, Place, Position
from gradlint.report.log_commands import as_line_start
from gradlint.source.columns import Encoding, to_units

if TYPE_CHECKING:
    from gradlint.rulebook.rule import Rule
    from gradlint.source import Source

    Sources = Callable[[str], Source | None]

_Severity = TypeVar("_Severity")
_PHASES = {
    "forward": "in the forward pass of step {}",
    "backward": "in the backward pass of step {}",
    "update": "in the update of step {}",
    "data": "in the data of step {}",
    "diverges": "at step {}",
    "untrained": "in the whole run, of {} updates",
}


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


def column_in(encoding: Encoding, sources: Sources, place: Place, position: Position) -> int:
    """Return the column of one end of `place` in the units of `encoding`, counted from 0."""
    column = position.column - 1
    source = sources(place.filename)
    line = source.line(place.cell, position.row) if source else ""
    return to_units(line, column, encoding) if line else column


def address(place: Place) -> str:
    """Return `file:row:column`, or `file:cell N:row:column` in a notebook."""
    cell = "" if place.cell is None else f"cell {place.cell}:"
    return f"{as_line_start(place.filename)}:{cell}{place.location.row}:{place.location.column}"


def title(finding: Finding) -> str:
    return f"{finding.code} {finding.name}"


def observed_sentence(finding: Finding) -> str:
    """Say what a run showed: "Seen in the backward pass of step 3: `x` is exactly 0." """
    if (observed := finding.observed) is None:
        return ""
    ranks = ", ".join(map(str, observed.ranks))
    where = ranks and f" on rank{'s' * (len(observed.ranks) > 1)} {ranks}"
    when = _PHASES[observed.phase].format(observed.step)
    return f"Seen {when}{where}: {observed.values}."


def by_confidence(
    finding: Finding, high: _Severity, medium: _Severity, low: _Severity
) -> _Severity:
    """Choose among a format's own three severities."""
    severities = {Confidence.HIGH: high, Confidence.MEDIUM: medium, Confidence.LOW: low}
    return severities[finding.confidence]
