"""Folders and the files in them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import takewhile

PROJECT_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", ".git")
INSTALL_FOLDERS = ("site-packages", "dist-packages")
_TEST_FILES = re.compile(r"test_.*|.*_test|conftest|tests|testing")
_TEST_FOLDERS = frozenset({"tests", "test"})
_ASIDE = _TEST_FOLDERS | {"examples", "example", "demos", "demo", "tutorials", "docs", "benchmarks"}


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


def is_test(path: str) -> bool:
    *folders, name = ["", *path.removesuffix(".py").split(os.sep)]  # noqa: PTH206
    return _TEST_FILES.fullmatch(name) is not None or folders[-1] in _TEST_FOLDERS


def is_aside(path: str, home: str) -> bool:
    """Whether a file is a test, an example or a notebook, and `home` is no part of the same."""
    folders = path.split(os.sep)[shared_depth(path, home) : -1]  # noqa: PTH206
    is_own_test = _TEST_FILES.fullmatch(module_name(path)) or path.endswith(".ipynb")
    return path != home and bool(is_own_test or not _ASIDE.isdisjoint(folders))
