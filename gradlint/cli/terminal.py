"""The standard streams: their encoding, colour, and text that must not control a terminal."""

from __future__ import annotations

import io
import os
import re
import sys
from typing import TextIO

from gradlint.report.log_commands import without_commands

# Control characters other than tab and line feed, and those that reorder text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def prepare_streams() -> None:
    """Make printing safe in any encoding, and with a stream that is closed."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, "w", errors="replace"))  # noqa: PTH123, SIM115
        elif isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def use_utf8(stream: TextIO) -> None:
    """Programs expect UTF-8 whatever the locale is."""
    if isinstance(stream, io.TextIOWrapper):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or is_interactive(stream)


def is_interactive(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def harmless(text: str) -> str:
    """Spell out the characters that a terminal or the runner of a CI job would obey."""
    return without_commands(_CONTROL.sub(lambda match: ascii(match.group())[1:-1], text))


def print_error(message: str) -> None:
    _print_notice("error", message)


def print_warning(message: str) -> None:
    _print_notice("warning", message)


def _print_notice(level: str, message: str) -> None:
    # A file name may hold a line end. Marking each line keeps it from posing as other output,
    # such as a command to a CI runner.
    print(f"{level}: " + harmless(message).replace("\n", "\n  | "), file=sys.stderr)
