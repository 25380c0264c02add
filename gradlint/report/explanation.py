"""A finding in a few lines of plain text, for formats that have no field for evidence."""

from __future__ import annotations

from gradlint.finding import Finding, Fix
from gradlint.report.content import address
from gradlint.report.printable import printable


def explain(finding: Finding, opening: str) -> str:
    """Return `opening`, a line for each step of the trace, and one for the fix."""
    lines = opening.split("\n")
    lines += [f"  {address(step.place)}: {step.message}" for step in finding.trace]
    if finding.fix:
        lines.append(describe_fix(finding.fix))
    return "\n".join(map(printable, lines))


def describe_fix(fix: Fix) -> str:
    return f"fix ({fix.applicability}): {fix.message}"
