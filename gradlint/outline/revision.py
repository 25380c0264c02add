"""Takes an edit inside one function into a module, so that all its other syntax stays the same."""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Set
from typing import NamedTuple

from gradlint.frameworks.contracts import CONSTRUCTORS, FILLS_ANY_PARAMETER
from gradlint.outline.definitions import ClassOutline, FunctionOutline
from gradlint.outline.marimo import is_marimo
from gradlint.outline.module import Module
from gradlint.outline.syntax import calls_itself
from gradlint.source import Source, UnreadableSource
from gradlint.source.parsing import parse
from gradlint.source.text import shared_length

# Comments and calls that say something about other code than the function that holds them.
_FAR_REACHING = ("gradlint", "import_module", "custom_", ".def", "RegisterGradient", "global ")


class Revision(NamedTuple):
    function: FunctionOutline
    names: Set[str]
    """Those that the function has begun, or ceased, to mention."""


def revise(module: Module, source: Source) -> Revision | None:
    """Change a module in place. None means that it is of no more use, and must be parsed anew."""
    old = module.source
    function = _edited_function(module, source)
    if function is None or isinstance(syntax := function.syntax, ast.Lambda):
        return None
    start, end = old.line_starts[syntax.lineno - 1], _end_of_line(old, syntax.end_lineno or 0)
    before, after = old.text[start:end], source.text[start : end + len(source.text) - len(old.text)]
    if any(word in before or word in after for word in _FAR_REACHING):
        return None
    new = _parsed(after, syntax)
    if new is None or new.end_lineno is None or syntax.end_lineno is None:
        return None
    facts, mentioned = _shared_facts(module, function), _mentions(function)
    if calls_itself(before) != calls_itself(after):
        return None
    last_row = syntax.end_lineno
    _move_what_follows(module, last_row, len(source.line_starts) - len(old.line_starts))
    syntax.body = new.body
    _set_end(module, syntax, new, last_row)
    module.take_text(source, function)
    if _shared_facts(module, function) != facts:
        return None
    return Revision(function, mentioned ^ _mentions(function))


def _edited_function(module: Module, source: Source) -> FunctionOutline | None:
    old, new = module.source.text, source.text
    if source.cells is not None or source.filename != module.source.filename or is_marimo(new):
        return None
    head = shared_length(old, new)
    tail = shared_length(old[head:][::-1], new[head:][::-1])
    first, last = (bisect_right(module.source.line_starts, it) for it in (head, len(old) - tail))
    for function in module.functions:
        syntax = function.syntax
        assert not isinstance(syntax, ast.Lambda)
        is_inside = (
            syntax.lineno < syntax.body[0].lineno <= first <= last <= (syntax.end_lineno or 0)
        )
        if is_inside:
            return function if function.name not in CONSTRUCTORS else None
    return None


def _end_of_line(source: Source, row: int) -> int:
    return source.line_starts[row] if row < len(source.line_starts) else len(source.text)


def _parsed(text: str, old: ast.stmt) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    """Parse one function at the rows and columns that it has in its file."""
    opening = ["if 1:\n"] if old.col_offset else []
    padded = "".join(["\n" * (old.lineno - 1 - len(opening)), *opening, text])
    try:
        body = parse(Source(padded, "")).body
    except UnreadableSource:
        return None
    statements = (
        [inner for each in body for inner in getattr(each, "body", [each])] if opening else body
    )
    is_alone = len(body) == len(statements) == 1
    new = statements[0] if is_alone else None
    return new if isinstance(new, ast.FunctionDef | ast.AsyncFunctionDef) else None


def _move_what_follows(module: Module, row: int, rows: int) -> None:
    for each in module.located() if rows else ():
        if each.lineno > row:
            each.lineno += rows
        if (each.end_lineno or 0) > row:
            each.end_lineno = (each.end_lineno or 0) + rows


def _set_end(module: Module, function: ast.stmt, new: ast.stmt, old_row: int) -> None:
    """Move the end of a function, and of the blocks that end with it."""
    blocks = [each for each in module.tree.body if each.lineno <= function.lineno]
    while blocks:
        block = blocks.pop()
        if block is function or (block.lineno < function.lineno and block.end_lineno == old_row):
            block.end_lineno, block.end_col_offset = new.end_lineno, new.end_col_offset
        if block is not function and (block.end_lineno or 0) >= min(old_row, new.end_lineno or 0):
            blocks += [each for each in ast.iter_child_nodes(block) if isinstance(each, ast.stmt)]


def _mentions(function: FunctionOutline) -> set[str]:
    contents = function.contents
    return {*contents.attributes, *(each.partition(".")[0] for each in contents.references)}


def _shared_facts(module: Module, function: FunctionOutline) -> object:
    """Return what this function's text can change of all that the others know of the file."""
    owner = function.parent
    assignments = owner.assignments if isinstance(owner, ClassOutline) else {}
    precision = module.mixed_precision
    return (
        {name for name, setters in assignments.items() for it, _ in setters if it == function.name},
        module.mentions_half_precision,
        module.mentions_double_precision,
        precision and precision.call,
        [text for _, (_, text, *_) in module.declarations.assumed],
        FILLS_ANY_PARAMETER.search(module.text(function.syntax)) is None,
    )
