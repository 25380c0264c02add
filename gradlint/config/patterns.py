"""Path patterns, written as in `.gitignore`, each relative to a folder."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from gradlint.settings import ConfigError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


class Patterns:
    """A pattern without a slash matches at any depth. One with a slash starts from `root`."""

    def __init__(self, root: Path, lines: Iterable[str]) -> None:
        self._root = root
        self._prefix = f"{root.as_posix().rstrip('/')}/"
        self._lines = list(lines)
        self._spec = _compile(self._lines) if self._lines else None

    @classmethod
    def from_setting(cls, root: Path, globs: Iterable[str], key: str) -> Patterns:
        """Read the patterns of a setting, which may also start with `./` or be absolute."""
        lines = []
        for glob in globs:
            line = glob.removeprefix(str(root)) if glob.startswith(f"{root}/") else glob
            line = line[1:] if line.startswith("./") else line
            if not _is_valid(line):
                raise ConfigError(f"`{key}` has the invalid pattern {glob!r}.")
            lines.append(line)
        return cls(root, lines)

    @classmethod
    def from_ignore_file(cls, root: Path, path: Path) -> Patterns | None:
        """Read a `.gitignore`. Like git, pass over a missing file and invalid lines."""
        try:
            data = path.read_bytes() if path.is_file() else b""
        except OSError:
            return None
        lines = [os.fsdecode(line) for line in data.removeprefix(b"\xef\xbb\xbf").splitlines()]
        return cls(root, filter(_is_valid, lines)) if lines else None

    def verdict(self, path: Path, *, is_folder: bool = False) -> bool | None:
        """True if a pattern matches, False if a `!` pattern does, None if neither."""
        if self._spec is None or path == self._root:
            return None
        whole = path.as_posix()
        relative = whole.removeprefix(self._prefix) if whole.startswith(self._prefix) else path.name
        return self._spec.check_file(relative + "/" * is_folder).include

    def sparing(self, folder: Path) -> Patterns:
        """Drop the patterns that match `folder` itself, since the user asked for it by name."""
        if not self.verdict(folder, is_folder=True):
            return self
        root = self._root
        kept = [
            line
            for line in self._lines
            if not Patterns(root, [line]).verdict(folder, is_folder=True)
        ]
        return Patterns(root, kept)


def _compile(lines: list[str]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec  # Slow to import, and many runs need no pattern.

    return GitIgnoreSpec.from_lines(lines)


def _is_valid(line: str) -> bool:
    try:
        _compile([line])
    except (ValueError, re.error):
        return False
    return True
