"""What gradlint says of a fixture."""

import re
from pathlib import Path

from fixture_format import STYLES, Case, Expected

from gradlint import Finding, check_source, fix_source

_HELPER = re.compile(r'\n\n\ndef _(safe_|nonzero_|one_for_)\w+\(.*\n\s+""".*(\n[ \t]+.*)+')


def without_helpers(text: str) -> str:
    """A fixture shows the call of a helper that a fix adds, and not its definition."""
    return _HELPER.sub("", text)


def findings(case: Case, path: Path, text: str | None = None, style: str = "auto") -> list[Finding]:
    return check_source(text or case.source, case.settings(fix_style=style), filename=str(path))


def reported(case: Case, path: Path) -> list[Expected]:
    """Return the findings as a fixture's `!` lines state them."""
    stated = []
    for pair in zip(*(findings(case, path, style=style) for style in STYLES), strict=True):
        fixes = dict.fromkeys(each.fix.applicability if each.fix else "none" for each in pair)
        first = pair[0]
        stated.append(
            Expected(first.location.row, first.name, str(first.confidence), "/".join(fixes))
        )
    return sorted(stated)


def fixed(case: Case, path: Path, style: str, *, unsafe: bool = True) -> str:
    settings = case.settings(fix_style=style, unsafe_fixes=unsafe)
    return fix_source(case.source, settings, filename=str(path))
