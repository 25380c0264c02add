"""A fix, drawn as the lines that it removes and adds."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import TYPE_CHECKING

from gradlint.finding import Edit, Finding, Fix, Position
from gradlint.report.content import line_at
from gradlint.report.excerpt import excerpt
from gradlint.report.styles import ADDED, FAINT, PLAIN, REMOVED, STRONG, Line
from gradlint.source.lines import LINE_END

if TYPE_CHECKING:
    from gradlint.report.content import Sources


def fix_diff(finding: Finding, fix: Fix, sources: Sources, margin: int) -> Iterator[Line]:
    indent = (" " * (margin + 1), PLAIN)
    cell = finding.cell
    for hunk in _hunks(fix.edits):
        if hunk[0].place.cell != cell:
            cell = hunk[0].place.cell
            yield [indent, (f"in cell {cell}:", FAINT)]
        for line in _compare(*_before_and_after(hunk, sources)):
            yield [indent, *line]


def _hunks(edits: Sequence[Edit]) -> list[list[Edit]]:
    """Group the edits that touch the same or neighbouring rows."""
    hunks: list[list[Edit]] = []
    for edit in sorted(edits, key=lambda edit: edit.place):
        last = hunks[-1][-1].place if hunks else None
        place = edit.place
        if last and last.cell == place.cell and place.location.row <= last.end_location.row + 1:
            hunks[-1].append(edit)
        else:
            hunks.append([edit])
    return hunks


def _before_and_after(hunk: Sequence[Edit], sources: Sources) -> tuple[list[str], list[str]]:
    first, last = hunk[0].place, hunk[-1].place
    rows = range(first.location.row, last.end_location.row + 1)
    old = [line_at(sources, first, row) or "" for row in rows]

    def offset(position: Position) -> int:
        return sum(len(line) + 1 for line in old[: position.row - rows.start]) + position.column - 1

    text = "\n".join(old)
    for content, place in reversed(hunk):
        text = text[: offset(place.location)] + content + text[offset(place.end_location) :]
    return old, LINE_END.split(text)


def _compare(old: list[str], new: list[str]) -> Iterator[Line]:
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(a=old, b=new).get_opcodes():
        if tag != "equal":
            removed, added = old[old_start:old_end], new[new_start:new_end]
            yield from _side("-", REMOVED, removed, added)
            yield from _side("+", ADDED, added, removed)


def _side(sign: str, style: str, lines: list[str], others: list[str]) -> Iterator[Line]:
    # Lines pair up from the end, since a fix puts its new statements above the one it changes.
    for index, line in enumerate(lines, start=len(others) - len(lines)):
        other = others[index] if index >= 0 else ""
        start = _shared_length(line, other)
        end = len(line) - _shared_length(line[start:][::-1], other[start:][::-1])
        before, changed, after = excerpt(line, start, end)
        lead = f"{sign} {before}" if line else sign
        yield [(lead, style), (changed, f"{style} {STRONG} underline"), (after, style)]


def _shared_length(left: str, right: str) -> int:
    return len(commonprefix([left, right]))  # noqa: RUF071
