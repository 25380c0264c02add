"""Finds the Python files and notebooks under the paths that the user named."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gradlint.config.patterns import Patterns
from gradlint.config.resolver import DEFAULT_EXCLUDE, Resolver
from gradlint.config.tracked import Repository, Warn
from gradlint.source.reading import absolute

SUFFIXES = (".py", ".pyw", ".ipynb")
_ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})


def discover(
    paths: Iterable[str | os.PathLike[str]],
    resolver: Resolver,
    *,
    force_exclude: bool = False,
    warn: Warn = warnings.warn,
) -> list[Path]:
    """Return absolute paths in a stable order, each file once.

    A path that cannot be read is among them, so that it is reported and not lost.
    """
    found: set[Path] = set()
    repository_at = cache(lambda root: Repository(root, SUFFIXES, warn))
    for path in map(absolute, paths):
        if force_exclude and resolver.is_excluded(path):
            continue
        if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises when denied.
            found.update(_Walk(path, resolver, repository_at).files())
        else:
            found.add(path)
    # Of several names for one file, keep the real one: it is the name that imports use.
    by_target: dict[str, Path] = {}
    real = cache(os.path.realpath)
    for path in sorted(found, key=str):
        folder, name = os.path.split(path)
        is_link = os.path.islink(path)  # noqa: PTH114 - Path.is_symlink raises when denied.
        target = real(path) if is_link else os.path.join(real(folder), name)  # noqa: PTH118
        if target not in by_target or target == str(path):
            by_target[target] = path
    return sorted(by_target.values(), key=str)


class _GitView(NamedTuple):
    """What git makes of one folder."""

    ignores: list[Patterns]
    """The nearest first."""
    repository: Repository | None = None
    is_ignored: bool = False
    """An ignored folder is entered only for what is tracked in it."""


class _Walk:
    """Visits one named folder. Links to folders are not followed, so there can be no loop."""

    def __init__(
        self, top: Path, resolver: Resolver, repository_at: Callable[[Path], Repository]
    ) -> None:
        self._top = top
        self._repository_at = repository_at
        self._resolver = resolver
        self._by_flag = resolver.excluded_by_flag.sparing(top)
        self._by_settings: dict[Path | None, Patterns] = {}

    def files(self) -> Iterator[Path]:
        pending = [(self._top, self._view_from_above())]
        while pending:
            folder, git = pending.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = {entry.name: entry for entry in listing}
            except OSError:
                yield folder
                continue
            if folder != self._top and not _ENVIRONMENT_MARKS.isdisjoint(entries):
                continue
            if ".git" in entries:
                git = _GitView(
                    _read_ignores(folder, ".git/info/exclude"), self._repository_at(folder)
                )
            if ".gitignore" in entries:
                git = git._replace(ignores=[*_read_ignores(folder, ".gitignore"), *git.ignores])
            for name, entry in entries.items():
                is_folder = entry.is_dir(follow_symlinks=False)
                if not is_folder and not _is_source(entry):
                    continue
                path = folder / name
                if self._is_excluded(path, is_folder):
                    continue
                is_ignored = git.is_ignored or _is_ignored(path, is_folder, git.ignores)
                is_ignored = is_ignored or (is_folder and self._is_build_output(path))
                if is_ignored and not (git.repository and git.repository.tracks(path)):
                    continue
                if is_folder:
                    pending.append((path, git._replace(is_ignored=is_ignored)))
                else:
                    yield path

    def _view_from_above(self) -> _GitView:
        """Read the ignore files from the top's parent up to the root of its repository, if any."""
        top = self._top
        for depth, root in enumerate((top, *top.parents)):
            if os.path.lexists(root / ".git"):
                ignores = [
                    patterns
                    for folder in top.parents[:depth]
                    for patterns in _read_ignores(folder, ".gitignore")
                ]
                ignores += _read_ignores(root, ".git/info/exclude")
                return _GitView([each.sparing(top) for each in ignores], self._repository_at(root))
        return _GitView([])

    def _is_build_output(self, folder: Path) -> bool:
        """`pip install .` copies a package there. It counts only if git tracks it."""
        is_copy = folder.parent.name == "build" and folder.name.partition(".")[0] == "lib"
        return is_copy and self._resolver.settings_file(folder.parent).exclude is None

    def _is_excluded(self, path: Path, is_folder: bool) -> bool:
        file = self._resolver.settings_file(path.parent)
        if file.exclude is None and path.name in DEFAULT_EXCLUDE:
            return True
        if file.path not in self._by_settings:
            self._by_settings[file.path] = file.excluded.sparing(self._top)
        exclusions = (self._by_flag, self._by_settings[file.path])
        return any(patterns.verdict(path, is_folder=is_folder) for patterns in exclusions)


def _is_source(entry: os.DirEntry[str]) -> bool:
    # macOS leaves binary `._name.py` files beside the real ones on foreign disks.
    if not entry.name.lower().endswith(SUFFIXES) or entry.name.startswith("._"):
        return False
    try:
        return entry.is_file()
    except OSError:  # A link that leads to itself.
        return False


def _is_ignored(path: Path, is_folder: bool, ignores: list[Patterns]) -> bool:
    """The nearest ignore file that has an opinion decides, as in git."""
    for patterns in ignores:
        verdict = patterns.verdict(path, is_folder=is_folder)
        if verdict is not None:
            return verdict
    return False


def _read_ignores(folder: Path, name: str) -> list[Patterns]:
    patterns = Patterns.from_ignore_file(folder, folder / name)
    return [patterns] if patterns else []
