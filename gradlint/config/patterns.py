"""Path patterns, written as in `.gitignore`, each relative to a folder."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath, PureWindowsPath
from typing import NamedTuple

from gradlint.config.globs import translate
from gradlint.settings import ConfigError

_UP_TO_TRAILING_SPACES = re.compile(rb"(?:\\.|[^ ]| +(?=[^ ]))*+", re.DOTALL)
_WINDOWS_SEPARATOR = re.compile(r"\\(?![\[\]!# ])")


class _Pattern(NamedTuple):
    glob: bytes
    regex: re.Pattern[bytes]
    negated: bool
    only_folders: bool
    any_depth: bool
    may_be_absolute: bool = False

    def matches(self, path: bytes, is_folder: bool) -> bool:
        subject = path.rpartition(b"/")[2] if self.any_depth else path
        return (is_folder or not self.only_folders) and bool(self.regex.fullmatch(subject))


class Patterns:
    """A pattern without a slash matches at any depth. One with a slash starts from `root`."""

    def __init__(self, root: PurePath, patterns: Iterable[_Pattern]) -> None:
        self._root = root
        self._prefix = os.fsencode(root.as_posix().rstrip("/") + "/")
        self._patterns = list(patterns)

    @classmethod
    def from_setting(cls, root: PurePath, globs: Iterable[str], key: str) -> Patterns:
        """Read the patterns of a setting, which may also start with `./` or be absolute."""
        patterns = []
        for glob in globs:
            sign = "!" if glob.startswith("!") else ""
            line, may_be_absolute = _from_root(root, glob.removeprefix(sign))
            try:
                pattern = _parse(os.fsencode(sign + line))
            except ValueError as error:
                raise ConfigError(f"`{key}` has the invalid pattern {glob!r}: {error}.") from None
            if pattern:
                patterns.append(pattern._replace(may_be_absolute=may_be_absolute))
        return cls(root, patterns)

    @classmethod
    def from_ignore_file(cls, root: Path, path: Path) -> Patterns | None:
        """Read a `.gitignore`. Like git, pass over a missing file, a link and invalid lines."""
        try:
            is_link = path.name == ".gitignore" and path.is_symlink()
            data = path.read_bytes() if path.is_file() and not is_link else b""
        except OSError:
            return None
        patterns = []
        for line in data.removeprefix(codecs.BOM_UTF8).split(b"\n"):
            with suppress(ValueError):
                # For git a null byte ends the line.
                if pattern := _parse(line.removesuffix(b"\r").partition(b"\0")[0]):
                    patterns.append(pattern)
        return cls(root, patterns) if patterns else None

    def verdict(self, path: PurePath, *, is_folder: bool = False) -> bool | None:
        """Judge a path by itself, whatever holds for the folders above it.

        True if the last pattern that matches excludes it, False if that is a `!`, None if none do.
        """
        if not self._patterns or path == self._root:
            return None
        whole = os.fsencode(path.as_posix())
        is_inside = whole.startswith(self._prefix)
        relative = whole.removeprefix(self._prefix) if is_inside else os.fsencode(path.name)
        for pattern in reversed(self._patterns):
            subject = whole.lstrip(b"/") if pattern.may_be_absolute and not is_inside else relative
            if pattern.matches(subject, is_folder):
                return not pattern.negated
        return None

    def covers(self, path: PurePath, *, is_folder: bool = False) -> bool:
        """Whether a path is excluded, or a folder between it and the root."""
        if not self._patterns:
            return False
        folders = (folder for folder in path.parents if folder.is_relative_to(self._root))
        return bool(self.verdict(path, is_folder=is_folder)) or any(
            self.verdict(folder, is_folder=True) for folder in folders
        )

    def sparing(self, folder: PurePath) -> Patterns:
        """Drop the patterns that would empty `folder`, since the user asked for it by name."""
        is_excluded = self.covers(folder, is_folder=True)
        has_exceptions = any(pattern.negated for pattern in self._patterns)

        def empties(pattern: _Pattern) -> bool:
            alone = Patterns(self._root, [pattern])
            if is_excluded and alone.verdict(folder, is_folder=True):
                return True
            # `data/**` does not match `data`, but all that is in it.
            takes_all = pattern.glob.endswith(b"/**") and not has_exceptions
            return takes_all and folder != self._root and bool(alone.verdict(folder / "*"))

        return Patterns(self._root, [pattern for pattern in self._patterns if not empties(pattern)])


def _parse(line: bytes) -> _Pattern | None:
    """Return None for a comment or an empty line, and raise ValueError for an invalid one."""
    trimmed = _UP_TO_TRAILING_SPACES.match(line)
    if not trimmed or not trimmed[0] or line.startswith(b"#"):
        return None
    glob = trimmed[0].removeprefix(b"!").removesuffix(b"/")
    return _Pattern(
        glob,
        re.compile(translate(glob.removeprefix(b"/")), re.DOTALL),
        negated=line.startswith(b"!"),
        only_folders=trimmed[0].endswith(b"/"),
        any_depth=b"/" not in glob,
    )


def _from_root(root: PurePath, glob: str) -> tuple[str, bool]:
    """Spell a setting's pattern as `.gitignore` does, and say if it may name a path elsewhere."""
    if isinstance(root, PureWindowsPath):
        glob = _WINDOWS_SEPARATOR.sub("/", glob)
    path = type(root)(glob)
    if not path.is_absolute():
        return glob[1:] if glob.startswith("./") else glob, False
    ending = "/" if glob.endswith("/") else ""
    if path.is_relative_to(root) and path != root:
        return f"/{path.relative_to(root).as_posix()}{ending}", False
    return f"/{path.as_posix().lstrip('/')}{ending}", True
