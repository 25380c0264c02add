"""The functions and classes of a module."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property

from gradlint.frameworks.contracts import ATTRIBUTE_SETTERS
from gradlint.outline.contents import Contents, contents_of
from gradlint.outline.slices import Slicer
from gradlint.outline.syntax import bindings, dotted_name, last_name, statements, targets

FunctionSyntax = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
LONGEST_RELAY = 40  # nodes of the syntax tree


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
        self.decorator_names = [last_name(decorator) for decorator in self.decorators]
        is_nested = isinstance(parent, FunctionOutline) or isinstance(syntax, ast.Lambda)
        self.is_private = is_nested or (self.name.startswith("_") and not self.name.endswith("__"))
        """Whether only the code around it is meant to call it."""
        self.owner: ClassOutline | None = (
            parent.owner if isinstance(parent, FunctionOutline) else parent
        )
        """The nearest enclosing class."""
        self.verdicts: dict[object, bool] = {}
        """Whether each vocabulary that was asked about occurs in it."""

    @cached_property
    def parameters(self) -> list[tuple[ast.arg, ast.expr | None]]:
        """The named parameters with their defaults, positional ones first."""
        signature = self.syntax.args
        ordered = [*signature.posonlyargs, *signature.args]
        padding: list[ast.expr | None] = [None] * (len(ordered) - len(signature.defaults))
        defaults = [*padding, *signature.defaults, *signature.kw_defaults]
        return list(zip([*ordered, *signature.kwonlyargs], defaults, strict=True))

    @cached_property
    def contents(self) -> Contents:
        syntax = self.syntax
        body = [syntax.body] if isinstance(syntax, ast.Lambda) else syntax.body
        return contents_of([*body, *syntax.args.defaults, *filter(None, syntax.args.kw_defaults)])

    @cached_property
    def of_results(self) -> list[Contents]:
        """What the code mentions that its result depends on."""
        return [self.contents] if isinstance(self.syntax, ast.Lambda) else self.slicer.of_results

    @property
    def is_relay(self) -> bool:
        """Whether it only hands its arguments on, as `def f(x): return g(x)` does."""
        return self.contents.passes_arguments and self.contents.size <= LONGEST_RELAY

    @cached_property
    def own_attributes(self) -> frozenset[str]:
        """The attributes of `self` that it mentions."""
        paths = (each for each in self.contents.references if each.startswith("self."))
        return frozenset(path.split(".")[1] for path in paths)

    @cached_property
    def slicer(self) -> Slicer:
        assert not isinstance(self.syntax, ast.Lambda)
        return Slicer(
            self.syntax.body, self.parameters[0][0].arg if self.owner and self.parameters else ""
        )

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
        self._assigned: dict[str, Contents] = {}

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
        if attribute not in self._assigned:
            values = (getattr(each, "value", None) for _, each in self.assignments[attribute])
            self._assigned[attribute] = contents_of(filter(None, values))
        return self._assigned[attribute]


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
