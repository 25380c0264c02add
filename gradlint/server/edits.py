"""Changes to a document as the protocol's workspace edits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate

from gradlint.finding import Edit, Place
from gradlint.report.json import JsonObject
from gradlint.report.lsp import Translator
from gradlint.server.messages import Client, Document
from gradlint.source import Source
from gradlint.source.lines import Lines, split_lines
from gradlint.source.matching import LineMatcher


def workspace_edit(
    edits: Iterable[Edit], document: Document, translator: Translator, client: Client
) -> JsonObject:
    changes = defaultdict(list)
    for content, place in edits:
        uri = translator.uri(place.filename, place.cell)
        changes[uri].append({"range": translator.range(place), "newText": content})
    if not client.takes_versioned_edits:
        return {"changes": dict(changes)}
    # With the version, an editor refuses an edit that was worked out for older text.
    return {
        "documentChanges": [
            {"textDocument": {"uri": uri, "version": version}, "edits": changes[uri]}
            for uri, version, *_ in document.buffers
            if uri in changes
        ]
    }


def differences(old: Source, new: Source) -> list[Edit]:
    """Replace only the lines that differ, so that the editor keeps its cursor, marks and folds."""
    if old.cells is None or new.cells is None:
        return list(_changed_lines(old.text, new.text, old.filename, None))
    return [
        edit
        for cell, (before, after) in enumerate(zip(old.cells, new.cells, strict=True), 1)
        for edit in _changed_lines(before or "", after or "", old.filename, cell)
    ]


def _changed_lines(old: str, new: str, filename: str, cell: int | None) -> Iterator[Edit]:
    if old == new:
        return
    old_lines, new_lines = split_lines(old), split_lines(new)
    starts = list(map(Lines(old).position, accumulate(map(len, old_lines), initial=0)))
    for tag, start, end, first, last in LineMatcher(old_lines, new_lines).get_opcodes():
        if tag != "equal":
            place = Place(filename, cell, starts[start], starts[end])
            yield Edit("".join(new_lines[first:last]), place)
