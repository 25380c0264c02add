"""The two findings that the driver makes itself. Their manual pages are in the rule pack."""

from __future__ import annotations

from gradlint.finding import Finding, Fix, Place, Position
from gradlint.policy.confidence import CERTAIN
from gradlint.source.errors import UnreadableSource

UNREADABLE_SOURCE = "GRD001"
UNUSED_IGNORE = "GRD002"
OF_RUNS = "GRD6"
"""The codes that only `gradlint run` reports begin so."""


def unreadable_source(filename: str, error: UnreadableSource) -> Finding:
    position = error.position or Position(1, 1)
    place = Place(filename, error.cell, position, position)
    return _certain(UNREADABLE_SOURCE, "unreadable-source", str(error), place, None)


def unused_ignore(message: str, place: Place, fix: Fix | None) -> Finding:
    return _certain(UNUSED_IGNORE, "unused-ignore", message, place, fix)


def unread_declaration(message: str, place: Place) -> Finding:
    return _certain(UNUSED_IGNORE, "unused-ignore", message, place, None)


def _certain(code: str, name: str, message: str, place: Place, fix: Fix | None) -> Finding:
    return Finding(
        code=code,
        name=name,
        confidence=CERTAIN,
        message=message,
        place=place,
        operation=place,
        fix=fix,
    )
