"""Settings files, rule selection, and finding the files to check."""

from gradlint.config.resolver import FileConfig, Overrides, Resolver
from gradlint.config.settings_file import SETTINGS_FILENAMES
from gradlint.settings import ConfigError

__all__ = ["SETTINGS_FILENAMES", "ConfigError", "FileConfig", "Overrides", "Resolver"]
