"""Where a fix puts imports and helpers in a notebook: in the flagged cell, the only one it changes.

Another cell may not be run again, or may keep its names to itself, as one under `%%timeit` does.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from textwrap import indent

from gradlint.codemods.code import Unwritable
from gradlint.codemods.places import indentation
from gradlint.finding import Edit
from gradlint.ir.nodes import Syntax
from gradlint.outline.declarations import first_row
from gradlint.outline.module import Module
from gradlint.outline.syntax import DEFINITIONS
from gradlint.source import Replacement

# `#| export` and `#@title` have a meaning only at the top of their cell, so they stay there.
_PLAIN_COMMENT = re.compile(r"\s*#(?!\s*[|@])")


def check_stays_in_cell(module: Module, edits: Iterable[Edit], flagged: Syntax) -> None:
    cell = module.source.place(*module.span(flagged)).cell
    if any(edit.place.cell != cell for edit in edits):
        raise Unwritable


def are_in_one_cell(module: Module, *offsets: int) -> bool:
    return len({module.source.place(each, each).cell for each in offsets}) == 1


def is_bound_for(module: Module, binder: ast.AST, row: int) -> bool:
    """Whether the cell of a row can count on a name that a statement binds. True in a file."""
    source, bound_in = module.source, getattr(binder, "lineno", row)
    return source.passes_names(source.line_starts[bound_in - 1], source.line_starts[row - 1])


def additions(
    module: Module, first_edit: int, imports: Sequence[str], helpers: Sequence[str]
) -> Iterator[Replacement]:
    """Yield the insertions that put imports and helpers before an edit, in its cell."""
    if not imports and not helpers:
        return
    statements = _statements_up_to(module, first_edit)
    line_starters = [it for it in statements if indentation(module, it) is not None]
    if not line_starters:
        raise Unwritable
    if imports:
        yield _above(module, line_starters[0], [module.source.newline.join(imports)])
    if helpers:
        user = next((it for it in line_starters if isinstance(it, DEFINITIONS)), line_starters[-1])
        before = statements[: statements.index(user)]
        yield (
            _between(module, before[-1], user, helpers) if before else _above(module, user, helpers)
        )


def _statements_up_to(module: Module, offset: int) -> list[ast.stmt]:
    """Return the statements of a cell, up to those on the line that holds an offset."""
    source, found = module.source, []
    for outer in module.tree.body:
        start = module.span(outer)[0]
        # A cell that is indented as a whole stands under an `if` that is not the user's.
        is_added = not source.can_edit(start, start)
        for each in outer.body if is_added and isinstance(outer, ast.If) else [outer]:
            line = source.line_starts[_row(each) - 1]
            if line <= offset and are_in_one_cell(module, line, offset):
                found.append(each)
    return found


def _between(
    module: Module, first: ast.stmt, second: ast.stmt, blocks: Sequence[str]
) -> Replacement:
    """Insert text right below the first statement, as in a file."""
    newline = module.source.newline
    at = module.source.line_starts[first.end_lineno or first.lineno]
    if not module.source.can_edit(at, at):  # A magic goes on after a backslash.
        return _above(module, second, blocks)
    text = "".join(newline * 2 + block + newline for block in blocks)
    return Replacement(at, at, indent(text, indentation(module, second) or ""))


def _above(module: Module, statement: ast.stmt, blocks: Sequence[str]) -> Replacement:
    """Insert text above a statement and the comments on it."""
    source, row = module.source, _row(statement)
    starts = source.line_starts
    while row > 1 and _PLAIN_COMMENT.match(source.text, starts[row - 2], starts[row - 1]):
        row -= 1
    text = "".join(block + source.newline * 3 for block in blocks)
    at = starts[row - 1]
    return Replacement(at, at, indent(text, indentation(module, statement) or ""))


def _row(statement: ast.stmt) -> int:
    return first_row(statement) if isinstance(statement, DEFINITIONS) else statement.lineno
