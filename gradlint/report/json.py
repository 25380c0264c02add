"""The `json` format: every field of every finding."""

from __future__ import annotations

import json
from typing import TextIO

from gradlint.finding import Finding, Fix, Place
from gradlint.report.content import Report
from gradlint.report.log_commands import without_commands

JsonObject = dict[str, object]


def write(report: Report, out: TextIO) -> None:
    write_json([_finding(finding) for finding in report.findings], out)


def write_json(value: object, out: TextIO) -> None:
    # ASCII output survives any locale, and holds no raw terminal escape.
    out.write(without_commands(json.dumps(value, indent=2, ensure_ascii=True), r"\u0023") + "\n")


def _finding(finding: Finding) -> JsonObject:
    observed = {"observed": finding.observed._asdict()} if finding.observed else {}
    return {
        "code": finding.code,
        "name": finding.name,
        "confidence": finding.confidence,
        "message": finding.message,
        "trigger": finding.trigger,
        **_place(finding.place),
        "operation": _place(finding.operation),
        "trace": [{"message": step.message, **_place(step.place)} for step in finding.trace],
        "fix": _fix(finding.fix) if finding.fix else None,
        **observed,
    }


def _fix(fix: Fix) -> JsonObject:
    return {
        "applicability": fix.applicability,
        "message": fix.message,
        "edits": [{"content": edit.content, **_place(edit.place)} for edit in fix.edits],
    }


def _place(place: Place) -> JsonObject:
    return {
        "filename": place.filename,
        "cell": place.cell,
        "location": place.location._asdict(),
        "end_location": place.end_location._asdict(),
    }
