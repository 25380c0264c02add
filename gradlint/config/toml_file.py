"""Reads a TOML file as editors save it: with a byte-order mark, as UTF-16, with any line end."""

from __future__ import annotations

import codecs
from pathlib import Path
from typing import Any

from gradlint.settings import ConfigError


class InvalidToml(ConfigError):
    def __init__(self, message: str, text: str) -> None:
        super().__init__(message)
        self.text = text
        """The file's content, as far as it can be decoded."""


def read_toml(path: Path) -> dict[str, Any]:
    """Raise a ConfigError whose message does not name the file."""
    import tomllib

    try:
        data = path.read_bytes()
    except OSError as error:
        raise ConfigError(f"cannot be read: {error.strerror}.") from None
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_wide else "utf-8-sig"
    try:
        return tomllib.loads(data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n"))
    except UnicodeDecodeError as error:
        row = data.count(b"\n", 0, error.start) + 1
        message = f"line {row} is not valid UTF-8. Save the file as UTF-8."
    except (ValueError, RecursionError) as error:
        message = f"not valid TOML: {error}."
    raise InvalidToml(message, data.decode(encoding, "replace"))


def entry(table: object, *keys: str) -> object:
    """Return what nested tables hold under some keys, or None."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table
