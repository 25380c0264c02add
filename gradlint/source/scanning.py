"""Splits Python of any version into tokens, and never fails.

The standard `tokenize` stops at the first error, and before 3.12 it misreads nested f-strings.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\r\n]*)
      | (?P<string>(?P<prefix>(?i:r?[bft]|[bft]?r|u)?)(?P<quote>\"\"\"|'''|"|'))
      | (?P<word>\w+)
      | (?P<newline>\r\n?|\n)
      | (?P<continuation>\\(?:\r\n?|\n))
      | (?P<open>[(\[{])
      | (?P<close>[)\]}])
      | (?P<operator>\*\*|[=!<>]=|\S)""",
    re.VERBOSE,
)
_MAX_STRING_NESTING = 150  # As in CPython.


class Token(NamedTuple):
    kind: str
    """The name of a group of the pattern above."""
    start: int
    end: int
    text: str
    fields: tuple[tuple[int, int], ...] | None = ()
    """The spans of the expressions in an f-string or t-string. None if a string is malformed."""


def tokens(text: str, start: int = 0, _nesting: int = 0) -> Iterator[Token]:
    """Yield every token from `start` on. An f-string is one token."""
    while match := _TOKEN.search(text, start):
        kind = match.lastgroup or ""
        start = match.end()
        if kind == "string":
            string = _String(text, match["prefix"].lower(), match["quote"], _nesting)
            start = string.skip(start)
            fields = tuple(string.fields) if string.well_formed else None
            yield Token(kind, match.start(), start, text[match.start() : start], fields)
        else:
            yield Token(kind, match.start(), start, match.group())


def logical_line(text: str, start: int) -> list[Token]:
    """Return the tokens up to and including the line end that closes a statement."""
    line = []
    depth = 0
    for token in tokens(text, start):
        line.append(token)
        depth += (token.kind == "open") - (token.kind == "close")
        if token.kind == "newline" and depth <= 0:
            break
    return line


@cache
def _marks(quote: str, formatted: bool, raw: bool) -> re.Pattern[str]:
    """Return a pattern for all that means something inside a string."""
    marks = [quote, r"\\(?:\r\n|[^{}])"]
    if len(quote) == 1:
        marks.append(r"[\r\n]")
    if formatted:
        marks.append("[{}]")
        if not raw:
            marks.insert(0, r"\\N\{[\w -]*\}")
    return re.compile("|".join(marks))


class _String:
    """Finds the end of one string literal, and the expressions in it."""

    def __init__(self, text: str, prefix: str, quote: str, nesting: int) -> None:
        self._text = text
        self._quote = quote
        self._marks = _marks(quote, "f" in prefix or "t" in prefix, "r" in prefix)
        self._nesting = nesting
        self.fields: list[tuple[int, int]] = []
        self.well_formed = True

    def skip(self, offset: int) -> int:
        """Return the end of the string whose content starts at `offset`."""
        open_fields = 0
        while match := self._marks.search(self._text, offset):
            mark, offset = match.group(), match.end()
            if mark == self._quote:
                self.well_formed &= not open_fields
                return offset
            if mark in "\r\n" and not open_fields:
                self.well_formed = False
                return match.start()
            if mark in "{}" and not open_fields and self._text.startswith(mark, offset):
                offset += 1
            elif mark == "{":
                open_fields += 1
                offset = self._skip_expression(offset)
            elif mark == "}":
                self.well_formed &= open_fields > 0
                open_fields = max(open_fields - 1, 0)
        self.well_formed = False
        return len(self._text)

    def _skip_expression(self, start: int) -> int:
        depth = 0
        if self._nesting == _MAX_STRING_NESTING:
            return len(self._text)
        for token in tokens(self._text, start, self._nesting + 1):
            if depth == 0 and token.text in ("}", ":", "!", "="):
                self.fields.append((start, token.start))
                return token.start
            depth += (token.kind == "open") - (token.kind == "close")
        return len(self._text)
