"""Finds the installed rule packs without importing them."""

from __future__ import annotations

from functools import cache
from importlib.metadata import entry_points
from typing import NamedTuple

from gradlint.settings import ConfigError

ENTRY_POINT_GROUP = "gradlint.rules"


class Pack(NamedTuple):
    name: str
    module: str
    attribute: str
    """The rule class, if the entry point names one."""


@cache
def installed_packs() -> tuple[Pack, ...]:
    try:
        points = entry_points(group=ENTRY_POINT_GROUP)
        return tuple(sorted({Pack(each.name, each.module, each.attr or "") for each in points}))
    except Exception as error:  # Which one a damaged file raises differs between Pythons.
        raise ConfigError(
            "The rules cannot be found, because an installed package has a damaged "
            f"`entry_points.txt` ({type(error).__name__}: {error}). Install that package again."
        ) from error
