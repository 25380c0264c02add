"""The code of one file or cell, with spans underlined and labelled."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from gradlint.finding import Place
from gradlint.report.content import line_at
from gradlint.report.excerpt import excerpt
from gradlint.report.printable import width
from gradlint.report.styles import GUTTER, PLAIN, Line, Segment, prose

if TYPE_CHECKING:
    from gradlint.report.content import Sources

_ROWS_AT_EACH_END = 3
_PAGE_WIDTH = 100


class Mark(NamedTuple):
    """A span to underline with `stroke`."""

    place: Place
    label: str
    stroke: str
    style: str

    @property
    def last_row(self) -> int:
        start, end = self.place.location, self.place.end_location
        return end.row - 1 if end.column == 1 and end.row > start.row else end.row

    def rows(self) -> list[int]:
        """Return the rows to show: of a tall span, only its two ends."""
        rows = range(self.place.location.row, self.last_row + 1)
        if len(rows) <= 2 * _ROWS_AT_EACH_END + 1:
            return list(rows)
        return [*rows[:_ROWS_AT_EACH_END], *rows[-_ROWS_AT_EACH_END:]]

    def offsets(self, row: int, line: str) -> tuple[int, int]:
        """Return the part of one row that the span covers, indentation aside."""
        first, last = self.place.location, self.place.end_location
        start = first.column - 1 if row == first.row else len(line) - len(line.lstrip())
        end = last.column - 1 if row == last.row else len(line.rstrip())
        return start, max(start, end)


def gutter(margin: int, row: int | None = None) -> Segment:
    return f"{row or '':>{margin}} |", GUTTER


def snippet(marks: Sequence[Mark], sources: Sources, margin: int) -> Iterator[Line]:
    """Draw marks that all lie in one file or cell. `margin` is the width of a row number."""
    marks_by_row: defaultdict[int, list[Mark]] = defaultdict(list)
    for mark in marks:
        for row in mark.rows():
            marks_by_row[row].append(mark)

    def text(row: int) -> str:
        return line_at(sources, marks[0].place, row) or ""

    previous = None
    for row in sorted(marks_by_row):
        if previous is not None and row - previous == 2:
            # One line of code says more than a sign that one line is left out.
            yield _code(margin, row - 1, "".join(excerpt(text(row - 1), 0, 0)))
        elif previous is not None and row - previous > 2:
            yield [(f"{'':>{margin}} :", GUTTER)]
        yield from _marked_row(margin, row, text(row), marks_by_row[row])
        previous = row


def _marked_row(margin: int, row: int, line: str, marks: Sequence[Mark]) -> Iterator[Line]:
    shown = None
    for mark in marks:
        before, span, after = excerpt(line, *mark.offsets(row, line))
        if before + span + after != shown:  # A long line is cut afresh around each span.
            shown = before + span + after
            yield _code(margin, row, shown)
        is_last = row == mark.last_row
        if span or is_last:
            label = mark.label if is_last else ""
            yield from _underline(margin, mark, width(before), max(width(span), 1), label)


def _code(margin: int, row: int, code: str) -> Line:
    return [gutter(margin, row), (f" {code}".rstrip(), PLAIN)]


def _underline(margin: int, mark: Mark, indent: int, length: int, label: str) -> Iterator[Line]:
    strokes = [gutter(margin), (" " * (indent + 1), PLAIN), (mark.stroke * length, mark.style)]
    room = _PAGE_WIDTH - margin - len(" | ") - width(label)
    if not label:
        yield strokes
    elif indent + length < room:
        yield [*strokes, (" ", PLAIN), *prose(label, mark.style)]
    else:
        yield strokes
        padding = " " * (max(min(indent, room), 0) + 1)
        yield [gutter(margin), (padding, PLAIN), *prose(label, mark.style)]
