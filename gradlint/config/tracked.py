"""Asks git which files it tracks. An ignore file has no say over those."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from gradlint.config.git import SUBMODULE_MODE, GitError, git
from gradlint.source.reading import display_name

Warn = Callable[[str], None]


class Repository:
    """Git is asked once, and only if something is ignored."""

    def __init__(self, root: Path, suffixes: tuple[str, ...], warn: Warn) -> None:
        self._root = root
        self._suffixes = suffixes
        self._warn = warn

    def tracks(self, path: Path) -> bool:
        """Whether a path is a tracked source file or submodule, or a folder that holds one."""
        return _composed(path.relative_to(self._root).as_posix()) in self._tracked

    @cached_property
    def _tracked(self) -> set[str]:
        tracked = set()
        for line in self._index().split("\0"):
            name = line.partition("\t")[2]
            if name.lower().endswith(self._suffixes) or line.startswith(SUBMODULE_MODE):
                name = _composed(name)
                while name and name not in tracked:
                    tracked.add(name)
                    name = name.rpartition("/")[0]
        return tracked

    def _index(self) -> str:
        try:
            return git(self._root, "ls-files", "--stage", "-z")
        except GitError as error:
            self._warn(
                f"all that git's ignore files match in `{display_name(self._root)}` was skipped, "
                f"tracked or not, as git could not list its files ({error})."
            )
        return ""


def _composed(name: str) -> str:
    """On macOS an accent can be a character of its own on disk, and not in git's index."""
    return unicodedata.normalize("NFC", name)
