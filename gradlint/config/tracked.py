"""Asks git which files it tracks. An ignore file has no say over those."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from gradlint.source.reading import display_name

Warn = Callable[[str], None]

_SUBMODULE_MODE = "160000"
# A hook gets these for its own repository, and they are wrong for one inside it.
_OF_ONE_REPOSITORY = ("GIT_COMMON_DIR", "GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE")
# With `core.fsmonitor` a repository's own settings could make git start a program.
_LIST_INDEX = ("git", "-c", "core.fsmonitor=", "ls-files", "--stage", "-z")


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
            if name.lower().endswith(self._suffixes) or line.startswith(_SUBMODULE_MODE):
                name = _composed(name)
                while name and name not in tracked:
                    tracked.add(name)
                    name = name.rpartition("/")[0]
        return tracked

    def _index(self) -> str:
        import subprocess

        variables = {k: v for k, v in os.environ.items() if k not in _OF_ONE_REPOSITORY}
        try:
            done = subprocess.run(
                _LIST_INDEX,
                cwd=self._root,
                env=variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
        except OSError as error:
            cause = f"git cannot be run: {error.strerror}"
        else:
            if done.returncode == 0:
                return os.fsdecode(done.stdout)
            cause = " ".join(done.stderr.decode(errors="replace").split())
        self._warn(
            f"all that git's ignore files match in `{display_name(self._root)}` was skipped, "
            f"tracked or not, as git could not list its files ({cause})."
        )
        return ""


def _composed(name: str) -> str:
    """On macOS an accent can be a character of its own on disk, and not in git's index."""
    return unicodedata.normalize("NFC", name)
