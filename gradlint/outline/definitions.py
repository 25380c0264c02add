"""The functions and classes of a module."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from functools import cached_property

FunctionSyntax = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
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


def statements(block: Sequence[ast.AST]) -> Iterator[ast.AST]:
    """Yield the statements of one scope in order, however deep in its blocks."""
    pending = list(reversed(block))
    while pending:
        statement = pending.pop()
        yield statement
        for name in reversed(_BLOCKS.get(type(statement), ())):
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


def dotted_name(expression: ast.AST) -> str:
    """Return `a.b.c` for such an expression, looking through calls and subscripts."""
    parts = []
    while not isinstance(expression, ast.Name):
        if isinstance(expression, ast.Attribute):
            parts.append(expression.attr)
            expression = expression.value
        elif isinstance(expression, ast.Call):
            expression = expression.func
        elif isinstance(expression, ast.Subscript):
            expression = expression.value
        else:
            return ".".join(["", *reversed(parts)])
    return ".".join([expression.id, *reversed(parts)])


class FunctionOutline:
    """A function or lambda, and what it is nested in."""

    def __init__(
        self, syntax: FunctionSyntax, parent: FunctionOutline | ClassOutline | None
    ) -> None:
        self.syntax = syntax
        self.parent = parent
        self.name = "<lambda>" if isinstance(syntax, ast.Lambda) else syntax.name
        self.decorators = [] if isinstance(syntax, ast.Lambda) else syntax.decorator_list
        self.qualified_name: str = f"{parent.qualified_name}.{self.name}" if parent else self.name

    @cached_property
    def decorator_names(self) -> set[str]:
        return {dotted_name(decorator).rpartition(".")[2] for decorator in self.decorators}

    @cached_property
    def mentions(self) -> frozenset[str]:
        """The names of the variables and attributes in it."""
        return frozenset(
            part.id if isinstance(part, ast.Name) else part.attr
            for part in ast.walk(self.syntax)
            if isinstance(part, (ast.Name, ast.Attribute))
        )

    @property
    def is_private(self) -> bool:
        """Whether only the code around it is meant to call it."""
        if isinstance(self.parent, FunctionOutline) or isinstance(self.syntax, ast.Lambda):
            return True
        return self.name.startswith("_") and not self.name.endswith("__")

    @property
    def owner(self) -> ClassOutline | None:
        """The nearest enclosing class."""
        parent = self.parent
        return parent.owner if isinstance(parent, FunctionOutline) else parent

    def lineage(self) -> Iterator[FunctionOutline]:
        """Yield this function and those that it is nested in."""
        scope: FunctionOutline | ClassOutline | None = self
        while scope is not None:
            if isinstance(scope, FunctionOutline):
                yield scope
            scope = scope.parent


class ClassOutline:
    """A class, its members, and where it sets its attributes."""

    def __init__(self, syntax: ast.ClassDef, parent: FunctionOutline | ClassOutline | None) -> None:
        self.syntax = syntax
        self.parent = parent
        self.name = syntax.name
        self.qualified_name: str = f"{parent.qualified_name}.{self.name}" if parent else self.name

    @cached_property
    def members(self) -> dict[str, list[ast.AST]]:
        return bindings(self.syntax.body)

    @cached_property
    def setters(self) -> dict[str, set[str]]:
        """For each attribute, the methods that assign to it."""
        found: dict[str, set[str]] = {}
        for method in statements(self.syntax.body):
            if isinstance(method, ast.FunctionDef) and method.args.args:
                receiver = method.args.args[0].arg
                for statement in statements(method.body):
                    for target in targets(statement):
                        head, _, attribute = dotted_name(target).partition(".")
                        if head == receiver and attribute:
                            found.setdefault(attribute, set()).add(method.name)
        return found
