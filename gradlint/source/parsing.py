"""Text becomes an `ast` tree, or an error that says where and why it cannot."""

from __future__ import annotations

import ast
import warnings

from gradlint.finding import Position
from gradlint.source.errors import UnreadableSource
from gradlint.source.limits import MAX_CODE_SIZE, MAX_DEPTH, TOO_DEEP, too_large
from gradlint.source.lines import Lines
from gradlint.source.stack import with_deep_stack
from gradlint.source.text import Source

_PARSER_LIMITS = {
    "too many nested parentheses": "Brackets are nested too deeply: the limit is 200 levels.",
    "too many levels of indentation": "Blocks are nested too deeply: the limit is 100 levels.",
}


def parse(source: Source) -> ast.Module:
    """Parse Python of any version from 3 on. `Source.offset` understands the tree's positions."""
    if len(source.text) > MAX_CODE_SIZE:
        raise UnreadableSource(too_large("code", MAX_CODE_SIZE))
    return with_deep_stack(lambda: _parse(source))


def _parse(source: Source) -> ast.Module:
    text = source.text
    if "\0" in text:
        raise _at(source, text.index("\0"), "The file holds a null byte, so it is not Python text.")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = _parse_any_version(text)
    except SyntaxError as error:
        message = _PARSER_LIMITS.get(error.msg, f"Syntax error: {error.msg.rstrip('.?')}.")
        raise _at(source, _error_offset(source.text, error), message) from None
    except UnicodeError:
        raise UnreadableSource("The text holds half of a surrogate pair.") from None
    except (RecursionError, MemoryError):  # The parser reports its own stack as out of memory.
        raise UnreadableSource(TOO_DEEP) from None
    _check_depth(tree, source)
    return tree


def _parse_any_version(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except SyntaxError:
        from gradlint.source.new_syntax import downgrade

        older = downgrade(text)
        if older == text:
            raise
    return ast.parse(older)


def _check_depth(tree: ast.Module, source: Source) -> None:
    """Refuse a tree past the limit, without visiting most of it.

    Each level takes at least a character, so a short node cannot be a deep one.
    """
    starts = source.line_starts
    pending: list[tuple[ast.AST, int, int]] = [(tree, 0, 0)]
    while pending:
        parent, depth, start = pending.pop()
        if depth > MAX_DEPTH:
            raise _at(source, start, TOO_DEEP)
        for node in ast.iter_child_nodes(parent):
            if not isinstance(node, (ast.stmt, ast.expr)):
                if node._fields:
                    pending.append((node, depth + 1, start))
                continue
            # The span of a definition leaves out its decorators.
            head = (getattr(node, "decorator_list", None) or [node])[0]
            first = starts[head.lineno - 1] + head.col_offset
            last = starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)
            if depth + last - first > MAX_DEPTH:
                pending.append((node, depth + 1, starts[node.lineno - 1]))


def _error_offset(text: str, error: SyntaxError) -> int:
    lines = Lines(text)
    row = min(max(error.lineno or 1, 1), len(lines))
    column = min(max(error.offset or 1, 1), len(lines.line(row)) + 1)
    return lines.offset(Position(row, column))


def _at(source: Source, offset: int, message: str) -> UnreadableSource:
    place = source.place(offset, offset)
    return UnreadableSource(message, place.location, place.cell)
