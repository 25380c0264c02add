"""Applies the fixes of what a run observed, and no others."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gradlint.driver.fixing import is_fixable
from gradlint.driver.merging import compatible_fixes
from gradlint.finding import Finding
from gradlint.running.code import Program
from gradlint.settings import Settings
from gradlint.source import Source, parse


class Change(NamedTuple):
    old: Source
    new: Source
    fixed: int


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
