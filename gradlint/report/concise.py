"""The `concise` format: one line for each finding."""

from __future__ import annotations

from typing import TextIO

from gradlint.finding import Finding
from gradlint.report.content import Report, address
from gradlint.report.printable import printable
from gradlint.report.styles import HAZARD, PLAIN, STRONG, Line, prose, write_lines


def write(report: Report, out: TextIO) -> None:
    write_lines(map(headline, report.findings), out, colour=report.colour)


def headline(finding: Finding) -> Line:
    return [
        (printable(address(finding.place)), STRONG),
        (": ", PLAIN),
        (printable(finding.code), HAZARD),
        (" ", PLAIN),
        (printable(finding.name), STRONG),
        (": ", PLAIN),
        *prose(finding.message),
    ]
