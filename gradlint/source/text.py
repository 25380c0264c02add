"""Python text, and the conversion between its offsets and the places that users see."""

from __future__ import annotations

import re
from bisect import bisect_right
from functools import cached_property
from pathlib import Path

from gradlint.finding import Place, Position

_LINE_END = re.compile(r"\r\n|\r|\n")


class UnreadableSource(Exception):
    """A file that cannot be analysed. The message names the cause."""


class Source:
    """The Python text of one file, with its own line ends."""

    def __init__(self, text: str, filename: str, path: Path | None = None) -> None:
        self.text = text
        self.filename = filename
        self.path = path

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in _LINE_END.finditer(self.text))]

    @cached_property
    def newline(self) -> str:
        match = _LINE_END.search(self.text)
        return match.group() if match else "\n"

    def offset(self, row: int, byte_column: int) -> int:
        """Return the offset in `text` of a position as `ast` gives it."""
        start = self.line_starts[row - 1]
        head = self.text[start : start + byte_column]
        if head.isascii():
            return start + byte_column
        return start + len(head.encode()[:byte_column].decode())

    def place(self, start: int, end: int) -> Place:
        """Return the place of `text[start:end]`."""
        return Place(self.filename, None, self._position(start), self._position(end))

    def can_edit(self, start: int, end: int) -> bool:
        """Whether `text[start:end]` is the user's own text, all in one cell."""
        return True

    def _position(self, offset: int) -> Position:
        row = bisect_right(self.line_starts, offset)
        return Position(row, offset - self.line_starts[row - 1] + 1)
