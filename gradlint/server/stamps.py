"""Telling cheaply whether files on disk have changed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

Stamp = tuple[int, int, int] | None
"""None for a file that is missing."""
Stamps = Mapping[Path, Stamp]


def take_stamps(paths: Iterable[Path]) -> Stamps:
    return {path: _stamp(path) for path in paths}


def are_current(stamps: Stamps) -> bool:
    return take_stamps(stamps) == stamps


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
