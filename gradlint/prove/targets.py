"""Finds the findings at the place that the user names."""

from __future__ import annotations

from typing import NamedTuple

from gradlint.driver.location import Location
from gradlint.driver.registry import load_rules
from gradlint.engine import Project, hazards
from gradlint.engine.findings import FindingWriter
from gradlint.finding import Finding
from gradlint.outline.module import Module
from gradlint.policy.placement import Owned
from gradlint.report.content import address
from gradlint.settings import Settings
from gradlint.source import Source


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


def targets_in(source: Source, settings: Settings, project: Project) -> list[Target]:
    """Return every hazard of a file, even if it is silenced, unselected or of low confidence."""
    module = project.outline(source)
    found = hazards(module, project, settings, load_rules())
    return [Target(each, module) for each in found]


def targets_at(targets: list[Target], location: Location) -> list[Target]:
    """Return the targets that start at a location, else those that cover it; the surest first."""
    findings = [(each, each.finding(with_fix=False)) for each in targets]
    findings.sort(key=lambda pair: (pair[0].owned.is_low, pair[1].location, pair[1].code))
    starting = [each for each, finding in findings if location.starts(finding.place)]
    return starting or [
        each
        for each, finding in findings
        if location.is_in(finding.place)
        or (finding.operation.filename == finding.filename and location.is_in(finding.operation))
    ]
