"""The `sarif` format: SARIF 2.1.0, with all that GitHub code scanning asks for."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, TextIO
from urllib.parse import quote

from gradlint import __version__
from gradlint.finding import Finding, Fix, Place, Step
from gradlint.report.content import Report, by_confidence
from gradlint.report.json import JsonObject, write_json
from gradlint.report.line_hashes import line_hashes
from gradlint.report.repository import in_file, naming_cell, repository_path

if TYPE_CHECKING:
    from gradlint.report.content import Sources
    from gradlint.rulebook.rule import Rule

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LONGEST_DESCRIPTION = 1024
# By the first prefix that fits. The analysing rules have that of the untuned benchmark, and
# nothing is known of another pack's.
_PRECISION = {"GRD0": "very-high", "GRD": "low"}


def write(report: Report, out: TextIO) -> None:
    rules = _descriptors(report.rules(), report.findings)
    results = _Results(report.sources, list(rules))
    run = {
        "tool": {
            "driver": {"name": "gradlint", "version": __version__, "rules": [*rules.values()]}
        },
        "columnKind": "unicodeCodePoints",
        "results": [results.result(finding) for finding in report.findings],
    }
    write_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, out)


def _descriptors(rules: Sequence[Rule], findings: Sequence[Finding]) -> dict[str, JsonObject]:
    """Describe each rule by code. A rule without a page falls back on its name."""
    pages = {finding.code: (finding.name, "", "") for finding in findings}
    pages |= {rule.code: (rule.name, rule.summary(), rule.explanation()) for rule in rules}
    return {
        code: {
            "id": code,
            "name": name,
            "shortDescription": {"text": (summary or name)[:_LONGEST_DESCRIPTION]},
            "fullDescription": {"text": (summary or name)[:_LONGEST_DESCRIPTION]},
            "help": {"text": page or name, "markdown": page or name},
            "properties": {
                "tags": ["correctness"],
                **_precision(code),
                "problem.severity": "warning",
            },
        }
        for code, (name, summary, page) in sorted(pages.items())
    }


def _precision(code: str) -> JsonObject:
    levels = (level for prefix, level in _PRECISION.items() if code.startswith(prefix))
    return next(({"precision": level} for level in levels), {})


class _Results:
    """Builds results, and works out what belongs to a whole file only once."""

    def __init__(self, sources: Sources, codes: list[str]) -> None:
        self._sources = sources
        self._rule_index = {code: index for index, code in enumerate(codes)}
        self._uri = cache(_uri)
        self._hashes = cache(self._hash_lines)

    def result(self, finding: Finding) -> JsonObject:
        result: JsonObject = {
            "ruleId": finding.code,
            "ruleIndex": self._rule_index[finding.code],
            "level": by_confidence(finding, "error", "warning", "note"),
            "message": _message(naming_cell(finding.message, finding.place)),
            "locations": [self._location(finding.place)],
            "partialFingerprints": {"primaryLocationLineHash": self._fingerprint(finding.place)},
            "properties": {"confidence": finding.confidence, "trigger": finding.trigger},
        }
        if finding.trace:
            result["codeFlows"] = [{"threadFlows": [{"locations": self._flow(finding)}]}]
        # An edit to a cell is not an edit to the notebook's JSON.
        if finding.fix and finding.fix.edits and finding.cell is None:
            result["fixes"] = [self._fix(finding.filename, finding.fix)]
        return result

    def _flow(self, finding: Finding) -> list[JsonObject]:
        steps = list(finding.trace)
        if steps[-1].place != finding.place:
            steps.append(Step(finding.label or finding.message, finding.place))
        return [
            {"location": {**self._location(place), "message": _message(naming_cell(text, place))}}
            for text, place in steps
        ]

    def _fix(self, filename: str, fix: Fix) -> JsonObject:
        replacements = [
            {"deletedRegion": _region(place), "insertedContent": {"text": content}}
            for content, place in fix.edits
        ]
        change = {"artifactLocation": {"uri": self._uri(filename)}, "replacements": replacements}
        return {
            "description": _message(fix.message),
            "artifactChanges": [change],
            "properties": {"applicability": fix.applicability},
        }

    def _location(self, place: Place) -> JsonObject:
        artifact = {"uri": self._uri(place.filename)}
        return {"physicalLocation": {"artifactLocation": artifact, "region": _region(place)}}

    def _fingerprint(self, place: Place) -> str:
        hashes = self._hashes(place.filename).get(place.cell) or line_hashes("")
        return hashes[min(place.location.row, len(hashes)) - 1]

    def _hash_lines(self, filename: str) -> dict[int | None, list[str]]:
        source = self._sources(filename)
        if source is None or source.cells is None:
            return {None: line_hashes(source.text if source else "")}
        # Equal lines are numbered through the whole notebook, or equal cells would be one alert.
        seen: Counter[int] = Counter()
        cells = enumerate(source.cells, 1)
        return {number: line_hashes(cell, seen) for number, cell in cells if cell}


def _uri(filename: str) -> str:
    path = repository_path(filename)
    return path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))


def _region(place: Place) -> JsonObject:
    _, _, start, end = in_file(place)
    return {
        "startLine": start.row,
        "startColumn": start.column,
        "endLine": end.row,
        "endColumn": end.column,
    }


def _message(text: str) -> JsonObject:
    """Keep quoted code from being read as SARIF's `[links](...)` or `{0}` placeholders."""
    if "](" in text:
        text = re.sub(r"[\\\[\]]", r"\\\g<0>", text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}
