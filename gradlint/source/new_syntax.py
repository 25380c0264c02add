"""Rewrites syntax newer than Python 3.11 so that `ast` reads it, at the same rows and columns.

None of these constructs computes a tensor, so the analysis loses nothing. Each is checked before
it is blanked: a malformed one stays, and is then reported as the syntax error that it is.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from gradlint.source.scanning import Token, logical_line
from gradlint.source.text import Replacement, splice

_LAYOUT = ("comment", "newline", "continuation")


def downgrade(text: str) -> str:
    """Return `text`, whose lines end in LF, without its newer syntax."""
    replacements: list[Replacement] = []
    offset = 0
    while line := logical_line(text, offset):
        offset = line[-1].end
        replacements += _Statement(text, line).replacements()
    return splice(text, replacements)


def _blank(text: str) -> str:
    """Spaces of the same width in UTF-8. A backslash at the end of a line moves no column."""
    return "\\\n".join(" " * len(line.encode()) for line in text.split("\n"))


def _parses(text: str) -> bool:
    try:
        ast.parse(text)
    except SyntaxError:
        return False
    return True


class _Statement:
    def __init__(self, text: str, line: list[Token]) -> None:
        self._text = text
        self._tokens = [token for token in line if token.kind not in _LAYOUT]

    def replacements(self) -> Iterator[Replacement]:
        """Yield replacements in order, leaving out those inside an earlier one."""
        done = 0
        found = (new for index in range(len(self._tokens)) for new in self._at(index))
        for replacement in sorted(found):
            if replacement.start >= done:
                done = replacement.end
                yield replacement

    def _at(self, index: int) -> Iterator[Replacement]:
        token, following = self._tokens[index], self._word(index + 1)
        starts_statement = index == 0 or self._word(index - 1) in (";", ":")
        if token.kind == "string":
            yield from self._string(token)
        elif token.text in ("def", "class"):
            yield from self._type_parameters(index + 2)
        elif token.text == "type" and starts_statement and following.isidentifier():
            yield from self._type_alias(index)
        elif token.text == "lazy" and starts_statement and following in ("import", "from"):
            end = self._tokens[index + 1].end
            rest = self._text[token.start + len(following) : end]
            yield Replacement(token.start, end, following + _blank(rest))
        elif token.text == "except":
            yield from self._exception_list(index)
        elif token.kind == "open" and following in ("*", "**"):
            yield from self._unpacking_comprehension(index)

    def _word(self, index: int) -> str:
        return self._tokens[index].text if index < len(self._tokens) else ""

    def _level(self, index: int) -> Iterator[Token]:
        """Yield the tokens outside inner brackets, up to and including the next closing one."""
        depth = 0
        for position in range(index, len(self._tokens)):
            token = self._tokens[position]
            if depth == 0:
                yield token
            depth += (token.kind == "open") - (token.kind == "close")
            if depth < 0:
                return

    def _string(self, token: Token) -> Iterator[Replacement]:
        """PEP 701 f-strings and PEP 750 t-strings."""
        if token.fields is None or not re.match("(?i)r?[ft]", token.text) or _parses(token.text):
            return
        if all(self._is_field(self._text[start:end]) for start, end in token.fields):
            yield Replacement(token.start, token.end, f'f"{_blank(token.text[2:-1])}"')

    @staticmethod
    def _is_field(expression: str) -> bool:
        return bool(expression.strip()) and _parses(downgrade(f"({expression}\n)"))

    def _type_parameters(self, index: int) -> Iterator[Replacement]:
        """PEP 695 type parameters, with the defaults of PEP 696."""
        if self._word(index) != "[":
            return
        ends = [token for token in self._level(index + 1) if token.text in (",", "]")]
        if not ends or ends[-1].text != "]":
            return
        starts = [self._tokens[index], *ends]
        parameters = [self._text[a.end : b.start] for a, b in zip(starts, ends, strict=False)]
        # Without its stars, a type parameter reads like that of a function.
        plain = [re.sub(r"#.*|\*", "", parameter).strip() for parameter in parameters]
        if plain[0] and all(_parses(f"def f({parameter}): 0") for parameter in plain):
            start, end = starts[0].start, ends[-1].end
            yield Replacement(start, end, _blank(self._text[start:end]))

    def _type_alias(self, index: int) -> Iterator[Replacement]:
        """`type X = int` becomes `pass;X = int`."""
        start = self._tokens[index].start
        if self._word(index + 2) in ("=", "[") and self._text[start + 4] in " \t":
            yield Replacement(start, start + 5, "pass;")
            yield from self._type_parameters(index + 2)

    def _exception_list(self, index: int) -> Iterator[Replacement]:
        """PEP 758: `except A, B:` becomes `except A| B:`."""
        level = list(self._level(index + 1))
        words = [token.text for token in level]
        if ":" not in words or "as" in words[: words.index(":")]:
            return
        for position in range(words.index(":")):
            if words[position] == ",":
                comma = level[position]
                yield Replacement(
                    comma.start, comma.end, " " if words[position + 1] == ":" else "|"
                )

    def _unpacking_comprehension(self, index: int) -> Iterator[Replacement]:
        """PEP 798: `[*row for row in rows]` loses its star."""
        if any(token.text == "for" for token in self._level(index + 1)):
            star = self._tokens[index + 1]
            yield Replacement(star.start, star.end, _blank(star.text))
