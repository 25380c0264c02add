"""Small questions about statements and names, asked of the syntax tree."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Any

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
FORMATTED_STRINGS = (ast.JoinedStr, getattr(ast, "TemplateStr", ast.JoinedStr))
"""f-strings and, from Python 3.14, t-strings."""
_BLOCKS = {
    ast.If: ("body", "orelse"),
    ast.For: ("body", "orelse"),
    ast.AsyncFor: ("body", "orelse"),
    ast.While: ("body", "orelse"),
    ast.With: ("body",),
    ast.AsyncWith: ("body",),
    ast.Try: ("body", "handlers", "orelse", "finalbody"),
    ast.TryStar: ("body", "handlers", "orelse", "finalbody"),
    ast.ExceptHandler: ("body",),
    ast.Match: ("cases",),
    ast.match_case: ("body",),
}


def blocks(statement: ast.AST) -> list[list[ast.AST]]:
    """Return the blocks of a compound statement, other than a definition."""
    return [getattr(statement, name) for name in _BLOCKS.get(type(statement), ())]


def statements(block: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """Yield the statements of one scope in order, however deep in its blocks."""
    pending = list(reversed(block))
    while pending:
        statement = pending.pop()
        yield statement
        if type(statement) in _BLOCKS:
            for name in reversed(_BLOCKS[type(statement)]):
                pending.extend(reversed(getattr(statement, name)))


def targets(statement: ast.AST) -> Iterator[ast.expr]:
    """Yield the names, attributes and subscripts that a statement assigns to."""
    pending: list[ast.expr]
    if isinstance(statement, ast.Assign):
        pending = list(statement.targets)
    elif isinstance(statement, (ast.AugAssign, ast.AnnAssign, ast.For, ast.AsyncFor)):
        pending = [statement.target]
    elif isinstance(statement, (ast.With, ast.AsyncWith)):
        pending = [item.optional_vars for item in statement.items if item.optional_vars]
    else:
        return
    while pending:
        target = pending.pop()
        if isinstance(target, (ast.Tuple, ast.List)):
            pending.extend(target.elts)
        elif isinstance(target, ast.Starred):
            pending.append(target.value)
        else:
            yield target


def imported_name(alias: ast.alias) -> str:
    """Return the name that one part of an import statement binds."""
    return alias.asname or alias.name.partition(".")[0]


def imported_path(statement: ast.Import | ast.ImportFrom, alias: ast.alias) -> str:
    """Return the dotted path of what one part of an import statement binds."""
    if isinstance(statement, ast.Import):
        return alias.name if alias.asname else imported_name(alias)
    return f"{'.' * statement.level}{statement.module or ''}.{alias.name}"


def bindings(block: Sequence[ast.AST]) -> dict[str, list[ast.AST]]:
    """Return, for each name of one scope, the statements that bind it."""
    found: dict[str, list[ast.AST]] = {}
    for statement in statements(block):
        if isinstance(statement, DEFINITIONS):
            names = [statement.name]
        elif isinstance(statement, (ast.Import, ast.ImportFrom)):
            names = [imported_name(alias) for alias in statement.names]
        else:
            names = [target.id for target in targets(statement) if isinstance(target, ast.Name)]
        for name in names:
            found.setdefault(name, []).append(statement)
    return found


def dotted_name(expression: Any) -> str:
    """Return `a.b.c` for such an expression, looking through calls and subscripts."""
    path = ""
    while (kind := type(expression)) is not ast.Name:
        if kind is ast.Attribute:
            path, expression = f".{expression.attr}{path}", expression.value
        elif kind is ast.Call:
            expression = expression.func
        elif kind is ast.Subscript:
            expression = expression.value
        else:
            return path
    return f"{expression.id}{path}"


def last_name(expression: ast.AST) -> str:
    """Return the `c` of `a.b.c`."""
    return dotted_name(expression).rpartition(".")[2]
