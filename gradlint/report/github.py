"""The `github` format: an annotation for each finding, and a table in the step summary."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TextIO

from gradlint.finding import Finding
from gradlint.report.content import Report, address, by_confidence, title
from gradlint.report.explanation import explain
from gradlint.report.printable import printable, without_controls
from gradlint.report.repository import in_file, repository_path
from gradlint.report.step_summary import append_step_summary

_MESSAGE_ESCAPES = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_MESSAGE = str.maketrans(_MESSAGE_ESCAPES)
_IN_PROPERTY = str.maketrans({**_MESSAGE_ESCAPES, ":": "%3A", ",": "%2C"})


def write(report: Report, out: TextIO) -> None:
    path_of = cache(repository_path)
    out.writelines(_annotation(finding, path_of) for finding in report.findings)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            append_step_summary(report.findings, Path(summary))
        except OSError as error:
            problem = f"cannot write the step summary to {summary}: {error.strerror}"
            out.write(_command("warning", {"title": "gradlint"}, problem))


def _annotation(finding: Finding, path_of: Callable[[str], Path]) -> str:
    _, _, start, end = in_file(finding.place)
    properties: dict[str, object] = {
        "title": title(finding),
        "file": path_of(finding.filename).as_posix(),
        "line": start.row,
        "endLine": end.row,
    }
    if start.row == end.row:  # GitHub takes columns only for an annotation of one line.
        properties |= {"col": start.column, "endColumn": end.column}
    # The job's log shows the message alone, so the message repeats the place.
    opening = f"{printable(address(finding.place))}: {title(finding)}: {finding.message}"
    level = by_confidence(finding, "error", "warning", "notice")
    return _command(level, properties, explain(finding, opening))


def _command(name: str, properties: dict[str, object], message: str) -> str:
    fields = ",".join(
        f"{key}={str(value).translate(_IN_PROPERTY)}" for key, value in properties.items()
    )
    # The runner looks for no second command in this line, so the path can stay exact.
    return f"::{name} {without_controls(fields)}::{printable(message.translate(_IN_MESSAGE))}\n"
