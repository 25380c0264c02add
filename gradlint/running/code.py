"""Finds the expressions that the probe's frames point at."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gradlint.finding import Place, Position
from gradlint.probe.observation import Frame
from gradlint.source import Source, UnreadableSource, display_name, parse, read_source
from gradlint.source.reading import absolute

_LONGEST_QUOTE = 48


class Code(NamedTuple):
    place: Place
    source: Source | None = None
    syntax: ast.AST | None = None
    """None where only the line is known."""

    def quote(self, syntax: ast.AST | None = None) -> str | None:
        """Return the expression, or a part of it, in backticks, if it is short."""
        syntax = syntax or self.syntax
        text = ast.unparse(syntax) if isinstance(syntax, ast.expr | ast.AugAssign) else ""
        return f"`{text}`" if 0 < len(text) <= _LONGEST_QUOTE and "`" not in text else None


class Program:
    """The files of a run, each read once. `unsaved` gives the text of a notebook's cell."""

    def __init__(self, unsaved: Callable[[str], Source | None] = lambda _: None) -> None:
        self._unsaved = unsaved
        self._by_name: dict[str, Source] = {}
        self._read = cache(self._parsed)

    def source(self, filename: str) -> Source | None:
        """Return a file by the name that places give it."""
        return self._by_name.get(filename) or self._read(filename)[0]

    def code(self, frame: Frame) -> Code:
        source, tree = self._read(frame.file)
        if (
            source is None
            or tree is None
            or not 0 < frame.line <= frame.end_line <= source.line_count()
        ):
            position = Position(max(frame.line, 1), 1)
            return Code(Place(display_name(absolute(frame.file)), None, position, position))
        if frame.column < 0:
            line = source.line(None, frame.line)
            start = source.line_starts[frame.line - 1]
            indent = len(line) - len(line.lstrip())
            return Code(source.place(start + indent, start + len(line.rstrip())), source)
        syntax = _running(tree, frame)
        start = source.offset(frame.line, frame.column)
        end = source.offset(frame.end_line, frame.end_column)
        if isinstance(syntax, ast.expr | ast.AugAssign) and syntax.end_lineno:
            start = source.offset(syntax.lineno, syntax.col_offset)
            end = source.offset(syntax.end_lineno, syntax.end_col_offset or 0)
        return Code(source.place(start, end), source, syntax)

    def _parsed(self, file: str) -> tuple[Source | None, ast.Module | None]:
        try:
            source = self._unsaved(file) or read_source(Path(file))
            self._by_name[source.filename] = source
            return source, parse(source)
        except (UnreadableSource, ValueError):
            return None, None


def _running(tree: ast.Module, frame: Frame) -> ast.AST | None:
    """Return the smallest node that ends with a frame. That of a method call may start late."""
    start, end = (frame.line, frame.column), (frame.end_line, frame.end_column)
    nodes = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.expr | ast.stmt)
        and (node.end_lineno, node.end_col_offset) == end
        and (node.lineno, node.col_offset) <= start
    ]
    # A loop or a `with` is running in its header.
    match nodes[-1] if nodes else None:
        case ast.For(iter=header) | ast.With(items=[ast.withitem(context_expr=header), *_]):
            return header
        case node:
            return node


def contains(outer: Place, inner: Place) -> bool:
    is_same_file = (outer.filename, outer.cell) == (inner.filename, inner.cell)
    return (
        is_same_file
        and outer.location <= inner.location <= inner.end_location <= outer.end_location
    )
