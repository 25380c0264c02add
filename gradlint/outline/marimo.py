"""A marimo notebook is a Python file whose cells are functions, though they share their names."""

from __future__ import annotations

import ast

from gradlint.outline.syntax import dotted_name


def is_marimo(text: str) -> bool:
    return "marimo.App(" in text


def with_cells_at_top_level(tree: ast.Module, text: str) -> ast.Module:
    """Change a tree in place, so that it says what marimo runs."""
    if is_marimo(text) and any(map(_is_cell, tree.body)):
        # No cell sees the file's own imports, so a fix must not add one beside them.
        kept = (each for each in tree.body if not _imports_marimo(each))
        tree.body = [_as_block(each) if _is_cell(each) else each for each in kept]
    return tree


def _is_cell(statement: ast.stmt) -> bool:
    return "app.cell" in map(dotted_name, getattr(statement, "decorator_list", ()))


def _imports_marimo(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Import) and statement.names[0].name == "marimo"


def _as_block(cell: ast.stmt) -> ast.stmt:
    """A `with` that enters nothing. The cell's `return` only lists the names that it binds."""
    code = getattr(cell, "body", [])
    body = [each for each in code if not isinstance(each, ast.Return)]
    return ast.copy_location(ast.With([], body or [ast.copy_location(ast.Pass(), cell)]), cell)
