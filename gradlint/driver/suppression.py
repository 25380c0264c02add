"""Decides which findings the comments silence, and writes new comments."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from functools import cached_property

from gradlint.driver.directives import EVERY_RULE, Directive, read_directives, row_at
from gradlint.driver.own_findings import UNREADABLE_SOURCE, UNUSED_IGNORE
from gradlint.finding import Edit, Finding
from gradlint.outline.declarations import definitions_around, header_rows
from gradlint.source import Replacement, Source, UnreadableSource, parse
from gradlint.source.scanning import tokens

_USUAL_LINE_LENGTH = 88


class Suppressions:
    """The suppression comments of one source, and which of them have silenced something."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.directives = read_directives(source)
        self.used: set[tuple[Directive, str]] = set()
        self._whole_file: list[Directive] = []
        self._by_row: dict[int, list[Directive]] = {}
        for directive in self.directives:
            if directive.kind == "ignore-file":
                self._whole_file.append(directive)
            else:
                self._by_row.setdefault(directive.row, []).append(directive)

    def silences(self, finding: Finding) -> bool:
        """Whether a comment covers the finding. Each one that does is marked as used."""
        if not self.directives:
            return False
        silenced = False
        rows = _rows(self._source, finding)
        for directive in (*self._whole_file, *self.on_rows(rows), *self._on_definitions(rows[0])):
            for name in (finding.code, finding.name):
                if name in directive.names:
                    self.used.add((directive, name))
                    silenced = True
            # Only a comment that names GRD001 may hide that a file was skipped.
            if EVERY_RULE in directive.names or (directive.kind == "noqa" and not directive.names):
                silenced |= finding.code != UNREADABLE_SOURCE
        return silenced

    def _on_definitions(self, row: int) -> Iterator[Directive]:
        """Yield the comments on the `def` and `class` lines around a row."""
        starts = [*self._source.line_starts, len(self._source.text)]
        for definition in definitions_around(self._tree, row) if self._tree else ():
            for each in self.on_rows(header_rows(definition)):
                # One that a blank line follows lies between the signature and the body.
                text = self._source.text[starts[each.row - 1] : starts[each.row]]
                if each.kind == "ignore" and text.strip():
                    yield each

    @cached_property
    def _tree(self) -> ast.Module | None:
        try:
            return parse(self._source)
        except UnreadableSource:
            return None

    def on_rows(self, rows: range) -> Iterator[Directive]:
        for row in rows:
            yield from self._by_row.get(row, ())


def suppression_edit(source: Source, finding: Finding) -> Edit | None:
    """Return the edit that silences one finding, if a comment can."""
    for start, end, content in suppression_replacements(source, [finding]):
        return Edit(content, source.place(start, end))
    return None


def suppression_replacements(source: Source, findings: Iterable[Finding]) -> list[Replacement]:
    """Return the comments that silence the findings, one for each line, in order."""
    spots = _Spots(source)
    names: dict[tuple[int, str], set[str]] = {}
    for finding in findings:
        if finding.code in (UNREADABLE_SOURCE, UNUSED_IGNORE):
            continue
        if spot := spots.find(_rows(source, finding)):
            names.setdefault(spot, set()).add(finding.name)
    return [
        Replacement(offset, offset, template.format(", ".join(sorted(wanted))))
        for (offset, template), wanted in sorted(names.items())
    ]


def suppression_with_reason(
    source: Source, finding: Finding, reason: str, line_length: int | None
) -> list[Replacement]:
    """Return the edits that silence one finding and say why, above its line if that is full."""
    spots, rows = _Spots(source), _rows(source, finding)
    for start, end, comment in suppression_replacements(source, [finding]):
        if directive := spots.comment_on(rows):
            last = directive.start + len(source.text[directive.start : directive.end].rstrip())
            gap = " " if source.text[last - 1] == "]" else "; "
            return [Replacement(start, end, comment), Replacement(last, last, gap + reason)]
        width = start - source.line_starts[row_at(source, start) - 1] + len(f"{comment} {reason}")
        if width > (line_length or _USUAL_LINE_LENGTH) and (above := spots.above(rows)):
            start, comment = above[0], above[1].format(finding.name)
        return [Replacement(start, start, comment.replace("]", f"] {reason}"))]
    return []


def _rows(source: Source, finding: Finding) -> range:
    start, end = source.span(finding.place)
    return range(row_at(source, start), row_at(source, end) + 1)


class _Spots:
    """Where a comment may go: not in a string, after a backslash, or on a notebook magic."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._existing = Suppressions(source)

    def find(self, rows: range) -> tuple[int, str] | None:
        """Return an offset, and a template for the text to insert there."""
        source = self._source
        if directive := self.comment_on(rows):
            start, stop = directive.names_span
            return start + len(source.text[start:stop].rstrip(", \t")), ", {}"
        for row in rows:
            end = self._free_line_ends.get(row)
            if end is not None and source.can_edit(end, end):
                return end, "  # gradlint: ignore[{}]"
        return self.above(rows)

    def comment_on(self, rows: range) -> Directive | None:
        return next(
            (it for it in self._existing.on_rows(rows) if it.kind == "ignore" and it.names), None
        )

    def above(self, rows: range) -> tuple[int, str] | None:
        source = self._source
        start = source.line_starts[rows[0] - 1]
        if (rows[0] == 1 or rows[0] - 1 in self._free_line_ends) and source.can_edit(start, start):
            indent = source.text[start : next(tokens(source.text, start)).start]
            return start, f"{indent}# gradlint: ignore[{{}}]{source.newline}"
        return None

    @cached_property
    def _free_line_ends(self) -> dict[int, int]:
        text = self._source.text
        ends = [token.start for token in tokens(text) if token.kind == "newline"]
        return {row_at(self._source, end): end for end in (*ends, len(text))}
