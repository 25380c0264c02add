"""Gives each path the settings that hold for it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from gradlint.config.patterns import Patterns
from gradlint.config.project_file import ProjectFiles, following
from gradlint.config.selection import Catalogue, adjusted, selected_codes
from gradlint.config.settings_file import SETTINGS_FILENAMES, SettingsFile, load_settings_file
from gradlint.settings import FixStyle, Settings
from gradlint.source.reading import absolute

DEFAULT_EXCLUDE = frozenset(
    {
        *(".bzr", ".git", ".git-rewrite", ".hg", ".svn"),
        *(".direnv", ".eggs", ".nox", ".pyenv", ".tox", ".venv", "venv"),
        *("__pypackages__", "node_modules", "site-packages"),
        *(".ipynb_checkpoints", ".mypy_cache", ".pytest_cache", ".pytype", ".ruff_cache"),
        *(".pants.d", ".vscode", "__pycache__", "_build", "buck-out", "dist"),
    }
)


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """What the command line says. It wins over every settings file; None leaves a key alone."""

    select: Sequence[str] | None = None
    extend_select: Sequence[str] = ()
    ignore: Sequence[str] = ()
    strict: bool | None = None
    unsafe_fixes: bool | None = None
    fix_style: FixStyle | None = None
    exclude: Sequence[str] = ()
    baseline: Path | None = None


class FileConfig(NamedTuple):
    settings: Settings
    """Its `select` lists exactly the codes that are on for this file."""
    baseline: Path | None


class Resolver:
    """Reads each settings file once. Make a new one to see changes.

    Every method raises ConfigError for a settings file that cannot be used.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        overrides: Overrides | None = None,
        *,
        config_file: Path | None = None,
        isolated: bool = False,
    ) -> None:
        self._catalogue = catalogue
        self._overrides = overrides or Overrides()
        self._defaults = SettingsFile(Path.cwd())
        self._only = self._defaults if isolated else None
        if config_file is not None:
            self._only = load_settings_file(absolute(config_file), catalogue) or self._defaults
        self._nearest: dict[Path, SettingsFile] = {}
        self._isolated = isolated
        self._project_files = ProjectFiles()
        self._effective: dict[object, Settings] = {}
        self.excluded_by_flag = Patterns.from_setting(
            Path.cwd(), self._overrides.exclude, "--exclude"
        )
        # Wrong flags are errors even when there is no file to check.
        self._apply_overrides(self._defaults.settings, frozenset())

    def resolve(self, path: Path) -> FileConfig:
        """Return the settings of the file at an absolute path. It need not exist."""
        file = self.settings_file(path.parent)
        ignored = frozenset(file.ignored_in(path))
        project_file = None if self._isolated else self._project_files.nearest(path.parent)
        length = None if self._isolated else self._project_files.line_length(path.parent)
        key = (file.path, project_file, length, ignored)
        if key not in self._effective:
            settings = following(file.settings, project_file, length)
            self._effective[key] = self._apply_overrides(settings, ignored)
        return FileConfig(self._effective[key], self._overrides.baseline or file.baseline)

    def is_excluded(self, path: Path, workspace: Path | None = None) -> bool:
        """Whether the exclusions cover an absolute path, or a folder of its project above it.

        A project may itself lie in a folder such as `dist`. So the default names do not count
        down to its settings file, or down to the `workspace` that the user has opened.
        """
        is_folder = os.path.isdir(path)  # noqa: PTH112 - Path.is_dir raises on a name too long.
        file = self.settings_file(path.parent)
        outside = {it for top in (file.root, workspace) if top for it in (top, *top.parents)}
        inside = (each.name for each in (path, *path.parents) if each not in outside)
        if file.exclude is None and not DEFAULT_EXCLUDE.isdisjoint(inside):
            return True
        if self.excluded_by_flag.covers(path, is_folder=is_folder):
            return True
        if file.excluded.covers(path, is_folder=is_folder):
            return True
        # A vendored project is excluded by the project around it, whatever its own settings say.
        outer = self.settings_file(file.root.parent)
        return (
            file.path is not None
            and outer.path not in (None, file.path)
            and self.is_excluded(file.root, workspace)
        )

    def settings_file(self, folder: Path) -> SettingsFile:
        """Return the nearest settings file at or above a folder. Files are never merged."""
        if self._only is not None:
            return self._only
        passed = []
        found = self._defaults
        for candidate in (folder, *folder.parents) if folder not in self._nearest else (folder,):
            passed.append(candidate)
            if file := self._nearest.get(candidate) or self._file_in(candidate):
                found = file
                break
        self._nearest.update(dict.fromkeys(passed, found))
        return found

    def _file_in(self, folder: Path) -> SettingsFile | None:
        for name in SETTINGS_FILENAMES:
            if os.path.isfile(folder / name):  # noqa: PTH113 - Path.is_file raises when denied.
                return load_settings_file(folder / name, self._catalogue)
        return None

    def _apply_overrides(self, settings: Settings, ignored: frozenset[str]) -> Settings:
        flags = self._overrides
        lists = [
            ("--select", flags.select or ()),
            ("--extend-select", flags.extend_select),
            ("--ignore", flags.ignore),
        ]
        configured = selected_codes(settings, self._catalogue) if flags.select is None else ()
        codes = adjusted(configured, lists, self._catalogue) - ignored
        changes: dict[str, Any] = {
            name: getattr(flags, name)
            for name in ("strict", "unsafe_fixes", "fix_style")
            if getattr(flags, name) is not None
        }
        return replace(settings, select=sorted(codes), extend_select=(), ignore=(), **changes)
