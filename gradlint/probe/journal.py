"""The eager operations of the last steps, for frameworks whose tensors never change.

A NaN in a step's input may have been born in them, as one in normalised rewards is.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from .stacks import Stack

_BUDGET = 32 << 20
_ENTRY_BYTES = 4000
_STEPS = 3


class Entry(NamedTuple):
    number: int
    stack: Stack
    operation: Any
    inputs: Any
    outputs: Any
    size: int


class _Page:
    def __init__(self) -> None:
        self.entries: deque[Entry] = deque()
        self.size = 0


class Journal:
    """What came before the first step stays: it may have prepared all of the data."""

    def __init__(self) -> None:
        self.count = 0
        self._first = self._page = _Page()
        self._later: deque[_Page] = deque(maxlen=_STEPS)

    def entry(self, stack: Stack, operation: Any, inputs: Any, outputs: Any, size: int) -> Entry:
        self.count += 1
        return Entry(self.count, stack, operation, inputs, outputs, size + _ENTRY_BYTES)

    def add(self, entry: Entry) -> None:
        page = self._page
        if entry.size < _BUDGET // 2:
            page.entries.append(entry)
            page.size += entry.size
            while page.size > _BUDGET:
                page.size -= page.entries.popleft().size

    def turn(self) -> None:
        self._page = _Page()
        self._later.append(self._page)

    def until(self, count: int) -> Journal:
        """Return a copy as it was when `count` operations had run."""
        copy = Journal()
        copy.count = self.count
        copy._first.entries.extend(each for each in self if each.number <= count)
        return copy

    def __iter__(self) -> Iterator[Entry]:
        return chain(self._first.entries, *(page.entries for page in self._later))
