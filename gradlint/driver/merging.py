"""Merges the fixes of many findings into one set of replacements."""

from __future__ import annotations

import re
from collections.abc import Iterable

from gradlint.driver.directives import read_directives, row_at, stands_alone
from gradlint.finding import Finding
from gradlint.outline.marimo import is_marimo
from gradlint.source import Replacement, Source

_LONGEST_LAID_OUT = 120
_HELPER_OR_IMPORT = re.compile(r"^[ \t]*(?:def|import|from) ", re.MULTILINE)


def compatible_fixes(
    source: Source, findings: Iterable[Finding]
) -> tuple[list[Replacement], list[Finding]]:
    """Choose fixes that do not touch each other. The others wait for the next pass."""
    taken = bytearray(len(source.text) + 1)
    chosen: set[Replacement] = set()
    fixed = []
    comment_starts = _comments_above(source)
    for finding in findings:
        edits = _replacements(source, finding, comment_starts)
        new = [edit for edit in edits if edit not in chosen or not _can_be_shared(edit)]
        if not edits or any(taken.find(1, start, end + 1) >= 0 for start, end, _ in new):
            continue
        for start, end, _ in new:
            start, end = _with_its_line(source, start, end)
            taken[start : end + 1] = b"\1" * (end + 1 - start)
        chosen.update(new)
        fixed.append(finding)
        if _must_be_seen_first(source, new):
            break
    return sorted(chosen), fixed


def _must_be_seen_first(source: Source, edits: list[Replacement]) -> bool:
    """Whether the other fixes have to be worked out anew after these edits."""
    if source.cells is not None:
        # Each would add the same helper or import to its own cell.
        return any(_HELPER_OR_IMPORT.search(edit.content) for edit in edits)
    # Fixes that cannot see each other may bind one name, which marimo forbids across cells.
    return any(edit.content.endswith(("\n", "\r")) for edit in edits) and is_marimo(source.text)


def _with_its_line(source: Source, start: int, end: int) -> tuple[int, int]:
    """Widen an edit, as two fixes that each fit into a line may not do so together."""
    row, starts = row_at(source, start), source.line_starts
    first, last = starts[row - 1], starts[row] - 1 if row < len(starts) else len(source.text)
    # A longer line keeps to no limit, and may hold more findings than there are passes.
    is_widened = start < end and last - first <= _LONGEST_LAID_OUT
    return (min(first + 1, start), max(last - 1, end)) if is_widened else (start, end)


def _replacements(
    source: Source, finding: Finding, comment_starts: dict[int, int]
) -> list[Replacement]:
    """Return the edits of a fix as offsets, in order."""
    merged: dict[tuple[int, int], str] = {}
    for edit in finding.fix.edits if finding.fix else ():
        start, end = source.span(edit.place)
        if not source.can_edit(start, end):
            return []
        if start == end and edit.content.endswith(("\n", "\r")):
            start = end = comment_starts.get(start, start)
        # Insertions at one point keep the order in which the fix lists them.
        merged[start, end] = merged.get((start, end), "") + edit.content
    return sorted(Replacement(*span, content) for span, content in merged.items())


def _comments_above(source: Source) -> dict[int, int]:
    """Map the start of each line to the start of the suppression comment above it, if any.

    New lines go above such a comment, or it would come to cover them instead.
    """
    starts = source.line_starts
    return {
        starts[directive.row - 1]: starts[row_at(source, directive.start) - 1]
        for directive in reversed(read_directives(source))
        if directive.kind == "ignore"
        and directive.row <= len(starts)
        and stands_alone(source, directive.comment)
    }


def _can_be_shared(edit: Replacement) -> bool:
    """Two fixes that add the same import need it once. Two that add a `)` need it twice."""
    return edit.start < edit.end or "\n" in edit.content or "\r" in edit.content
