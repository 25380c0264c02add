"""A place that the user names on the command line."""

from __future__ import annotations

import re
from typing import NamedTuple

from gradlint.finding import Place
from gradlint.settings import ConfigError

_NUMBER = "([0-9]{1,9})"
_IN_NOTEBOOK = re.compile(rf"(?is)(.+\.ipynb):(?:cell[ _]?)?{_NUMBER}:{_NUMBER}(?::{_NUMBER})?:?")
_IN_FILE = re.compile(rf"(?is)(?!.+\.ipynb:)(.+?)():{_NUMBER}(?::{_NUMBER})?:?")


class Location(NamedTuple):
    path: str
    cell: int | None
    row: int
    column: int | None

    @classmethod
    def parse(cls, text: str) -> Location:
        match = _IN_NOTEBOOK.fullmatch(text) or _IN_FILE.fullmatch(text)
        if match is None:
            raise ConfigError(
                f"`{text}` is not a place. Write FILE:LINE, or FILE:CELL:LINE for a notebook. "
                "A :COLUMN may follow."
            )
        path, cell, row, column = match.groups()
        return cls(path, int(cell) if cell else None, int(row), int(column) if column else None)

    def starts(self, place: Place) -> bool:
        on_line = (place.cell, place.location.row) == (self.cell, self.row)
        return on_line and self.column in (None, place.location.column)

    def is_in(self, place: Place) -> bool:
        if place.cell != self.cell:
            return False
        if self.column is None:
            return place.location.row <= self.row <= place.end_location.row
        return place.location <= (self.row, self.column) < place.end_location
