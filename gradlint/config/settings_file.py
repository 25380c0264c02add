"""Reads and checks one `gradlint.toml`, or the `[tool.gradlint]` table of a `pyproject.toml`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from gradlint.config.patterns import Patterns
from gradlint.config.selection import Catalogue, adjusted, selected_codes
from gradlint.config.toml_file import InvalidToml, entry, read_toml
from gradlint.settings import ConfigError, Settings, string_list, suggestion, wrong_value
from gradlint.source.reading import absolute, display_name

SETTINGS_FILENAMES = (".gradlint.toml", "gradlint.toml", "pyproject.toml")
"""In order of precedence within one folder."""

_SETTINGS_KEYS = {
    each.name.replace("_", "-"): each.name
    for each in fields(Settings)
    if each.name not in ("root", "line_length")
}
KEYS = (*_SETTINGS_KEYS, "per-file-ignores", "exclude", "extend-exclude", "baseline")
_MISSPELT_RATIO = 0.87
"""One letter wrong, missing, added or swapped."""


@dataclass(frozen=True)
class SettingsFile:
    """All that one file says. Its paths and patterns are relative to `root`."""

    root: Path
    path: Path | None = None
    settings: Settings = field(default_factory=Settings)
    per_file_ignores: tuple[tuple[Patterns, bool, frozenset[str]], ...] = ()
    """Patterns, whether they are negated, and the codes that they switch off."""
    exclude: tuple[str, ...] | None = None
    extend_exclude: tuple[str, ...] = ()
    baseline: Path | None = None

    @cached_property
    def excluded(self) -> Patterns:
        """Compiled on demand: a file named on the command line is checked without them."""
        globs = (*(self.exclude or ()), *self.extend_exclude)
        try:
            return Patterns.from_setting(self.root, globs, "exclude")
        except ConfigError as error:
            raise _in_file(self.path or self.root, error) from None

    def ignored_in(self, path: Path) -> set[str]:
        return {
            code
            for patterns, negated, codes in self.per_file_ignores
            if patterns.covers(path) != negated
            for code in codes
        }


def load_settings_file(path: Path, catalogue: Catalogue) -> SettingsFile | None:
    """Read a settings file. Return None for a `pyproject.toml` without gradlint's table."""
    try:
        table = _read_table(path)
        return None if table is None else _interpret(table, path, catalogue)
    except ConfigError as error:
        raise _in_file(path, error) from None


def _in_file(path: Path, error: ConfigError) -> ConfigError:
    return ConfigError(f"{display_name(path)}: {error}")


def _read_table(path: Path) -> Mapping[str, Any] | None:
    shared = path.name == "pyproject.toml"
    try:
        document = read_toml(path)
    except InvalidToml as error:
        # Another tool's file, a broken one or a template too, is none of our business.
        if shared and "gradlint" not in error.text.lower():
            return None
        raise
    if stray := next(_stray_tables(document), None):
        raise ConfigError(f"`[{stray}]` is not read. The settings go in `[tool.gradlint]`.")
    table = entry(document, "tool", "gradlint")
    if table is None:
        return None if shared else document
    if not isinstance(table, dict):
        raise wrong_value("tool.gradlint", "a table", table)
    if not shared and (outside := sorted(document.keys() & set(KEYS))):
        raise ConfigError(f"`{outside[0]}` is outside `[tool.gradlint]`. Keep the keys together.")
    return table


def _stray_tables(document: Mapping[str, Any]) -> Iterator[str]:
    """Yield the headers of the tables that are meant for gradlint, and are not its own."""
    for outer, table in document.items():
        if _is_meant_for_us(outer, table):
            yield f'"{outer}"' if "." in outer else outer
        # In these a name is the user's own, such as that of a module.
        elif isinstance(table, dict) and outer not in ("module-aliases", "per-file-ignores"):
            for inner, settings in table.items():
                if (outer, inner) != ("tool", "gradlint") and _is_meant_for_us(inner, settings):
                    yield f"{outer}.{inner}"


def _is_meant_for_us(name: str, table: object) -> bool:
    if not isinstance(table, dict):
        return False
    name = name.lower().removeprefix("tool").strip(".-_:").removesuffix("-autodiff")
    if name == "gradlint":
        return True
    # `[tool.gitlint]` is another linter's, and `[tool.gradlint-rules]` may be a rule pack's.
    if table.keys().isdisjoint(KEYS):
        return False
    from difflib import SequenceMatcher

    return SequenceMatcher(None, name, "gradlint").ratio() >= _MISSPELT_RATIO


def _interpret(table: Mapping[str, Any], path: Path, catalogue: Catalogue) -> SettingsFile:
    for key in table:
        if key not in KEYS:
            raise ConfigError(f"unknown key `{key}`. {suggestion(key, KEYS)}")
    settings = Settings(
        root=path.parent,
        **{name: table[key] for key, name in _SETTINGS_KEYS.items() if key in table},
    )
    if settings.assume or settings.no_grad:
        from gradlint.config.declared import declared_in

        declared_in(settings)
    selected_codes(settings, catalogue)
    _check_package(settings.helpers or "", path.parent)
    baseline = table.get("baseline")
    if baseline is not None and (not isinstance(baseline, str) or not baseline or "\0" in baseline):
        raise wrong_value("baseline", "the path of a file", baseline)
    root = path.parent
    return SettingsFile(
        root=root,
        path=path,
        settings=settings,
        per_file_ignores=_per_file_ignores(table.get("per-file-ignores", {}), root, catalogue),
        exclude=string_list("exclude", table["exclude"]) if "exclude" in table else None,
        extend_exclude=string_list("extend-exclude", table.get("extend-exclude", [])),
        baseline=absolute(root / baseline) if baseline else None,
    )


def _check_package(helpers: str, root: Path) -> None:
    """gradlint makes the module, but no package: one that is missing is a typing mistake."""
    package = helpers.rpartition(".")[0]
    folder = package.replace(".", "/")
    holders = chain((root, *root.parents, Path.cwd()), root.glob("*/"))
    if not any(os.path.isdir(each / folder) for each in holders):  # noqa: PTH112 - never raises
        raise ConfigError(f"`helpers` names a module of `{package}`, and there is no such package.")


def _per_file_ignores(
    table: object, root: Path, catalogue: Catalogue
) -> tuple[tuple[Patterns, bool, frozenset[str]], ...]:
    if not isinstance(table, dict):
        raise wrong_value("per-file-ignores", "a table from patterns to lists of rules", table)
    entries = []
    for glob, selectors in table.items():
        key = f'per-file-ignores."{glob}"'
        codes = adjusted((), [(key, string_list(key, selectors))], catalogue)
        patterns = Patterns.from_setting(root, [glob.removeprefix("!")], "per-file-ignores")
        entries.append((patterns, glob.startswith("!"), codes))
    return tuple(entries)
