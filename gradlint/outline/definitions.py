"""The functions and classes of a module."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from functools import cached_property

from gradlint.frameworks.conventions import ATTRIBUTE_SETTERS
from gradlint.outline.contents import Contents, contents_of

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
    def contents(self) -> Contents:
        syntax = self.syntax
        body = [syntax.body] if isinstance(syntax, ast.Lambda) else syntax.body
        return contents_of([*body, *syntax.args.defaults, *filter(None, syntax.args.kw_defaults)])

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
    def assignments(self) -> dict[str, list[tuple[str, ast.AST]]]:
        """For each attribute, the statements that assign to it, with the names of their methods."""
        found: dict[str, list[tuple[str, ast.AST]]] = {}
        for method in statements(self.syntax.body):
            if isinstance(method, ast.FunctionDef) and method.args.args:
                receiver = method.args.args[0].arg
                for statement in statements(method.body):
                    for attribute in _attributes_set(statement, receiver):
                        found.setdefault(attribute, []).append((method.name, statement))
        return found

    def contents_assigned_to(self, attribute: str) -> Contents:
        values = (getattr(statement, "value", None) for _, statement in self.assignments[attribute])
        return contents_of(filter(None, values))


def _attributes_set(statement: ast.AST, receiver: str) -> Iterator[str]:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        call = statement.value
        if getattr(call.func, "attr", None) in ATTRIBUTE_SETTERS and call.args:
            yield str(getattr(call.args[0], "value", ""))
    for target in targets(statement):
        if not isinstance(target, ast.Name):
            head, _, attribute = dotted_name(target).partition(".")
            if head == receiver and attribute:
                yield attribute
