"""Finds the installed rule packs without importing them."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

ENTRY_POINT_GROUP = "gradlint.rules"


class Pack(NamedTuple):
    name: str
    module: str
    attribute: str
    """The rule class, if the entry point names one."""


@cache
def installed_packs() -> tuple[Pack, ...]:
    from importlib.metadata import entry_points

    points = entry_points(group=ENTRY_POINT_GROUP)
    targets = {(point.name, *point.value.partition("[")[0].partition(":")) for point in points}
    return tuple(sorted(Pack(name, a.strip(), b.strip()) for name, a, _, b in targets))
