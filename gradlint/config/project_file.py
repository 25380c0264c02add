"""What a project's `pyproject.toml` says to other tools, and gradlint follows."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gradlint.config.requirements import oldest_versions
from gradlint.config.toml_file import entry, read_toml
from gradlint.settings import ConfigError, Settings

PROJECT_FILE = "pyproject.toml"
_FORMATTERS = ("ruff", "black", "pyink")
_SHORTEST_LINE = 40


class ProjectFiles:
    """Reads each once. One that cannot be read is another tool's to complain of."""

    def __init__(self) -> None:
        self._nearest: dict[Path, Path | None] = {}

    def nearest(self, folder: Path) -> Path | None:
        if folder not in self._nearest:
            is_here = os.path.isfile(folder / PROJECT_FILE)  # noqa: PTH113 - it never raises
            above = None if is_here or folder == folder.parent else self.nearest(folder.parent)
            self._nearest[folder] = folder / PROJECT_FILE if is_here else above
        return self._nearest[folder]


def following(settings: Settings, project_file: Path | None) -> Settings:
    """Return the settings, completed by the project's own."""
    document = _read(project_file) if project_file else {}
    lengths = (entry(document, "tool", each, "line-length") for each in _FORMATTERS)
    stated = (each for each in lengths if isinstance(each, int) and each >= _SHORTEST_LINE)
    return replace(
        settings,
        line_length=next(stated, settings.line_length),
        target_versions={**oldest_versions(document), **settings.target_versions},
    )


def _read(path: Path) -> Mapping[str, Any]:
    try:
        return read_toml(path)
    except ConfigError:
        return {}
