"""Findings as code review services see them: by path in the repository, and without cells."""

from __future__ import annotations

import os
from pathlib import Path

from gradlint.finding import Place, Position
from gradlint.source.reading import absolute

_CHECKOUT_VARIABLES = ("GITHUB_WORKSPACE", "CI_PROJECT_DIR")
_START = Position(1, 1)


def repository_path(filename: str) -> Path:
    """Return a path from the CI job's checkout, or else from the working directory.

    A job may run in a subdirectory, and a service cannot annotate a symbolic link. The path of a
    file that lies elsewhere is absolute.
    """
    checkouts = [os.environ[name] for name in _CHECKOUT_VARIABLES if os.environ.get(name)]
    roots = [Path(os.path.realpath(root)) for root in (*checkouts, os.curdir)]
    target = Path(os.path.realpath(filename))
    for path in (target, absolute(filename)):
        for root in roots:
            if path.is_relative_to(root):
                return path.relative_to(root)
    return target


def in_file(place: Place) -> Place:
    """Move a place in a cell to the top of its notebook, since its rows are not the file's."""
    return place if place.cell is None else Place(place.filename, None, _START, _START)


def naming_cell(message: str, place: Place) -> str:
    """Say in words what `in_file` leaves out."""
    if place.cell is None:
        return message
    return f"cell {place.cell}, line {place.location.row}: {message}"
