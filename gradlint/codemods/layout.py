"""Breaks a line that a fix has made too long, as a formatter would."""

from __future__ import annotations

from gradlint.codemods.code import Unwritable
from gradlint.source.scanning import tokens


def wrapped(line: str, limit: int, unit: str) -> list[str]:
    """Return one line as several, parted inside its widest brackets. `unit` is one indent."""
    if len(line) <= limit:
        return [line]
    pairs = _outermost_brackets(line)
    start, end, commas = max(pairs, key=lambda it: it[1] - it[0], default=(0, 0, []))
    if start == end:
        raise Unwritable
    indent = line[: len(line) - len(line.lstrip())]
    body = [indent + unit + line[start:end].strip()]
    if len(body[0]) > limit and commas:
        cuts = zip((start, *commas), (*commas, end), strict=True)
        items = filter(None, (line[first:last].strip().removesuffix(",") for first, last in cuts))
        body = [f"{indent}{unit}{each}," for each in items]
    parts = (line[:start], *body, indent + line[end:])
    return [each for part in parts for each in wrapped(part, limit, unit)]


def _outermost_brackets(line: str) -> list[tuple[int, int, list[int]]]:
    """Return the inside of each pair, with the ends of the commas that part its items."""
    pairs: list[tuple[int, int, list[int]]] = []
    opened: list[tuple[int, list[int], list[str]]] = []
    for token in tokens(line):
        if token.kind == "open":
            opened.append((token.end, [], []))
        elif token.kind == "close" and opened:
            start, commas, binders = opened.pop()
            pairs = [each for each in pairs if each[0] < start]
            pairs.append((start, token.start, [] if binders else commas))
        elif opened and token.text == ",":
            opened[-1][1].append(token.end)
        elif opened and token.text in ("for", "lambda"):  # whose commas part no items
            opened[-1][2].append(token.text)
    return pairs
