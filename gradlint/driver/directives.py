"""Reads the suppression comments of a source."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from gradlint.source import Source
from gradlint.source.scanning import Token, tokens

_DIRECTIVE = re.compile(
    r"\#+\s*(?:gradlint\s*:\s*(?P<kind>ignore-file|ignore)(?![\w-])(?:\s*\[(?P<names>[^\]\#]*)\])?"
    r"|(?i:noqa)(?![\w-])(?P<colon>\s*:\s*(?P<codes>[A-Z]+[0-9]+(?:[,\s]+[A-Z]+[0-9]+)*\b)?)?)"
)
# A reason runs to the next tool's comment. "#123" is part of the reason.
_NEXT_COMMENT = re.compile(r"(?<=\s)#(?!\d)")


_FOR_A_TOOL = re.compile(
    r"(?i)#+\s*(?:nosec\b[\w, ]*"
    r"|(?:fmt|isort|mypy|pragma|pylint|pyright|pytype|ruff|ty|type)\s*:[^#]*)"
)
EVERY_RULE = "ALL"


@dataclass(frozen=True, eq=False)
class Directive:
    """One `# gradlint: ignore[...]`, `# gradlint: ignore-file[...]` or `# noqa`."""

    kind: Literal["ignore", "ignore-file", "noqa"]
    names: tuple[str, ...]
    """Rule names or codes. `ALL`, or a `# noqa` without any, silences every rule."""
    names_span: tuple[int, int]
    start: int
    end: int
    """Where its reason ends: at the end of the line, or where another comment starts."""
    comment: Token
    row: int
    """The row of `Source.text` that it covers."""


def row_at(source: Source, offset: int) -> int:
    """Return the row in `Source.text`. Unlike that of a Place, it runs on across cells."""
    return bisect_right(source.line_starts, offset)


def stands_alone(source: Source, comment: Token) -> bool:
    line_start = source.line_starts[row_at(source, comment.start) - 1]
    return not source.text[line_start : comment.start].strip()


def has_reason(source: Source, directive: Directive) -> bool:
    """Whether the author wrote words with it: in its comment, or in comment lines next to that."""
    comments = [directive.comment.text]
    if stands_alone(source, directive.comment):
        row, starts = row_at(source, directive.start), [*source.line_starts, len(source.text)]
        lines = (
            source.text[starts[at - 1] : starts[at]]
            for at in (row - 1, row + 1)
            if 0 < at < len(starts)
        )
        comments += [line for line in lines if line.lstrip().startswith("#")]
    return any(_FOR_A_TOOL.sub("", _DIRECTIVE.sub("#", it)).strip("# \t\r\n") for it in comments)


def read_directives(source: Source) -> list[Directive]:
    last = max((match.end() for match in _DIRECTIVE.finditer(source.text)), default=0)
    comments = []
    for token in tokens(source.text) if last else ():
        if token.kind == "comment":
            comments.append(token)
        elif token.start > last and token.kind != "newline":
            break
    # A comment on its own line covers the next line that is not one too.
    covered: dict[int, int] = {}
    directives: list[Directive] = []
    for comment in reversed(comments):
        row = row_at(source, comment.start)
        if stands_alone(source, comment):
            covered[row] = covered.get(row + 1, row + 1)
        directives += _in_comment(comment, row, covered.get(row, row))
    return sorted(directives, key=lambda directive: directive.start)


def _in_comment(comment: Token, own_row: int, covered_row: int) -> Iterator[Directive]:
    for match in _DIRECTIVE.finditer(comment.text):
        if match["colon"] and not match["codes"]:
            continue  # Another tool's names, such as `noqa: line-too-long`.
        group = "names" if match["kind"] else "codes"
        first, last = match.span(group) if match[group] is not None else (match.end(),) * 2
        following = _NEXT_COMMENT.search(comment.text, match.end())
        yield Directive(
            kind="noqa"
            if not match["kind"]
            else "ignore"
            if match["kind"] == "ignore"
            else "ignore-file",
            names=tuple(re.findall(r"[^,\s]+", match[group] or "")),
            names_span=(comment.start + first, comment.start + last),
            start=comment.start + match.start(),
            end=comment.start + following.start() if following else comment.end,
            comment=comment,
            row=covered_row if match["kind"] else own_row,
        )
