"""Assertions for the tests of a rule pack. The pack need not be installed."""

from __future__ import annotations

import re
from difflib import unified_diff
from textwrap import dedent

from gradlint.driver.merging import compatible_fixes
from gradlint.engine import Project, analyse
from gradlint.finding import Finding
from gradlint.policy.confidence import is_shown
from gradlint.rulebook.rule import Rule
from gradlint.settings import Settings
from gradlint.source import Source, parse
from gradlint.source.stack import with_deep_stack

_MARK = re.compile(r"#\s*reported\s*$")


def assert_rule(
    rule: type[Rule], code: str, *, fixed: str | None = None, settings: Settings | None = None
) -> list[Finding]:
    """Check that a rule reports the lines that end in `# reported` and no others.

    `fixed` is text that the code must hold after the rule's fixes, safe or not. A rule that offers
    a fix fails without it. Return the findings, for further assertions.
    """
    __tracebackhide__ = True
    settings, source = settings or Settings(), Source(dedent(code), "<test>")
    found = with_deep_stack(lambda: analyse(source, settings, [rule()], Project({})).findings)
    shown = [each for each in found if is_shown(each.confidence, strict=settings.strict)]
    lines = source.text.splitlines()
    marked = [row for row, line in enumerate(lines, 1) if _MARK.search(line)]
    if (rows := sorted({each.location.row for each in shown})) != marked:
        details = (f"\n  {it.location.row}: {it.message} [{it.confidence}]" for it in found)
        raise AssertionError(f"{rule.name} reports lines {rows}, not {marked}{''.join(details)}")
    new = source.edited(compatible_fixes(source, shown)[0])
    parse(new)
    changes = "\n".join(unified_diff(lines, new.text.splitlines(), lineterm="", n=0))
    if fixed is None and changes:
        raise AssertionError(f"{rule.name} has a fix. Pass what it writes as `fixed`:\n{changes}")
    if fixed is not None and (not changes or fixed not in new.text):
        raise AssertionError(f"The fix does not write {fixed!r}:\n{changes or 'there is no fix'}")
    return shown
