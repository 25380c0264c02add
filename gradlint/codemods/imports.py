"""Writes `from ... import ...` as an import sorter would."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence

from gradlint.codemods.cells import are_in_one_cell
from gradlint.codemods.edits import indent_unit
from gradlint.outline.module import Module
from gradlint.source import Replacement


def from_import(module: Module, source: str, names: Sequence[str], limit: int) -> str:
    line = f"from {source} import {', '.join(names)}"
    if len(line) <= limit:
        return line
    items = (f"{indent_unit(module)}{name}," for name in names)
    return module.source.newline.join([f"from {source} import (", *items, ")"])


def extended(
    module: Module, source: str, names: Iterable[str], before: int, limit: int
) -> Replacement | None:
    """Add names to a statement that already imports from a module, if there is one."""
    for each in module.tree.body:
        if isinstance(each, ast.ImportFrom) and "." * each.level + (each.module or "") == source:
            (start, end), old = module.span(each), [*map(ast.unparse, each.names)]
            is_plain = not each.col_offset and {"#", "*"}.isdisjoint(module.text(each))
            if is_plain and end <= before and are_in_one_cell(module, start, before):
                new = sorted([*old, *names]) if old == sorted(old) else [*old, *sorted(names)]
                # A statement that has one name on each line stays so.
                room = limit if each.lineno == each.end_lineno else 0
                return Replacement(start, end, from_import(module, source, new, room))
    return None
