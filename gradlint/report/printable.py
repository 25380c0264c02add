"""Text from users' files, made harmless for a terminal or a log."""

import unicodedata

from gradlint.report.log_commands import without_commands

# Emoji sequences and several scripts need these two, and they cannot hide or reorder text.
_JOINERS = "\u200c\u200d"
_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}
_ZERO_WIDTH_CATEGORIES = {"Mn", "Me", "Cf"}


def printable(text: str) -> str:
    """Spell out what a terminal or the runner of a CI job would obey."""
    return without_commands(without_controls(text))


def without_controls(text: str) -> str:
    """Spell out line ends, terminal escapes, direction overrides and undecodable bytes."""
    if text.isprintable():
        return text
    return "".join(map(_printable_character, text))


def printable_code(code: str) -> str:
    """Like `printable`, with tabs at one fixed width so that underlines stay aligned."""
    return printable(code.replace("\t", "    "))


def width(text: str) -> int:
    """Return how many terminal columns printable text takes."""
    return len(text) if text.isascii() else sum(map(_character_width, text))


def _printable_character(character: str) -> str:
    if unicodedata.category(character) in _HIDDEN_CATEGORIES and character not in _JOINERS:
        return character.encode("unicode_escape").decode()
    return character


def _character_width(character: str) -> int:
    if unicodedata.category(character) in _ZERO_WIDTH_CATEGORIES:
        return 0
    return 2 if unicodedata.east_asian_width(character) in ("W", "F") else 1
