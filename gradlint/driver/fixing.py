"""The fix loop: apply the fixes that do not collide, lint again, and repeat."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from gradlint.driver.baseline import Accepted
from gradlint.driver.directives import read_directives, row_at, stands_alone
from gradlint.driver.lint import Linted, lint
from gradlint.driver.suppression import suppression_replacements
from gradlint.finding import Applicability, Finding
from gradlint.settings import Settings
from gradlint.source import Replacement, Source

if TYPE_CHECKING:
    from gradlint.engine import Project

_MAX_PASSES = 100


class FixError(Exception):
    """A rule's fix is at fault. The source is left as it was."""


class Rewritten(NamedTuple):
    source: Source
    changes: int
    """How many findings were fixed or silenced."""
    linted: Linted
    """What is left, and every file that any pass depended on."""


def is_fixable(finding: Finding, settings: Settings) -> bool:
    fix = finding.fix
    return fix is not None and (settings.unsafe_fixes or fix.applicability is Applicability.SAFE)


def fix_all(
    source: Source, settings: Settings, project: Project, accepted: Accepted | None = None
) -> Source:
    """Return the source with every fix applied that the settings allow. May raise FixError."""
    return apply_fixes(source, settings, project, accepted).source


def apply_fixes(
    source: Source, settings: Settings, project: Project, accepted: Accepted | None
) -> Rewritten:
    linted = lint(source, settings, project, accepted)
    dependencies = dict(linted.dependencies)
    seen = {source.digest}
    total = 0
    while True:
        fixable = [finding for finding in linted.findings if is_fixable(finding, settings)]
        replacements, fixed = _compatible(source, fixable)
        if not fixed:
            return Rewritten(source, total, linted._replace(dependencies=dependencies))
        codes = ", ".join(sorted({finding.code for finding in fixed}))
        source = source.edited(replacements)
        if source.digest in seen or len(seen) > _MAX_PASSES:
            raise FixError(f"the fixes for {codes} never come to an end")
        seen.add(source.digest)
        total += len(fixed)
        linted = _still_readable(linted, lint(source, settings, project, accepted), codes)
        dependencies |= linted.dependencies


def add_ignores(
    source: Source, settings: Settings, project: Project, accepted: Accepted | None
) -> Rewritten:
    before = lint(source, settings, project, accepted)
    replacements = suppression_replacements(source, before.findings)
    if not replacements:
        return Rewritten(source, 0, before)
    source = source.edited(replacements)
    after = _still_readable(before, lint(source, settings, project, accepted), "--add-ignores")
    return Rewritten(source, len(before.findings) - len(after.findings), after)


def _still_readable(before: Linted, after: Linted, cause: str) -> Linted:
    if len(after.unreadable) > len(before.unreadable):
        raise FixError(f"the changes for {cause} would break the code ({after.unreadable[-1]})")
    return after


def _compatible(
    source: Source, findings: Iterable[Finding]
) -> tuple[list[Replacement], list[Finding]]:
    """Choose fixes that do not touch each other. The others wait for the next pass."""
    taken = bytearray(len(source.text) + 1)
    chosen: set[Replacement] = set()
    fixed = []
    comment_starts: dict[int, int] | None = None
    for finding in findings:
        if comment_starts is None:
            comment_starts = _comments_above(source)
        edits = _replacements(source, finding, comment_starts)
        new = [edit for edit in edits if edit not in chosen or not _can_be_shared(edit)]
        if not edits or any(taken.find(1, start, end + 1) >= 0 for start, end, _ in new):
            continue
        for start, end, _ in new:
            taken[start : end + 1] = b"\1" * (end + 1 - start)
        chosen.update(new)
        fixed.append(finding)
    return sorted(chosen), fixed


def _replacements(
    source: Source, finding: Finding, comment_starts: dict[int, int]
) -> list[Replacement]:
    """Return the edits of a fix as offsets, in order."""
    merged: dict[tuple[int, int], str] = {}
    for edit in finding.fix.edits if finding.fix else ():
        start, end = source.span(edit.place)
        if not source.can_edit(start, end):
            return []
        if start == end and edit.content.endswith(("\n", "\r")):
            start = end = comment_starts.get(start, start)
        # Insertions at one point keep the order in which the fix lists them.
        merged[start, end] = merged.get((start, end), "") + edit.content
    return sorted(Replacement(*span, content) for span, content in merged.items())


def _comments_above(source: Source) -> dict[int, int]:
    """Map the start of each line to the start of the suppression comment above it, if any.

    New lines go above such a comment, or it would come to cover them instead.
    """
    starts = source.line_starts
    return {
        starts[directive.row - 1]: starts[row_at(source, directive.start) - 1]
        for directive in reversed(read_directives(source))
        if directive.kind == "ignore"
        and directive.row <= len(starts)
        and stands_alone(source, directive.comment)
    }


def _can_be_shared(edit: Replacement) -> bool:
    """Two fixes that add the same import need it once. Two that add a `)` need it twice."""
    return edit.start < edit.end or "\n" in edit.content or "\r" in edit.content
