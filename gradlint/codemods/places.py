"""Where in a file's text a fix can put a line, an import or a helper."""

from __future__ import annotations

import ast
import re
from itertools import pairwise

from gradlint.outline.module import Module
from gradlint.outline.syntax import DEFINITIONS, dotted_name

_IMPORTS = (ast.Import, ast.ImportFrom)
_PLAIN_DECORATORS = frozenset({"staticmethod", "classmethod", "property"})
_LINE_END = re.compile(r"[ \t]*(#[^\r\n]*)?(?=[\r\n]|\Z)")


def indentation(module: Module, statement: ast.stmt) -> str | None:
    """Return what precedes a statement on its line, if that is only white space."""
    source = module.source
    line_start = source.line_starts[statement.lineno - 1]
    head = source.text[line_start : module.span(statement)[0]]
    continued = source.text[max(line_start - 3, 0) : line_start].rstrip("\r\n").endswith("\\")
    return None if head.strip() or continued else head


def rest_of_line(module: Module, statement: ast.stmt) -> re.Match[str] | None:
    """Match what follows a statement that has its lines to itself. Group 1 is the comment."""
    if indentation(module, statement) is None:
        return None
    return _LINE_END.match(module.source.text, module.span(statement)[1])


def comments_above(module: Module, statement: ast.stmt) -> str:
    """Return the lines of comment that stand directly above a statement."""
    text, starts = module.source.text, module.source.line_starts
    row = last = statement.lineno - 1
    while row and text[starts[row - 1] : starts[row]].lstrip().startswith("#"):
        row -= 1
    return text[starts[row] : starts[last]]


def last_import(module: Module, before: int) -> ast.stmt | None:
    imports = [each for each in module.tree.body if isinstance(each, _IMPORTS)]
    return next((it for it in reversed(imports) if module.span(it)[1] <= before), None)


def preamble_end(module: Module, first_edit: int) -> ast.stmt | None:
    """Return the statement before the file's first definition, which every fix agrees on."""
    pairs = pairwise(module.tree.body)
    last = next((it for it, following in pairs if isinstance(following, DEFINITIONS)), None)
    is_first = last and not isinstance(last, DEFINITIONS)
    is_at_top = last and not last.col_offset
    is_earlier = last and module.span(last)[1] <= first_edit
    return last if is_first and is_at_top and is_earlier else None


def may_call_between(module: Module, first_row: int, last_row: int) -> bool:
    """Whether loading a module may call a function, from the statement at one row up to another."""
    body = module.tree.body
    return any(_may_call(it) for it in body if first_row <= (it.end_lineno or 0) < last_row)


def _may_call(syntax: ast.AST) -> bool:
    # A decorator may compile a function with all that it calls. An import may lead back here.
    decorators = {*map(dotted_name, getattr(syntax, "decorator_list", ()))}
    if isinstance(syntax, (ast.Call, *_IMPORTS)) or not decorators <= _PLAIN_DECORATORS:
        return True
    if isinstance(syntax, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        return _may_call(syntax.args)
    return any(map(_may_call, ast.iter_child_nodes(syntax)))


def parentheses_around(text: str, start: int, end: int) -> tuple[int, int] | None:
    while text[start - 1 : start].isspace():
        start -= 1
    while text[end : end + 1].isspace():
        end += 1
    # The line before may end in a comment, and that in a bracket.
    is_code = "#" not in text[text.rfind("\n", 0, start) + 1 : start]
    is_enclosed = is_code and text[start - 1 : start] + text[end : end + 1] == "()"
    return (start - 1, end + 1) if is_enclosed else None
