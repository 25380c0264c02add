"""The syntax of one function, indexed for the questions that a fix has to ask."""

from __future__ import annotations

import ast
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator

from gradlint.outline.syntax import dotted_name, imported_name

Point = tuple[int, int]
_OWN_SCOPE = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_LAZY = (*_OWN_SCOPE, ast.IfExp, ast.BoolOp)
_EFFECTS = (ast.Call, ast.AugAssign, ast.Yield, ast.YieldFrom, ast.Await)
_LEAVES = (ast.Name, ast.Constant)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


def start_of(syntax: ast.expr | ast.stmt) -> Point:
    return syntax.lineno, syntax.col_offset


def end_of(syntax: ast.expr | ast.stmt) -> Point:
    return syntax.end_lineno or 0, syntax.end_col_offset or 0


class ScopeIndex:
    """Indexes a top-level function, or a file's code outside its functions."""

    def __init__(self, root: ast.AST) -> None:
        self.parents: dict[ast.AST, ast.AST] = {}
        self.names: set[str] = set()
        self.bound: set[str] = set()
        """Names that something other than an import binds here."""
        self.imports: list[ast.Import | ast.ImportFrom] = []
        self._changes: dict[str, list[Point]] = defaultdict(list)
        self.reads: dict[str, list[ast.Name]] = defaultdict(list)
        self.stores: dict[str, list[ast.Name]] = defaultdict(list)
        self.exported: set[str] = set()
        """Names that are declared `global` or `nonlocal`, and so outlive a call."""
        self._effects: list[ast.expr | ast.stmt] = []
        """Calls, and statements that change an object."""
        pending = [root]
        while pending:
            parent = pending.pop()
            self._note(parent)
            if isinstance(root, ast.Module) and isinstance(parent, ast.FunctionDef):
                continue
            for child in () if type(parent) in _LEAVES else ast.iter_child_nodes(parent):
                self.parents[child] = parent
                pending.append(child)
        for points in self._changes.values():
            points.sort()
        self._effects.sort(key=end_of)

    def _note(self, syntax: ast.AST) -> None:
        if isinstance(syntax, _EFFECTS):
            self._effects.append(syntax)
        elif isinstance(syntax, ast.Name):
            self.names.add(syntax.id)
            if isinstance(syntax.ctx, ast.Load):
                self.reads[syntax.id].append(syntax)
            else:
                self.bound.add(syntax.id)
                self.stores[syntax.id].append(syntax)
                self._changes[syntax.id].append(start_of(syntax))
        elif isinstance(syntax, (ast.Attribute, ast.Subscript)):
            in_place = isinstance(syntax, ast.Attribute) and syntax.attr.endswith("_")
            if in_place or not isinstance(syntax.ctx, ast.Load):
                self._effects.append(syntax)
                self._changes[dotted_name(syntax).partition(".")[0]].append(start_of(syntax))
        elif isinstance(syntax, (ast.Global, ast.Nonlocal)):
            self.exported.update(syntax.names)
        elif isinstance(syntax, ast.arg):
            self.bound.add(syntax.arg)
        elif isinstance(syntax, (ast.Import, ast.ImportFrom)):
            self.imports.append(syntax)
            self.names.update(map(imported_name, syntax.names))
        elif isinstance(syntax, (ast.FunctionDef, ast.ClassDef)):
            self.bound.add(syntax.name)

    def ancestors(self, syntax: ast.AST) -> Iterator[ast.AST]:
        while syntax in self.parents:
            syntax = self.parents[syntax]
            yield syntax

    def statement(self, syntax: ast.expr | ast.stmt) -> ast.stmt:
        return next(
            each for each in (syntax, *self.ancestors(syntax)) if isinstance(each, ast.stmt)
        )

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        """Return the list that holds a statement: its parent's `body`, `orelse` or the like."""
        fields = (each for _, each in ast.iter_fields(self.parents[statement]))
        return next(each for each in fields if isinstance(each, list) and statement in each)

    def is_always_evaluated(self, syntax: ast.expr) -> bool:
        """Whether an expression runs exactly once when its statement does."""
        for ancestor in self.ancestors(syntax):
            if isinstance(ancestor, ast.stmt):
                return True
            if isinstance(ancestor, _LAZY):
                return False
        return False

    def means_the_same_at(self, expression: ast.expr, place: ast.expr | ast.stmt) -> bool:
        """Whether the names in `expression` hold the same values at another place."""
        contexts = [
            [each for each in self.ancestors(syntax) if isinstance(each, (*_OWN_SCOPE, *_LOOPS))]
            for syntax in (expression, place)
        ]
        if contexts[0] != contexts[1]:
            return False
        first, last = sorted((self.statement(expression), self.statement(place)), key=start_of)
        if first is last:
            return True
        names = {each.id for each in ast.walk(expression) if isinstance(each, ast.Name)}
        return all(self.is_unchanged(name, first, last) for name in names)

    def effects_between(self, first: ast.expr, second: ast.expr) -> list[ast.expr | ast.stmt]:
        """Return what runs after one expression and before another, and may change an object."""
        first, second = sorted((first, second), key=start_of)
        start = bisect_right(self._effects, end_of(first), key=end_of)
        return self._effects[start : bisect_right(self._effects, start_of(second), key=end_of)]

    def is_assigned(self, name: str) -> bool:
        return bool(self.stores.get(name))

    def assignment_of(self, name: str) -> ast.stmt | None:
        """Return the statement that binds a variable, if only one does."""
        return self.statement(self.stores[name][0]) if len(self.stores[name]) == 1 else None

    def is_unchanged(self, name: str, first: ast.stmt, last: ast.stmt) -> bool:
        """Whether a variable keeps its value from the start of one statement to that of another."""
        changes = self._changes.get(name, [])
        return bisect_left(changes, start_of(first)) == bisect_left(changes, start_of(last))
