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
    statements = _statements_up_to(module, first_edit) if imports or helpers else []
    if imports:
        yield _above(module, statements[0], [module.source.newline.join(imports)])
    if helpers:
        definitions = (it for it in statements if isinstance(it, DEFINITIONS))
        yield _above(module, next(definitions, statements[-1]), helpers)


def _statements_up_to(module: Module, offset: int) -> list[ast.stmt]:
    """Return the statements that start a line in the cell, up to the one that holds an offset."""
    source, found = module.source, []
    for outer in module.tree.body:
        start = module.span(outer)[0]
        # A cell that is indented as a whole stands under an `if` that is not the user's.
        is_added = not source.can_edit(start, start)
        for each in outer.body if is_added and isinstance(outer, ast.If) else [outer]:
            line = source.line_starts[_row(each) - 1]
            is_here = line <= offset and are_in_one_cell(module, line, offset)
            if is_here and indentation(module, each) is not None:
                found.append(each)
    if not found:
        raise Unwritable
    return found


def _above(module: Module, statement: ast.stmt, blocks: Sequence[str]) -> Replacement:
    """Insert text above a statement and the comments on it, with two empty lines around."""
    source, row = module.source, _row(statement)
    starts, newline = source.line_starts, source.newline
    taken = max((it.end_lineno or 0 for it in module.tree.body if it.lineno < row), default=0)

    def line_above(row: int) -> str:
        return source.text[starts[row - 2] : starts[row - 1]] if row > 1 else ""

    while row - 1 != taken and _PLAIN_COMMENT.match(line_above(row)):
        row -= 1
    at = starts[row - 1]
    is_below_code = row - 1 == taken and source.place(at, at).location.row > 1
    text = "".join(block + newline * 3 for block in blocks)
    text = indent(text, indentation(module, statement) or "")
    return Replacement(at, at, newline * 2 * is_below_code + text)


def _row(statement: ast.stmt) -> int:
    return first_row(statement) if isinstance(statement, DEFINITIONS) else statement.lineno
