"""Lints one source: the engine's findings, less those unselected, silenced or accepted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from string import digits
from typing import TYPE_CHECKING, NamedTuple

from gradlint.config.selection import selected_codes
from gradlint.driver.baseline import Accepted, entry_of, without_accepted
from gradlint.driver.own_findings import UNUSED_IGNORE, unread_declaration, unreadable_source
from gradlint.driver.registry import load_catalogue, rules_for
from gradlint.driver.suppression import Suppressions
from gradlint.driver.unused_ignores import unused_ignores
from gradlint.finding import Confidence, Finding, Place
from gradlint.policy.confidence import is_shown
from gradlint.settings import Settings
from gradlint.source import Source, UnreadableSource
from gradlint.source.limits import TOO_DEEP
from gradlint.source.stack import with_deep_stack

if TYPE_CHECKING:
    from gradlint.engine import Project


class Linted(NamedTuple):
    findings: list[Finding]
    dependencies: Mapping[str, str | None]
    unreadable: list[UnreadableSource]
    """Why the source, or some of its cells, could not be analysed, whether reported or not."""
    stale: Accepted
    """The accepted findings that are no longer there."""
    hidden: int
    """How many findings are there, and accepted."""


def lint_source(
    source: Source, settings: Settings, project: Project, accepted: Accepted | None = None
) -> list[Finding]:
    """Return the findings to report, in order. `accepted` comes from `Baseline.accepted`."""
    return lint(source, settings, project, accepted).findings


def lint(
    source: Source, settings: Settings, project: Project, accepted: Accepted | None = None
) -> Linted:
    return with_deep_stack(lambda: _lint(source, settings, project, accepted))


def _lint(
    source: Source, settings: Settings, project: Project, accepted: Accepted | None
) -> Linted:
    from gradlint.engine import Analysed, analyse
    from gradlint.policy.merging import precedence

    catalogue = load_catalogue()
    codes = selected_codes(settings, catalogue)

    prefixes = {code.rstrip(digits) for code in catalogue}
    may_name_a_rule = any(word in source.text for word in {"gradlint", "GRD", *prefixes})
    # A comment that only --strict needs does not count as unused.
    with_low = settings.strict or may_name_a_rule
    rules = rules_for(codes)
    if not may_name_a_rule:
        rules = precedence(tuple(rules)).rivals_of(codes)

    def wanted(code: str, confidence: Confidence) -> bool:
        return code in codes and is_shown(confidence, strict=settings.strict)

    analysis = Analysed()
    failure = None
    try:
        analysis = analyse(source, settings, rules, project, wanted, with_low=with_low)
    except UnreadableSource as error:
        failure = error
    except RecursionError:
        failure = UnreadableSource(TOO_DEEP)
    unreadable = [*source.skipped, *([failure] if failure else [])]
    findings = [*analysis.findings, *(unreadable_source(source.filename, it) for it in unreadable)]
    if findings or may_name_a_rule:
        suppressions = Suppressions(source)
        # An earlier release reported some hazards at a call. What silenced them there still does.
        new = without_accepted(analysis.repeats, source, accepted)
        moved = {
            _cause(it) for it in analysis.repeats if suppressions.silences(it) or it not in new
        }
        findings = [
            it for it in findings if not suppressions.silences(it) and _cause(it) not in moved
        ]
        for each in analysis.idle:
            suppressions.silences(each)
        own = [
            unread_declaration(it.message, source.place(it.start, it.end)) for it in analysis.faults
        ]
        # Code that was not read may hold the cause of what a comment silences.
        if UNUSED_IGNORE in codes and not unreadable and analysis.has_read_all:
            own += unused_ignores(source, suppressions, catalogue, {rule.code for rule in rules})
        findings += [finding for finding in own if not suppressions.silences(finding)]
    stale: Accepted = {}
    if accepted and not unreadable and analysis.has_read_all:
        # As for a comment, it is enough that --strict, or a rule that is off, may need the entry.
        present = Counter(entry_of(each, source) for each in (*findings, *analysis.repeats))
        stale = {it: n for it, n in (Counter(accepted) - present).items() if it.code in codes}
        if stale and not with_low:
            stale = _lint(source, replace(settings, strict=True), project, accepted).stale
    findings = sorted((f for f in findings if wanted(f.code, f.confidence)), key=report_order)
    new = without_accepted(findings, source, accepted)
    return Linted(new, analysis.dependencies, unreadable, stale, len(findings) - len(new))


def _cause(finding: Finding) -> tuple[str, Place]:
    return finding.code, finding.operation


def report_order(finding: Finding) -> tuple[object, ...]:
    where = (finding.filename, finding.cell or 0, finding.location, finding.end_location)
    return (*where, finding.code, finding.message)
