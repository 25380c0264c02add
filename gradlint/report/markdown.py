"""Plain text for places where Markdown is rendered."""

from __future__ import annotations

import re

from gradlint.report.printable import printable

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&$!@]|:(?=\S)|(?<=www)\.")
_QUOTED_CODE = re.compile(r"`([^`]+)`")


def escape(text: str) -> str:
    """Return Markdown that renders as `text` on one line, in a table cell too."""
    return _SPECIAL.sub(r"\\\g<0>", printable(text))


def code(text: str) -> str:
    # Backticks will not do: in a table, no spelling of `\|` between them keeps both characters.
    return f"<code>{escape(text)}</code>"


def sentence(text: str) -> str:
    """Like `escape`, but what the sentence quotes in backticks is set as code."""
    parts = _QUOTED_CODE.split(text)
    return "".join(code(part) if index % 2 else escape(part) for index, part in enumerate(parts))
