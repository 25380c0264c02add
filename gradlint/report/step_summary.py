"""A table for a GitHub job's summary page, since only ten annotations of each level show."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from gradlint.finding import Finding
from gradlint.report import markdown
from gradlint.report.content import address, title

# GitHub discards a step's whole summary once it passes 1 MiB.
_MOST_BYTES = 1_000_000
_TABLE_HEAD = "| Place | Rule | Confidence | Finding | Fix |\n|---|---|---|---|---|\n"


def append_step_summary(findings: Sequence[Finding], path: Path) -> None:
    with path.open("ab") as summary:
        summary.write(_summary(findings, _MOST_BYTES - summary.tell()).encode())


def _summary(findings: Sequence[Finding], room: int) -> str:
    if not findings:
        return "\n### gradlint: no findings\n"
    plural = "s" if len(findings) > 1 else ""
    parts = [f"\n### gradlint: {len(findings)} finding{plural}\n\n", _TABLE_HEAD]
    for shown, finding in enumerate(findings):
        row = _row(finding)
        room -= len(row.encode())
        if room < 0:
            parts.append(f"\n{len(findings) - shown} more are in the log of this step.\n")
            break
        parts.append(row)
    return "".join(parts)


def _row(finding: Finding) -> str:
    fix = finding.fix
    cells = (
        markdown.code(address(finding.place)),
        markdown.escape(title(finding)),
        finding.confidence,
        markdown.sentence(finding.message),
        f"{fix.applicability}: {markdown.sentence(fix.message)}" if fix else "",
    )
    return f"| {' | '.join(cells)} |\n"
