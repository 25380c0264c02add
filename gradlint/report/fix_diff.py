"""A fix, drawn as the lines that it removes and adds."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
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
        before, changed, after = excerpt(line, *_changed_part(line, other))
        lead = f"{sign} {before}" if line else sign
        yield [(lead, style), (changed, f"{style} {STRONG} underline"), (after, style)]


def _changed_part(line: str, other: str) -> tuple[int, int]:
    """Return the offsets in `line` between the start and the end that it shares with `other`."""

    def longest(most: int, is_shared: Callable[[int], bool]) -> int:
        # Bisecting keeps this quick on a generated line that has thousands of findings.
        return bisect_left(range(1, most + 1), True, key=lambda length: not is_shared(length))

    shorter = min(len(line), len(other))
    head = longest(shorter, lambda length: line.startswith(other[:length]))
    tail = longest(shorter - head, lambda length: line.endswith(other[-length:]))
    return head, len(line) - tail
