"""Picks the statements of a constructor that some attributes depend on."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gradlint.frameworks.contracts import ATTRIBUTE_SETTERS, CONSTRUCTORS
from gradlint.outline.contents import contents_of
from gradlint.outline.syntax import DEFINITIONS, blocks, dotted_name, imported_name, targets

INHERITED = "<inherited>"
"""Stands for whatever a base class's constructor sets."""


class _Statement(NamedTuple):
    syntax: ast.AST
    enclosing: tuple[_Statement, ...]
    """The branches and loops around it."""


class Slice(NamedTuple):
    statements: set[ast.AST]
    names: set[str]
    """The variables that they read."""


class Slicer:
    def __init__(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self._receiver = function.args.args[0].arg if function.args.args else ""
        self._setters: dict[str, list[_Statement]] = {}
        self._slices: dict[tuple[frozenset[str], bool], Slice] = {}
        self._index(function.body, ())

    def _index(self, block: Sequence[ast.AST], enclosing: tuple[_Statement, ...]) -> None:
        for syntax in block:
            statement = _Statement(syntax, enclosing)
            for name in self._names_set(syntax):
                self._setters.setdefault(name, []).append(statement)
            for inner in blocks(syntax):
                self._index(inner, (*enclosing, statement))

    def _names_set(self, syntax: ast.AST) -> Iterator[str]:
        if isinstance(syntax, DEFINITIONS):
            yield syntax.name
        elif isinstance(syntax, (ast.Import, ast.ImportFrom)):
            yield from map(imported_name, syntax.names)
        elif isinstance(syntax, ast.Expr) and isinstance(syntax.value, ast.Call):
            call = syntax.value
            owner, _, method = dotted_name(call).rpartition(".")
            if method in ATTRIBUTE_SETTERS and call.args:
                yield f".{getattr(call.args[0], 'value', '')}"
            else:  # any other method may change its object
                yield INHERITED if method in CONSTRUCTORS else self._variable(owner)
        yield from (self._variable(dotted_name(target)) for target in targets(syntax))

    def _variable(self, path: str) -> str:
        """Return `x` for a local `x.y`, and `.x` for `self.x.y`."""
        head, _, rest = path.partition(".")
        return f".{rest.partition('.')[0]}" if head == self._receiver else head

    def statements_for(self, attributes: frozenset[str], *, inherited: bool) -> Slice:
        """Return what sets some attributes, with the call to the base's constructor if asked."""
        if (attributes, inherited) not in self._slices:
            kept: set[ast.AST] = set()
            pending = [f".{name}" for name in attributes] + ([INHERITED] if inherited else [])
            seen = set(pending)
            while pending:
                for setter in self._setters.get(pending.pop(), ()):
                    for each in (setter, *setter.enclosing):
                        if each.syntax not in kept:
                            kept.add(each.syntax)
                            new = set(map(self._variable, _reads(each.syntax))) - seen - {"."}
                            seen |= new
                            pending += new
            self._slices[attributes, inherited] = Slice(kept, seen)
        return self._slices[attributes, inherited]


def _reads(statement: ast.AST) -> set[str]:
    headers = [getattr(statement, field, None) for field in ("test", "iter")]
    return set(contents_of(filter(None, headers) if blocks(statement) else [statement]).references)
