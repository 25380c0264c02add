"""Lines of styled text. They are laid out once, and rich only adds the colour."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TextIO

from gradlint.report.printable import printable

Segment = tuple[str, str]
"""Printable text, which is never read as markup, and its rich style."""
Line = list[Segment]

# The 16 standard colours follow the user's theme, so they can be read on light and dark alike.
PLAIN = ""
STRONG = "bold"
FAINT = "dim"
GUTTER = "blue"
HAZARD = "bold red"
EVIDENCE = "cyan"
SAFE = "bold green"
UNSAFE = "bold yellow"
REMOVED = "red"
ADDED = "green"

_QUOTED_CODE = re.compile(r"(`[^`]+`)")


def prose(text: str, style: str = PLAIN) -> Line:
    """Return a sentence with the code that it quotes in bold."""
    parts = _QUOTED_CODE.split(printable(text))
    return [(part, f"{style} {STRONG}" if index % 2 else style) for index, part in enumerate(parts)]


def write_lines(lines: Iterable[Line], out: TextIO, *, colour: bool) -> None:
    if not colour:
        out.writelines("".join(text for text, _ in line) + "\n" for line in lines)
        return

    from rich.style import Style

    for line in lines:
        out.write("".join(Style.parse(style).render(text) for text, style in line) + "\n")
