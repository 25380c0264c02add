"""Writes the declarations that answer a finding."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from gradlint.driver.directives import row_at
from gradlint.finding import Edit, Finding, Place
from gradlint.outline.declarations import definitions_around, first_row
from gradlint.outline.syntax import DEFINITIONS
from gradlint.source import Source


def declarations_for(
    source: Source, tree: ast.Module, finding: Finding
) -> Iterator[tuple[str, Edit]]:
    """Yield a title and an edit for each."""
    if finding.assumption:
        text, row = finding.assumption.message, _row(source, finding.assumption.place)
        around = (it for it in ast.walk(tree) if isinstance(it, ast.stmt) and _holds(it, row))
        if edit := _above(source, max(around, key=lambda it: it.lineno), f"assume[{text}]"):
            yield f"Assume {text}", edit
    for function in [*definitions_around(tree, _row(source, finding.place))][-1:]:
        body = function.body[ast.get_docstring(function) is not None :]
        if body and (edit := _above(source, body[0], "no-grad")):
            yield f"Declare that `{function.name}` is never differentiated", edit


def _row(source: Source, place: Place) -> int:
    return row_at(source, source.span(place)[0])


def _holds(statement: ast.stmt, row: int) -> bool:
    return statement.lineno <= row <= (statement.end_lineno or row)


def _above(source: Source, statement: ast.stmt, declaration: str) -> Edit | None:
    """Return a comment on a line of its own, if the statement starts its line."""
    row = first_row(statement) if isinstance(statement, DEFINITIONS) else statement.lineno
    start = source.line_starts[row - 1]
    indent = source.text[start : start + statement.col_offset]
    if indent.strip() or not source.can_edit(start, start):
        return None
    return Edit(f"{indent}# gradlint: {declaration}{source.newline}", source.place(start, start))
