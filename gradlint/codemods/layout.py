"""Breaks a line that a fix has made too long, as a formatter would."""

from __future__ import annotations

import ast
import re
from functools import lru_cache
from itertools import chain, pairwise

from gradlint.codemods.code import Unwritable
from gradlint.source.lines import split_lines
from gradlint.source.scanning import Token, tokens

WIDEST_CUSTOM = 120
_USUAL_LIMIT = 100
_NARROWER_CUSTOMS = (80, 88, 100)
_FEWEST_LINES = 100
"""A shorter file may keep to a narrow limit by chance."""
_LAMBDA = re.compile(r"(?P<head>(\w+=)?lambda\b[\w ,*]*: )(?P<body>[^#]+?)(?P<comma>,?)")
_LOOSEST_FIRST = (("if", "else"), ("<", ">"), ("|",), ("&",), ("+", "-"), ("*", "/", "@"))


@lru_cache(maxsize=1)
def customary_limit(text: str) -> int:
    """Return the limit that a file keeps to, but for the odd link or table."""
    widths = [len(each.rstrip()) for each in split_lines(text) if each.strip()]
    kept = (
        it for it in _NARROWER_CUSTOMS if sum(each > it for each in widths) <= len(widths) / 100
    )
    return next(kept, WIDEST_CUSTOM) if len(widths) >= _FEWEST_LINES else _USUAL_LIMIT


def joined(statement: str) -> str:
    """Return a statement on one line, without the commas and brackets that only laid it out."""
    parts = [each for each in tokens(statement) if each.kind not in ("newline", "continuation")]
    if any(each.kind == "comment" for each in parts):
        raise Unwritable
    line, tree = parts[0].text, ast.dump(ast.parse(statement))
    for before, token in pairwise(parts):
        gap = statement[before.end : token.start]
        if "\n" in gap or "\r" in gap:
            gap = " " * (before.kind != "open" and token.kind != "close" and token.text != ".")
            if token.kind == "close" and _means(line[:-1] + statement[token.start :], tree):
                line = line.removesuffix(",")
        line += gap + token.text
    head, value = _value_of(line)
    bare = head + value[1:-1]
    return bare if value.startswith("(") and _means(bare, tree) else line


def _means(statement: str, tree: str) -> bool:
    try:
        return ast.dump(ast.parse(statement)) == tree
    except SyntaxError:
        return False


def wrapped(line: str, limit: int, unit: str) -> list[str]:
    """Return one line as several, parted inside its widest brackets. `unit` is one indent."""
    if len(line) <= limit:
        return [line]
    indent = line[: len(line) - len(line.lstrip())]
    # Without the comma, its body may go on in the next line.
    if line.endswith(",") and (parts := _parted_lambda(line.lstrip(), indent, limit, unit)):
        return parts
    pairs = _outermost_brackets(line)
    start, end, commas = max(pairs, key=lambda it: it[1] - it[0], default=(0, 0, []))
    head, value = _value_of(line)
    is_lopsided = start == end or start > limit or " " in line[end:] or line[end:] == "]"
    if is_lopsided and head and _operators(value) and "#" not in value:
        line, start, end, commas = f"{head}({value})", len(head) + 1, len(line) + 1, []
    if start == end:
        raise Unwritable
    items, inner = [line[start:end].strip()], indent + unit
    if len(inner + items[0]) > limit and commas:
        cuts = zip((start, *commas), (*commas, end), strict=True)
        bare = (line[first:last].strip().removesuffix(",") for first, last in cuts)
        items = [f"{each}," for each in bare if each]
    body = (_parted_lambda(it, inner, limit, unit) or _terms(it, inner, limit) for it in items)
    lines = (line[:start], *chain.from_iterable(body), indent + line[end:])
    return [each for part in lines for each in wrapped(part, limit, unit)]


def _parted_lambda(expression: str, indent: str, limit: int, unit: str) -> list[str]:
    """Return a long lambda with its formula in brackets of its own. Anything else gives none."""
    found = _LAMBDA.fullmatch(expression)
    if not found or len(indent + expression) <= limit or not _operators(found["body"]):
        return []
    try:
        if isinstance(ast.parse(found["body"], mode="eval").body, ast.Tuple):
            return []
    except SyntaxError:
        return []
    terms = _terms(found["body"], indent + unit, limit)
    lines = (f"{indent}{found['head']}(", *terms, f"{indent}){found['comma']}")
    return [each for line in lines for each in wrapped(line, limit, unit)]


def _terms(expression: str, indent: str, limit: int) -> list[str]:
    """Return the lines of an expression in brackets, parted at its operators if it is too long."""
    cuts = _operators(expression) if len(indent + expression) > limit else []
    terms = pairwise((0, *cuts, len(expression)))
    return [indent + expression[first:last].strip() for first, last in terms]


def _outside_brackets(line: str) -> list[Token]:
    found, depth = [], 0
    for token in tokens(line):
        depth += (token.kind == "open") - (token.kind == "close")
        found += [token] if depth == 0 else []
    return found


def _value_of(line: str) -> tuple[str, str]:
    """Part a whole assignment or `return` before its value. The head of any other line is empty."""
    for token in _outside_brackets(line):
        is_head = token.text == "return" or (token.text == "=" and line[token.end :][:1] == " ")
        if is_head and _is_statement(line):
            return line[: token.end + 1], line[token.end + 1 :]
    return "", line


def _is_statement(line: str) -> bool:
    try:
        body = ast.parse(line.lstrip()).body
    except SyntaxError:
        return False
    is_chain = len(getattr(body[0], "targets", ())) > 1
    is_simple = isinstance(body[0], ast.Assign | ast.AugAssign | ast.Return)
    return len(body) == 1 and is_simple and not is_chain and not line.endswith((",", ";"))


def _operators(expression: str) -> list[int]:
    """Return where the loosest binary operators of an expression start."""
    spaced = [
        each
        for each in _outside_brackets(expression)
        if expression[each.start - 1 : each.end + 1] == f" {each.text} "
    ]
    levels = ([each.start for each in spaced if each.text in level] for level in _LOOSEST_FIRST)
    return next(filter(None, levels), [])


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
        elif opened and token.text == ":" and opened[-1][2][-1:] == ["lambda"]:
            opened[-1][2].pop()
        elif opened and token.text == "," and not opened[-1][2]:
            opened[-1][1].append(token.end)
        elif opened and token.text in ("for", "lambda"):  # whose commas part no items
            opened[-1][2].append(token.text)
    return pairs
