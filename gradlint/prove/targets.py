"""Reads the place that the user names, and finds the findings there."""

from __future__ import annotations

import re
from typing import NamedTuple

from gradlint.driver.registry import load_rules
from gradlint.engine import Project, hazards
from gradlint.engine.findings import FindingWriter
from gradlint.engine.ownership import Owned
from gradlint.finding import Finding, Place
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module
from gradlint.prove.terms import NoProof
from gradlint.report.content import address
from gradlint.settings import Settings
from gradlint.source import Source

_NUMBER = "([0-9]{1,9})"
_IN_NOTEBOOK = re.compile(rf"(?is)(.+\.ipynb):(?:cell[ _]?)?{_NUMBER}:{_NUMBER}(?::{_NUMBER})?:?")
_IN_FILE = re.compile(rf"(?is)(?!.+\.ipynb:)(.+?)():{_NUMBER}(?::{_NUMBER})?:?")


class Location(NamedTuple):
    path: str
    cell: int | None
    row: int
    column: int | None


class Target(NamedTuple):
    """A hazard, and the file that it is reported in."""

    owned: Owned
    module: Module

    def finding(self, *, with_fix: bool = True) -> Finding:
        return FindingWriter().finding(self.owned, with_fix)

    @property
    def title(self) -> str:
        finding = self.finding(with_fix=False)
        return f"{address(finding.place)} ({finding.code} {finding.name})"


def parse_location(text: str) -> Location:
    match = _IN_NOTEBOOK.fullmatch(text) or _IN_FILE.fullmatch(text)
    if match is None:
        raise NoProof(
            f"`{text}` is not a place. Write FILE:LINE, or FILE:CELL:LINE for a notebook. "
            "A :COLUMN may follow."
        )
    path, cell, row, column = match.groups()
    return Location(path, int(cell) if cell else None, int(row), int(column) if column else None)


def targets_in(source: Source, settings: Settings, project: Project) -> list[Target]:
    """Return every hazard of a file, even if it is silenced, unselected or of low confidence."""
    module = project.outline(source)
    found = hazards(module, Importer(project, module), settings, load_rules())
    return [Target(each, module) for each in found]


def targets_at(targets: list[Target], location: Location) -> list[Target]:
    """Return the targets that start at a location, else those that cover it; the surest first."""
    findings = [(each, each.finding(with_fix=False)) for each in targets]
    findings.sort(key=lambda pair: (pair[0].owned.is_low, pair[1].location, pair[1].code))
    starting = [each for each, finding in findings if _starts_at(finding.place, location)]
    return starting or [
        each
        for each, finding in findings
        if _covers(finding.place, location)
        or (finding.operation.filename == finding.filename and _covers(finding.operation, location))
    ]


def _starts_at(place: Place, location: Location) -> bool:
    on_line = (place.cell, place.location.row) == (location.cell, location.row)
    return on_line and location.column in (None, place.location.column)


def _covers(place: Place, location: Location) -> bool:
    if place.cell != location.cell:
        return False
    if location.column is None:
        return place.location.row <= location.row <= place.end_location.row
    return place.location <= (location.row, location.column) < place.end_location
