"""The settings, exclusions and baseline of an open file, read again when their files change."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from gradlint.config import SETTINGS_FILENAMES, ConfigError, Resolver
from gradlint.driver.baseline import Accepted, Baseline
from gradlint.driver.registry import load_catalogue
from gradlint.server.messages import EditorSettings
from gradlint.server.stamps import Stamp, Stamps, take_stamps
from gradlint.settings import Settings


class Configuration(NamedTuple):
    stamps: Stamps
    settings: Settings | None = None
    """None if the file is not to be checked."""
    accepted: Accepted | None = None
    problem: str = ""


def read_configuration(path: Path | None, editor: EditorSettings) -> Configuration:
    """A buffer that has no path gets the settings of the working directory."""
    where = path or Path.cwd() / "-"
    # Stamps are taken before reading, so that a change in between is noticed later.
    stamps = take_stamps(folder / name for folder in where.parents for name in SETTINGS_FILENAMES)
    try:
        resolver = Resolver(load_catalogue(), editor.overrides)
        if path and resolver.is_excluded(path, editor.folder or _own_folder(path)):
            return Configuration(stamps)
        settings, baseline = resolver.resolve(where)
        if path is None or baseline is None:
            return Configuration(stamps, settings)
        stamps = {**stamps, **take_stamps([baseline])}
        return Configuration(stamps, settings, _load(baseline, stamps[baseline]).accepted(path))
    except ConfigError as error:
        return Configuration(stamps, problem=str(error))


def _own_folder(path: Path) -> Path | None:
    """A file that is opened by itself is the user's, unless it was installed."""
    return None if "site-packages" in path.parts else path.parent


@lru_cache(maxsize=8)
def _load(baseline: Path, _as_of: Stamp) -> Baseline:
    return Baseline.load(baseline)
