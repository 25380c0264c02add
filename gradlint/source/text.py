"""Python text, and the conversion between its offsets and the places that users see."""

from __future__ import annotations

import hashlib
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import AnyStr, NamedTuple

from gradlint.finding import Place
from gradlint.source.columns import from_units
from gradlint.source.errors import UnreadableSource
from gradlint.source.lines import LINE_END, Lines


class Replacement(NamedTuple):
    """Puts `content` in the place of `text[start:end]`."""

    start: int
    end: int
    content: str


def splice(whole: AnyStr, replacements: Iterable[tuple[int, int, AnyStr]]) -> AnyStr:
    """Apply replacements that are in order and do not overlap."""
    pieces = []
    done = 0
    for start, end, content in replacements:
        pieces += [whole[done:start], content]
        done = end
    pieces.append(whole[done:])
    return whole[:0].join(pieces)


def shared_length(first: str, second: str) -> int:
    """Return how many characters two texts begin with in common."""
    lengths = range(1, min(len(first), len(second)) + 1)
    return bisect_left(lengths, True, key=lambda length: not second.startswith(first[:length]))


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


class Source:
    """The Python text of one file, with its own line ends and without a byte-order mark."""

    cells: Sequence[str | None] | None = None
    """The cells of a notebook as they were written, with None for those that hold no code."""

    skipped: Sequence[UnreadableSource] = ()
    """Why some notebook cells are left out of `text`."""

    is_from_disk = False
    """False for standard input, an editor's buffer and an edited copy."""

    def __init__(self, text: str, filename: str, path: Path | None = None) -> None:
        self.text = text
        self.filename = filename
        self.path = path

    def separate_programs(self) -> Sequence[Source]:
        """Return the parts that share no names: a notebook's own code, and each file it writes.

        There are none if all of the text is one program.
        """
        return []

    def to_bytes(self) -> bytes:
        """Return the content as it is, or would be, on disk."""
        return self.text.encode("utf-8", "surrogatepass")

    @cached_property
    def digest(self) -> str:
        """A hash of the content. For a file it equals `file_digest`."""
        return digest_of(self.to_bytes())

    @cached_property
    def line_starts(self) -> list[int]:
        return self._lines.starts

    @cached_property
    def newline(self) -> str:
        match = LINE_END.search(self.text)
        return match.group() if match else "\n"

    def offset(self, row: int, byte_column: int) -> int:
        """Return the offset in `text` of a position as `ast` gives it."""
        start = self.line_starts[row - 1]
        if self.text.isascii():
            return start + byte_column
        return start + from_units(self.text[start : start + byte_column], byte_column, "utf-8")

    def place(self, start: int, end: int) -> Place:
        """Return the place of `text[start:end]`."""
        return Place(self.filename, None, self._lines.position(start), self._lines.position(end))

    def span(self, place: Place) -> tuple[int, int]:
        """Return the offsets in `text` of a place: the inverse of `place`."""
        return self._lines.offset(place.location), self._lines.offset(place.end_location)

    def line(self, cell: int | None, row: int) -> str:
        """Return a line as the user wrote it, without its end. A row past the last is empty."""
        return self._lines.line(row)

    def line_count(self, cell: int | None = None) -> int:
        return len(self._lines)

    def can_edit(self, start: int, end: int) -> bool:
        """Whether `text[start:end]` is the user's own text, all in one cell."""
        return True

    def passes_names(self, binder: int, reader: int) -> bool:
        """Whether the cell at one offset is sure to leave its names to the cell at another."""
        return True

    def edited(self, replacements: Sequence[Replacement]) -> Source:
        """Return a copy with the replacements made. They are in order and do not overlap."""
        return Source(splice(self.text, replacements), self.filename, self.path)

    @cached_property
    def _lines(self) -> Lines:
        return Lines(self.text)
