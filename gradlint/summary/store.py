"""Keeps summaries by the digest of their file: the latest in memory, and all in the cache."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Protocol

from gradlint.outline.module import Module
from gradlint.summary.statements import summarise
from gradlint.summary.terms import Summary

_MOST_TERMS = 300_000  # about 400 bytes each


class Disk(Protocol):
    def load(self, key: str) -> Any: ...
    def save(self, key: str, data: object) -> None: ...


class Summaries:
    def __init__(self) -> None:
        self.disk: Disk | None = None
        self._kept: OrderedDict[str, Summary] = OrderedDict()
        self._size = 0

    def of(self, digest: str, parsed: Callable[[], Module | None]) -> Summary | None:
        """Return the summary of some content, or None if that cannot be parsed."""
        if digest not in self._kept:
            if data := self.disk and self.disk.load(digest):
                summary = Summary.from_data(data)
            elif module := parsed():
                summary = summarise(module)
                if self.disk and module.source.is_from_disk and module.source.digest == digest:
                    self.disk.save(digest, summary.to_data())
            else:
                return None
            self._size += len(summary.terms)
            while self._kept and self._size > _MOST_TERMS:
                self._size -= len(self._kept.popitem(last=False)[1].terms)
            self._kept[digest] = summary
        self._kept.move_to_end(digest)
        return self._kept[digest]
