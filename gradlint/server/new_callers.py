"""Notices the edits that may give a function a new caller: those that spell a name it sought."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gradlint.outline.extent import Extent, TooLarge, extent_of
from gradlint.outline.mentions import asked_in

_CLOCK_LAG_NS = 20_000_000
"""A file's time comes from a coarser clock than the process's."""


class Sought(NamedTuple):
    """The names that an analysis looked for in a project, and when it last saw the disk."""

    extent: Extent
    names: frozenset[str]
    since_ns: int

    @classmethod
    def of(cls, dependencies: Iterable[str], since_ns: int) -> Sought | None:
        questions = list(filter(None, map(asked_in, dependencies)))
        if not questions:
            return None
        extent = extent_of(str(Path(questions[0][0]).parent))
        return cls(extent, frozenset(name for _, name in questions), since_ns)

    def is_in(self, path: Path, text: str) -> bool:
        return self.extent.holds(str(path)) and any(name.strip("()") in text for name in self.names)


def mentioned_on_disk(searches: Mapping[str, Sought]) -> Iterator[str]:
    """Yield the documents one of whose names is in a file that was written since they looked."""
    for extent in {each.extent for each in searches.values()}:
        oldest = min(each.since_ns for each in searches.values()) - _CLOCK_LAG_NS
        with suppress(TooLarge):
            for path, stamp in extent.entries():
                if stamp and stamp[2] >= oldest:
                    yield from _readers(Path(path), stamp[2], searches)


def _readers(path: Path, changed_ns: int, searches: Mapping[str, Sought]) -> Iterator[str]:
    with suppress(OSError):
        text = path.read_text("latin-1") if path.is_file() else ""
        for uri, sought in searches.items():
            if changed_ns >= sought.since_ns - _CLOCK_LAG_NS and sought.is_in(path, text):
                yield uri
