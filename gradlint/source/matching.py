"""Compares the lines of a text before and after its fixes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from typing import TypeVar

Line = TypeVar("Line", bound=str | bytes)


class LineMatcher(SequenceMatcher[Line]):
    """Matches the lines that occur once first: `difflib` alone is quadratic in the changes."""

    def __init__(self, old: Sequence[Line], new: Sequence[Line]) -> None:
        super().__init__(None, old, new)
        self._old = old
        self._new = new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        for block in self._matches():
            last = blocks[-1] if blocks else None
            if last and (last.a + last.size, last.b + last.size) == block[:2]:
                blocks[-1] = last._replace(size=last.size + block.size)
            elif block.size:
                blocks.append(block)
        return [*blocks, Match(len(self._old), len(self._new), 0)]

    def _matches(self) -> Iterator[Match]:
        old_start = new_start = 0
        for anchor in (*self._anchors(), Match(len(self._old), len(self._new), 0)):
            old, new = self._old[old_start : anchor.a], self._new[new_start : anchor.b]
            if old and new:
                for in_old, in_new, size in SequenceMatcher(None, old, new).get_matching_blocks():
                    yield Match(old_start + in_old, new_start + in_new, size)
            yield anchor
            old_start, new_start = anchor.a + 1, anchor.b + 1

    def _anchors(self) -> Iterator[Match]:
        in_old, in_new = Counter(self._old), Counter(self._new)
        rows = {line: row for row, line in enumerate(self._new)}
        last = -1
        for row, line in enumerate(self._old):
            if in_old[line] == in_new[line] == 1 and rows[line] > last:
                last = rows[line]
                yield Match(row, last, 1)
