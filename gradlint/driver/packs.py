"""Finds the installed rule packs without importing them."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

ENTRY_POINT_GROUP = "gradlint.rules"


class Pack(NamedTuple):
    name: str
    module: str
    attribute: str
    """The rule class, if the entry point names one."""


@cache
def installed_packs() -> tuple[Pack, ...]:
    """Ask `importlib.metadata` only where reading the files will not do.

    It would be a quarter of the time of a run that the cache answers.
    """
    in_archive = any(map(os.path.isfile, sys.path))
    points = [] if in_archive else list(_entry_points_on_disk())
    if not points:
        from importlib.metadata import entry_points

        points = [(point.name, point.value) for point in entry_points(group=ENTRY_POINT_GROUP)]
    packs = set()
    for name, value in points:
        module, _, attribute = value.partition("[")[0].partition(":")
        packs.add(Pack(name.strip(), module.strip(), attribute.strip()))
    return tuple(sorted(packs))


def _entry_points_on_disk() -> Iterator[tuple[str, str]]:
    for folder in _distributions():
        try:
            text = Path(folder, "entry_points.txt").read_bytes().decode("utf-8", "replace")
        except OSError:
            continue
        for line in map(str.strip, text.partition(f"[{ENTRY_POINT_GROUP}]")[2].splitlines()):
            if line.startswith("["):
                break
            name, equals, value = line.partition("=")
            if equals and not line.startswith("#"):
                yield name, value


def _distributions() -> Iterator[str]:
    """Yield each distribution's metadata folder. The first on the path hides others of its name."""
    seen = set()
    for entry in sys.path:
        with suppress(OSError), os.scandir(entry or ".") as children:
            for child in children:
                if child.name.endswith((".dist-info", ".egg-info")):
                    name = child.name.rpartition(".")[0].partition("-")[0].lower().replace(".", "_")
                    if name not in seen:
                        seen.add(name)
                        yield child.path
