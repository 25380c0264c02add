"""Applies the fixes of what a run observed, and no others."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gradlint.driver.fixing import is_fixable
from gradlint.driver.helper_modules import extended
from gradlint.driver.merging import compatible_fixes
from gradlint.finding import Finding
from gradlint.running.account import Account
from gradlint.running.code import Program
from gradlint.running.diagnosis import Diagnoser
from gradlint.settings import Settings
from gradlint.source import Source, parse


class Change(NamedTuple):
    old: Source
    new: Source
    fixed: int


def with_shared_helpers(
    findings: Sequence[Finding],
    account: Account,
    program: Program,
    settings_of: Callable[[Source], Settings],
) -> tuple[list[Change], Sequence[Finding]]:
    """Return the changes to the `helpers` module, and the findings whose fixes import from it."""
    modules = extended(
        helper
        for each in findings
        if each.fix and (source := program.source(each.filename))
        if is_fixable(each, settings_of(source))
        for helper in each.fix.helpers
    )
    if not modules:
        return [], findings
    diagnoser = Diagnoser(program, settings_of, [new for _, new in modules])
    anew = {replace(it, fix=None): it for it in diagnoser.findings(account.observations)}
    return (
        [Change(old, new, 0) for old, new in modules],
        [anew.get(replace(each, fix=None), each) for each in findings if each.fix],
    )


def changes(
    findings: Sequence[Finding], program: Program, settings_of: Callable[[Source], Settings]
) -> Iterator[Change]:
    for filename in dict.fromkeys(each.filename for each in findings if each.fix):
        if source := program.source(filename):
            settings = settings_of(source)
            own = [it for it in findings if it.filename == filename and is_fixable(it, settings)]
            replacements, fixed = compatible_fixes(source, own)
            if fixed:
                edited = source.edited(replacements)
                parse(edited)  # A fix that broke the code would raise here, before any write.
                yield Change(source, edited, len(fixed))
