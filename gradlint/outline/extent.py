"""Which files make up the project around a file. The command line has no say in it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from gradlint.outline.paths import INSTALL_FOLDERS, PROJECT_MARKERS, inside, upward

Stamp = tuple[int, int, int]
_SETTINGS_FILES = ("gradlint.toml", ".gradlint.toml")
_NOT_SOURCE = frozenset({*INSTALL_FOLDERS, "__pycache__", "node_modules"})
_ENVIRONMENT_MARKERS = frozenset({"pyvenv.cfg", "conda-meta"})
_MOST_ENTRIES = 200_000


class TooLarge(Exception):
    """A home folder under version control, for one, is no project to search."""


class Extent(NamedTuple):
    root: str
    package: str | None = None
    """If set, the only subfolder that counts. Empty for none."""
    has_loose_files: bool = True

    def holds(self, path: str) -> bool:
        if self.package is None:
            return path.startswith(self.root + os.sep)
        is_loose = self.has_loose_files and path.rpartition(os.sep)[0] == self.root
        return is_loose or (
            bool(self.package) and path.startswith(inside(self.root, self.package, ""))
        )

    def entries(self) -> Iterator[tuple[str, Stamp | None]]:
        """Yield each Python file and notebook with its stamp, and each folder with None."""
        pending, count = [self.root], 0
        while pending:
            folder = pending.pop()
            children = _children(folder)
            if (count := count + len(children)) > _MOST_ENTRIES:
                raise TooLarge
            if folder != self.root and any(each.name in _ENVIRONMENT_MARKERS for each in children):
                continue
            yield folder, None
            for each in children:
                if each.name.startswith(".") or each.name in _NOT_SOURCE:
                    continue
                if each.name.endswith((".py", ".ipynb")):
                    if self.holds(each.path) and (stamp := stamp_of(each.path)):
                        yield each.path, stamp
                elif each.is_dir(follow_symlinks=False) and self.holds(inside(each.path, "")):
                    pending.append(each.path)


def extent_of(folder: str) -> Extent:
    """Return the nearest marked folder, or else the top package with the files beside it."""
    top, is_installed = None, False
    for each in upward(folder):
        if is_installed := each.endswith(INSTALL_FOLDERS):
            break
        if any(_exists(inside(each, name)) for name in (*_SETTINGS_FILES, *PROJECT_MARKERS)):
            return Extent(each)
        if _exists(inside(each, "__init__.py")):
            top = each
    if top is None:
        return Extent(folder, "", not is_installed)
    root, _, package = top.rpartition(os.sep)
    return Extent(root or os.sep, package, not is_installed)


def stamp_of(path: str) -> Stamp | None:
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path for each file would double the time
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ctime_ns


def _children(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


_exists = os.path.exists  # unlike that of Path, it never raises
