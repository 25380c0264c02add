"""The `rdjson` format: reviewdog's diagnostics, with fixes as suggestions."""

from __future__ import annotations

from typing import TYPE_CHECKING, TextIO

from gradlint.finding import Finding, Place, Position
from gradlint.report.content import Report, by_confidence, column_in
from gradlint.report.explanation import describe_fix
from gradlint.report.json import JsonObject, write_json
from gradlint.report.repository import in_file, naming_cell
from gradlint.report.suggestion import suggestion_for

if TYPE_CHECKING:
    from gradlint.report.content import Sources


def write(report: Report, out: TextIO) -> None:
    diagnostics = [_diagnostic(finding, report.sources) for finding in report.findings]
    document = {"source": {"name": "gradlint"}, "severity": "WARNING", "diagnostics": diagnostics}
    write_json(document, out)


def _diagnostic(finding: Finding, sources: Sources) -> JsonObject:
    message = f"{finding.name}: {naming_cell(finding.message, finding.place)}"
    if finding.fix:
        message += f"\n\n{describe_fix(finding.fix)}"
    return {
        "message": message,
        "location": _location(finding.place, sources),
        "severity": by_confidence(finding, "ERROR", "WARNING", "INFO"),
        "code": {"value": finding.code},
        "suggestions": _suggestions(finding, sources),
        "related_locations": [
            {"message": naming_cell(message, place), "location": _location(place, sources)}
            for message, place in finding.trace
        ],
    }


def _suggestions(finding: Finding, sources: Sources) -> list[JsonObject]:
    source = sources(finding.filename) if finding.fix else None
    suggestion = suggestion_for(finding, source) if source else None
    if suggestion is None:
        return []
    # A range without columns stands for whole lines, the last one included.
    lines = {"start": {"line": suggestion.first_row}, "end": {"line": suggestion.last_row}}
    return [{"range": lines, "text": suggestion.text}]


def _location(place: Place, sources: Sources) -> JsonObject:
    return {"path": place.filename, "range": _range(in_file(place), sources)}


def _range(place: Place, sources: Sources) -> JsonObject:
    def convert(position: Position) -> JsonObject:
        return {"line": position.row, "column": column_in("utf-8", sources, place, position) + 1}

    return {"start": convert(place.location), "end": convert(place.end_location)}
