"""Why a file could not be read or written."""

from __future__ import annotations

from gradlint.finding import Position


class UnreadableSource(Exception):
    """A file or notebook cell that cannot be analysed. The message names the cause."""

    def __init__(
        self, message: str, position: Position | None = None, cell: int | None = None
    ) -> None:
        super().__init__(message)
        self.position = position
        self.cell = cell


class UnwritableSource(Exception):
    """A file that was left as it is. The message names the cause."""
