"""Reads the settings `assume` and `no-grad`."""

from __future__ import annotations

from pathlib import Path

from gradlint.config.patterns import Patterns
from gradlint.outline.assumptions import Declared, parse_assumptions
from gradlint.settings import ConfigError, Settings


def declared_in(settings: Settings) -> Declared:
    try:
        assumed = [each for text in settings.assume for each in parse_assumptions(text)]
    except ValueError as error:
        raise ConfigError(f"`assume`: {error}.") from None
    if not settings.no_grad:
        return Declared(assumed)
    patterns = Patterns.from_setting(settings.root or Path.cwd(), settings.no_grad, "no-grad")
    return Declared(assumed, patterns.covers)
