"""The fix loop: apply the fixes that do not collide, lint again, and repeat."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from gradlint.driver.baseline import Accepted
from gradlint.driver.lint import Linted, lint
from gradlint.driver.merging import compatible_fixes
from gradlint.driver.suppression import suppression_replacements
from gradlint.finding import Applicability, Finding, Helper
from gradlint.settings import Settings
from gradlint.source import Source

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
    helpers: tuple[Helper, ...] = ()
    """Those that the fixes defined here, because the `helpers` module lacks them."""


def is_fixable(finding: Finding, settings: Settings) -> bool:
    fix = finding.fix
    return fix is not None and (settings.unsafe_fixes or fix.applicability is Applicability.SAFE)


def fix_all(
    source: Source, settings: Settings, project: Project, accepted: Accepted | None = None
) -> Source:
    """Return the source with every fix applied that the settings allow. May raise FixError."""
    return apply_fixes(source, settings, project, accepted).source


def apply_fixes(
    source: Source,
    settings: Settings,
    project: Project,
    accepted: Accepted | None,
    is_wanted: Callable[[Finding], bool] = lambda _: True,
) -> Rewritten:
    linted = lint(source, settings, project, accepted)
    dependencies = dict(linted.dependencies)
    seen = {source.digest}
    total = 0
    helpers: list[Helper] = []
    while True:
        fixable = [it for it in linted.findings if is_fixable(it, settings) and is_wanted(it)]
        replacements, fixed = compatible_fixes(source, fixable) if fixable else ([], [])
        if not fixed:
            return Rewritten(source, total, linted._replace(dependencies=dependencies), (*helpers,))
        codes = ", ".join(sorted({finding.code for finding in fixed}))
        source = source.edited(replacements)
        if source.digest in seen or len(seen) > _MAX_PASSES:
            raise FixError(f"the fixes for {codes} never come to an end")
        seen.add(source.digest)
        total += len(fixed)
        helpers += [helper for each in fixed if each.fix for helper in each.fix.helpers]
        linted = still_readable(linted, lint(source, settings, project, accepted), codes)
        dependencies |= linted.dependencies


def add_ignores(
    source: Source, settings: Settings, project: Project, accepted: Accepted | None
) -> Rewritten:
    before = lint(source, settings, project, accepted)
    replacements = suppression_replacements(source, before.findings)
    if not replacements:
        return Rewritten(source, 0, before)
    source = source.edited(replacements)
    after = still_readable(before, lint(source, settings, project, accepted), "--add-ignores")
    return Rewritten(source, len(before.findings) - len(after.findings), after)


def still_readable(before: Linted, after: Linted, cause: str) -> Linted:
    if len(after.unreadable) > len(before.unreadable):
        raise FixError(f"the changes for {cause} would break the code ({after.unreadable[-1]})")
    return after
