"""What a project's files say to other tools, and gradlint follows."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from gradlint.config.requirements import oldest_versions
from gradlint.config.toml_file import entry, read_toml
from gradlint.settings import ConfigError, Settings

PROJECT_FILE = "pyproject.toml"
_FORMATTERS = ("ruff", "black", "pyink")
_RUFF_FILES = (".ruff.toml", "ruff.toml")
_FLAKE8_FILES = (".flake8", "setup.cfg", "tox.ini")
_DEFAULT_OF_FORMATTERS = 88
_SHORTEST_LINE = 40


class ProjectFiles:
    """Reads each once. One that cannot be read is another tool's to complain of."""

    def __init__(self) -> None:
        self._nearest: dict[Path, Path | None] = {}
        self._lengths: dict[Path, int | None] = {}

    def line_length(self, folder: Path) -> int | None:
        """Return the limit that the nearest settings of a formatter or of Flake8 give."""
        if folder not in self._lengths:
            stated = (it for it in _lengths_in(folder) if isinstance(it, int))
            length = next((each for each in stated if each >= _SHORTEST_LINE), None)
            is_top = folder in (folder.parent, self._project_root(folder))
            self._lengths[folder] = length or (None if is_top else self.line_length(folder.parent))
        return self._lengths[folder]

    def _project_root(self, folder: Path) -> Path | None:
        project_file = self.nearest(folder)
        return project_file and project_file.parent

    def nearest(self, folder: Path) -> Path | None:
        if folder not in self._nearest:
            is_here = os.path.isfile(folder / PROJECT_FILE)  # noqa: PTH113 - it never raises
            above = None if is_here or folder == folder.parent else self.nearest(folder.parent)
            self._nearest[folder] = folder / PROJECT_FILE if is_here else above
        return self._nearest[folder]


def following(settings: Settings, project_file: Path | None, line_length: int | None) -> Settings:
    """Return the settings, completed by the project's own."""
    document = _read(project_file) if project_file else {}
    return replace(
        settings,
        line_length=line_length or settings.line_length,
        target_versions={**oldest_versions(document), **settings.target_versions},
    )


def _lengths_in(folder: Path) -> Iterator[object]:
    names = (PROJECT_FILE, *_RUFF_FILES, *_FLAKE8_FILES)
    present = {name for name in names if os.path.isfile(folder / name)}  # noqa: PTH113
    yield from (_read(folder / name).get("line-length") for name in _RUFF_FILES if name in present)
    document = _read(folder / PROJECT_FILE) if PROJECT_FILE in present else {}
    yield from (entry(document, "tool", each, "line-length") for each in _FORMATTERS)
    for name in (each for each in _FLAKE8_FILES if each in present):
        import configparser

        parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes="#;")
        with suppress(configparser.Error, ValueError):
            parser.read(folder / name, encoding="utf-8-sig")
            for key in ("max-line-length", "max_line_length"):
                yield parser.getint("flake8", key, fallback=None)
    if any(entry(document, "tool", *it) is not None for it in (["black"], ["ruff", "format"])):
        yield _DEFAULT_OF_FORMATTERS


def _read(path: Path) -> Mapping[str, Any]:
    try:
        return read_toml(path)
    except ConfigError:
        return {}
