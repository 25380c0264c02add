"""Reads the `assume` and `no-grad` comments of a file, and the constraints that it states."""

from __future__ import annotations

import ast
import re
import sys
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from gradlint.outline.assumptions import Assumption, parse_assumptions
from gradlint.outline.constraints import constraints_in
from gradlint.outline.syntax import DEFINITIONS, statements
from gradlint.source import Source
from gradlint.source.scanning import Token, tokens

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
_COMMENT = re.compile(r"#+\s*gradlint\s*:\s*(assume|no-grad)(?![\w-])(?:\s*\[([^\]#]*)\])?")


class Fault(NamedTuple):
    message: str
    start: int
    end: int


class Declarations:
    """Those of one file: its comments, and the constraints that its code states."""

    def __init__(self, source: Source, tree: ast.Module) -> None:
        self._source = source
        self._tree = tree
        self.assumed: list[tuple[range, Assumption]] = list(constraints_in(source.text, tree))
        """Each with the rows in which it holds."""
        self._untrained: list[range] = []
        self.faults: list[Fault] = []
        if "gradlint" in source.text and _COMMENT.search(source.text):
            for token in tokens(source.text):
                for match in _COMMENT.finditer(token.text) if token.kind == "comment" else ():
                    self._read(token, match)

    def about(self, dotted: str, row: int) -> Iterator[Assumption]:
        return (each for rows, each in self.assumed if row in rows and each.is_about(dotted))

    def is_untrained(self, row: int) -> bool:
        return any(row in rows for rows in self._untrained)

    def _read(self, comment: Token, match: re.Match[str]) -> None:
        source = self._source
        row = bisect_right(source.line_starts, comment.start)
        before = source.text[source.line_starts[row - 1] : comment.start]
        scope = _enclosing(self._tree, row, sys.maxsize if before.strip() else len(before))
        if match[1] == "no-grad":
            above = None if before.strip() else _defined_below(scope, row)
            self._untrained.append(rows_of(above or scope))
            return
        try:
            assumptions = parse_assumptions(match[2] or "")
            known = _identifiers(scope)
            for each in assumptions:
                if unknown := next((it for it in each.subject.split(".") if it not in known), None):
                    raise ValueError(f"there is no `{unknown}` here")
        except ValueError as error:
            span = (comment.start + match.start(), comment.start + match.end())
            self.faults.append(Fault(f"This assumption is ignored: {error}.", *span))
            return
        self.assumed += [(range(row, rows_of(scope).stop), each) for each in assumptions]


def rows_of(scope: Definition | ast.Module) -> range:
    if isinstance(scope, ast.Module):
        return range(sys.maxsize)
    return range(first_row(scope), (scope.end_lineno or scope.lineno) + 1)


def first_row(definition: Definition) -> int:
    return min(each.lineno for each in (definition, *definition.decorator_list))


def header_rows(definition: Definition) -> range:
    """Return the rows of the decorators and the signature."""
    first = definition.body[0]
    body = first_row(first) if isinstance(first, DEFINITIONS) else first.lineno
    return range(first_row(definition), max(body, definition.lineno + 1))


def definitions_around(scope: Definition | ast.Module, row: int) -> Iterator[Definition]:
    """Yield the functions and classes that hold a row, outermost first."""
    for each in statements(scope.body):
        if isinstance(each, DEFINITIONS) and row in rows_of(each):
            yield each
            yield from definitions_around(each, row)


def _enclosing(tree: ast.Module, row: int, column: int) -> Definition | ast.Module:
    holders = [each for each in definitions_around(tree, row) if each.col_offset < column]
    return holders[-1] if holders else tree


def _defined_below(scope: Definition | ast.Module, row: int) -> Definition | None:
    """Return the definition right under a comment, unless the comment opens its own scope."""
    body = scope.body[ast.get_docstring(scope) is not None :]
    found = (it for it in statements(body[1:]) if isinstance(it, DEFINITIONS))
    return next((each for each in found if first_row(each) == row + 1), None)


def _identifiers(scope: ast.AST) -> set[str]:
    fields = ("id", "attr", "arg")
    return {name for part in ast.walk(scope) for it in fields if (name := getattr(part, it, None))}
