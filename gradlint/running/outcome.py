"""What to tell of a run: its findings, and all that the probe could not see."""

from __future__ import annotations

from typing import NamedTuple

from gradlint.finding import Finding
from gradlint.probe.observation import Observation
from gradlint.report.content import address, observed_sentence
from gradlint.running.account import Account
from gradlint.running.diagnosis import Diagnoser


class Outcome(NamedTuple):
    findings: list[Finding]
    warnings: list[str]
    errors: list[str]


def outcome_of(account: Account, diagnoser: Diagnoser, *, has_failed: bool) -> Outcome:
    """`has_failed` says whether the script ended in an error or with a status other than 0."""
    harmful, passing = [], []
    for each in account.observations:
        if each.outcome == "skipped" or (each.outcome == "last" and not has_failed):
            passing.append(each)
        elif not (each.untrained and has_failed):
            harmful.append(each)
    findings = diagnoser.findings(harmful)
    warnings = [] if findings else [_passing(diagnoser, each) for each in _first(passing)]
    errors = [f"the probe failed, and the rest ran unwatched: {it}" for it in account.faults]
    return Outcome(findings, [*warnings, *account.warnings], errors)


def _first(observations: list[Observation]) -> list[Observation]:
    """A gradient that overflows and is skipped is how loss scaling works."""
    named = [
        each
        for each in observations
        if each.birth and not (each.birth.is_overflow and each.phase == "backward")
    ]
    return sorted(named, key=lambda each: each.step)[:1]


def _passing(diagnoser: Diagnoser, observation: Observation) -> str:
    finding = diagnoser.finding(observation)
    return (
        f"{address(finding.operation)}: a loss or gradient was not finite, and the script kept it "
        f"from the weights. {observed_sentence(finding)}"
    )
