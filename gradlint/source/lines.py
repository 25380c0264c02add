"""Lines as Python and editors count them: only LF, CRLF and CR end one."""

from __future__ import annotations

import re
from bisect import bisect_right
from itertools import accumulate

from gradlint.finding import Position

LINE_END = re.compile(r"\r\n?|\n")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def split_lines(text: str) -> list[str]:
    """Return the lines with their ends. `str.splitlines` would also split at form feeds."""
    return _LINE.findall(text)


class Lines:
    """Converts between the offsets of one text and its rows and columns."""

    def __init__(self, text: str) -> None:
        self.text = text
        if "\r" in text:
            self.starts = [0, *[match.end() for match in LINE_END.finditer(text)]]
        else:  # Several times faster, and every file that is parsed comes here.
            self.starts = [0, *accumulate([len(line) + 1 for line in text.split("\n")[:-1]])]

    def __len__(self) -> int:
        """The number of lines. The empty one after a final line end does not count."""
        ends_with_newline = len(self.starts) > 1 and self.starts[-1] == len(self.text)
        return len(self.starts) - ends_with_newline

    def line(self, row: int) -> str:
        """Return a line without its end, or nothing if there is no such row."""
        if not 1 <= row <= len(self.starts):
            return ""
        end = self.starts[row] if row < len(self.starts) else len(self.text)
        return self.text[self.starts[row - 1] : end].rstrip("\r\n")

    def position(self, offset: int) -> Position:
        row = bisect_right(self.starts, offset)
        return Position(row, offset - self.starts[row - 1] + 1)

    def offset(self, position: Position) -> int:
        if position.row > len(self.starts):
            return len(self.text)
        return min(self.starts[position.row - 1] + position.column - 1, len(self.text))
