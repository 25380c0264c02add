"""Wildcards in the paths to check, which the shells of Windows leave to the program."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Iterator


def expand_wildcards(paths: Iterable[str]) -> Iterator[str]:
    """A path that exists is meant literally. One that matches nothing stays, to be reported."""
    for path in paths:
        pattern = os.path.expanduser(path)  # noqa: PTH111 - Path.expanduser raises without a home.
        # Path.glob takes no absolute pattern.
        matches = [] if os.path.lexists(path) else glob.glob(pattern, recursive=True)  # noqa: PTH207
        yield from matches or [path]
