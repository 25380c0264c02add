"""Folders and the files in them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import takewhile

PROJECT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")
INSTALL_FOLDERS = ("site-packages", "dist-packages")


# Paths are plain strings here: `pathlib` would take a fifth of the whole run.
def inside(folder: str, *names: str) -> str:
    return os.sep.join((folder.rstrip(os.sep), *names))  # noqa: PTH118


def upward(folder: str) -> Iterator[str]:
    """Yield a folder and those around it, without the file system's root."""
    while os.sep in folder:
        yield folder
        folder = folder.rpartition(os.sep)[0]


def stem_of(path: str) -> str:
    return path.removesuffix(".py").removesuffix(f"{os.sep}__init__")


def module_name(path: str | None) -> str:
    """Return `b` for both `a/b.py` and `a/b/__init__.py`."""
    return stem_of(path or "").rpartition(os.sep)[2]


def shared_depth(first: str, second: str) -> int:
    """Return how many folders two paths have in common."""
    pairs = zip(first.split(os.sep)[:-1], second.split(os.sep)[:-1], strict=False)  # noqa: PTH206
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
