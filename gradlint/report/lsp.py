"""The `lsp` format, and the diagnostics that the language server publishes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, TextIO

from gradlint.finding import Finding, Place, Position
from gradlint.report.content import Report, by_confidence, column_in
from gradlint.report.json import JsonObject, write_json
from gradlint.source.columns import Encoding
from gradlint.source.reading import absolute

if TYPE_CHECKING:
    from gradlint.report.content import Sources

_ERROR, _WARNING, _INFORMATION = 1, 2, 3


class Translator(NamedTuple):
    """Turns findings and places into the protocol's JSON."""

    sources: Sources
    uri: Callable[[str, int | None], str]
    """Gives the URI of a file, or of one of its cells."""
    encoding: Encoding = "utf-16"

    def diagnostic(self, finding: Finding) -> JsonObject:
        return {
            "range": self.range(finding.place),
            "severity": by_confidence(finding, _ERROR, _WARNING, _INFORMATION),
            "code": finding.code,
            "source": "gradlint",
            "message": finding.message,
            "relatedInformation": [
                {"location": self.location(place), "message": message}
                for message, place in finding.trace
            ],
            "data": {"name": finding.name, "confidence": finding.confidence},
        }

    def location(self, place: Place) -> JsonObject:
        return {"uri": self.uri(place.filename, place.cell), "range": self.range(place)}

    def range(self, place: Place) -> JsonObject:
        def convert(position: Position) -> JsonObject:
            character = column_in(self.encoding, self.sources, place, position)
            return {"line": position.row - 1, "character": character}

        return {"start": convert(place.location), "end": convert(place.end_location)}


def file_uri(filename: str, cell: int | None) -> str:
    """Return a `file:` URI. Cells get their URIs from editors, so here a fragment names one."""
    uri = absolute(filename).as_uri()
    return uri if cell is None else f"{uri}#cell-{cell}"


def write(report: Report, out: TextIO) -> None:
    translator = Translator(report.sources, cache(file_uri))
    by_uri = defaultdict(list)
    for finding in report.findings:
        uri = translator.uri(finding.filename, finding.cell)
        by_uri[uri].append(translator.diagnostic(finding))
    write_json([{"uri": uri, "diagnostics": found} for uri, found in by_uri.items()], out)
