"""Asks the ordinary analysis which of its rules describes what was observed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from gradlint.driver.registry import load_rules
from gradlint.engine import Project, analyse
from gradlint.finding import Finding, Place
from gradlint.probe.observation import Observation
from gradlint.running.code import Code, contains
from gradlint.settings import Settings
from gradlint.source import Source, UnreadableSource
from gradlint.source.stack import with_deep_stack


class Explainer:
    def __init__(self, settings_of: Callable[[Source], Settings]) -> None:
        self._settings_of = settings_of
        self._project = Project({})

    def finding(
        self, calls: Sequence[Code], uses: Sequence[Code], observation: Observation
    ) -> Finding | None:
        """Return the finding for a value that was born in `calls[0]`, and went on to `uses`."""
        sources = {each.source.filename: each.source for each in calls if each.source}
        found = [each for source in sources.values() for each in self._findings(source)]
        ranked = [(rank, each) for each in found if (rank := _fit(each, calls, uses))]
        return max(ranked, key=lambda pair: pair[0])[1] if ranked else None

    def _findings(self, source: Source) -> Sequence[Finding]:
        settings = replace(self._settings_of(source), strict=True)
        try:
            analysed = with_deep_stack(
                lambda: analyse(source, settings, load_rules(), self._project)
            )
        except (UnreadableSource, RecursionError):
            return []
        return [
            it for it in analysed.findings if not it.code.startswith("GRD50") or it.code == "GRD508"
        ]


def _fit(finding: Finding, calls: Sequence[Code], uses: Sequence[Code]) -> int:
    born, operation = calls[0], finding.operation
    if not any(_overlap(finding.place, each.place) for each in (*calls, *uses)):
        if finding.place.filename != born.place.filename:
            return 0
    if operation == born.place:
        return 4
    if born.syntax is None and _overlap(operation, born.place):
        return 3
    named = [finding.place, *(step.place for step in finding.trace)]
    if born.place in named:
        return 2
    return int(
        any(operation == each.place for each in uses[:3]) and contains(operation, born.place)
    )


def _overlap(first: Place, second: Place) -> bool:
    is_same_file = first.filename == second.filename
    return (
        is_same_file
        and first.location < second.end_location
        and second.location < first.end_location
    )
