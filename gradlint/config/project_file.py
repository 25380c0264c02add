"""What a project's `pyproject.toml` says to other tools, and gradlint follows."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from gradlint.settings import Settings

PROJECT_FILE = "pyproject.toml"
_FORMATTERS = ("ruff", "black", "pyink")
_SHORTEST_LINE = 40
_REQUIREMENT = re.compile(
    r"(?i)\s*(?P<name>torch|jax|tensorflow|keras)([-_](cpu|gpu|macos))?(?![\w.-])"
    r"\s*(\[.*?\])?(?P<versions>[^;@]*)"
)
_LOWER_BOUND = re.compile(r"(?:^|>=?|==|~=?|\^)\s*([0-9]{1,4}(?:\.[0-9]{1,4}){0,2})")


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
    lengths = (_entry(document, "tool", each, "line-length") for each in _FORMATTERS)
    stated = (each for each in lengths if isinstance(each, int) and each >= _SHORTEST_LINE)
    return replace(
        settings,
        line_length=next(stated, settings.line_length),
        target_versions={**_oldest_versions(document), **settings.target_versions},
    )


def _oldest_versions(document: Mapping[str, Any]) -> dict[str, str]:
    """Return the lower bound of each framework that has one, on every platform."""
    listed = _entry(document, "project", "dependencies")
    requirements = [*listed] if isinstance(listed, list) else []
    if isinstance(table := _entry(document, "tool", "poetry", "dependencies"), Mapping):
        requirements += [f"{name} {_entry(it, 'version') or it}" for name, it in table.items()]
    bounds: dict[str, list[tuple[int, ...]]] = {}
    for requirement in filter(None, (_REQUIREMENT.match(str(each)) for each in requirements)):
        lower = _LOWER_BOUND.findall(requirement["versions"])
        # `a || b` allows the older of the two, and no bound at all allows any.
        oldest = min((tuple(map(int, each.split("."))) for each in lower), default=())
        bounds.setdefault(requirement["name"].lower(), []).append(oldest)
    return {name: ".".join(map(str, min(each))) for name, each in bounds.items() if min(each)}


def _read(path: Path) -> Mapping[str, Any]:
    import tomllib

    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        return {}


def _entry(table: object, *keys: str) -> object:
    for key in keys:
        table = table.get(key) if isinstance(table, Mapping) else None
    return table
