"""One line of code around a span, cut down where it is too long to read."""

from __future__ import annotations

from typing import NamedTuple

from gradlint.report.printable import printable_code

_LONGEST_WHOLE_LINE = 160
_CONTEXT = 30
_LONGEST_SPAN = 80
_CUT = "..."


class Excerpt(NamedTuple):
    before: str
    span: str
    after: str


def excerpt(line: str, start: int, end: int) -> Excerpt:
    """Split `line` around `line[start:end]`, as printable text."""
    if len(line) <= _LONGEST_WHOLE_LINE:
        parts = line[:start], line[start:end], line[end:]
    else:
        parts = _before(line, start), _span(line, start, end), _after(line, end)
    return Excerpt(*map(printable_code, parts))


def _before(line: str, start: int) -> str:
    return line[:start] if start <= _CONTEXT else _CUT + line[start - _CONTEXT : start]


def _span(line: str, start: int, end: int) -> str:
    if end - start <= _LONGEST_SPAN:
        return line[start:end]
    half = _LONGEST_SPAN // 2
    return line[start : start + half] + _CUT + line[end - half : end]


def _after(line: str, end: int) -> str:
    return line[end : end + _CONTEXT] + (_CUT if len(line) > end + _CONTEXT else "")
