"""Picks the statements of a function that some attributes or operations depend on."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from gradlint.frameworks.contracts import ATTRIBUTE_SETTERS, CONSTRUCTORS
from gradlint.outline.contents import Contents, contents_of
from gradlint.outline.syntax import DEFINITIONS, blocks, dotted_name, imported_name, targets

INHERITED = "<inherited>"
"""Stands for whatever a base class's constructor sets."""


class _Statement(NamedTuple):
    syntax: ast.AST
    enclosing: tuple[_Statement, ...]
    """The branches and loops around it."""
    contents: Contents
    """What it mentions, without its blocks."""


class Slice(NamedTuple):
    statements: set[ast.AST]
    names: set[str]
    """The variables that they read."""


class Slicer:
    def __init__(self, body: Sequence[ast.stmt], receiver: str = "") -> None:
        self._receiver = receiver
        self._setters: dict[str, list[_Statement]] = {}
        self._slices: dict[tuple[frozenset[str], bool], Slice] = {}
        self._rows: dict[bool, set[int]] = {}
        self._all: list[_Statement] = []
        self._index(body, ())

    def _index(self, block: Sequence[ast.AST], enclosing: tuple[_Statement, ...]) -> None:
        for syntax in block:
            headers = [getattr(syntax, field, None) for field in ("test", "iter")]
            contents = contents_of(filter(None, headers) if blocks(syntax) else [syntax])
            self._all.append(statement := _Statement(syntax, enclosing, contents))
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
            names = [f".{name}" for name in attributes] + ([INHERITED] if inherited else [])
            setters = [each for name in names for each in self._setters.get(name, ())]
            self._slices[attributes, inherited] = self._before(setters)
        return self._slices[attributes, inherited]

    def rows_feeding(self, is_risky: Callable[[Contents], bool], with_results: bool) -> set[int]:
        """Return the rows of the risky statements, of the results if asked, and of all they use."""
        if with_results not in self._rows:
            ends = [
                each
                for each in self._all
                if (with_results and isinstance(each.syntax, ast.Return)) or is_risky(each.contents)
            ]
            spans = (_header(each) for each in self._before(ends).statements)
            self._rows[with_results] = {row for span in spans for row in span}
        return self._rows[with_results]

    @cached_property
    def of_results(self) -> list[Contents]:
        """What the statements mention that the results depend on."""
        kept = self._before(
            [it for it in self._all if isinstance(it.syntax, ast.Return)]
        ).statements
        return [each.contents for each in self._all if each.syntax in kept]

    def _before(self, ends: list[_Statement]) -> Slice:
        found = Slice(set(), {"."})
        for end in ends:
            for each in (end, *end.enclosing):
                if each.syntax not in found.statements:
                    found.statements.add(each.syntax)
                    new = set(map(self._variable, each.contents.references)) - found.names
                    found.names.update(new)
                    ends += [setter for name in new for setter in self._setters.get(name, ())]
        return found


def _header(statement: ast.AST) -> range:
    """Return the rows of a statement, or of the condition of one that has blocks."""
    part = getattr(statement, "test", None) or getattr(statement, "iter", None)
    part = part if blocks(statement) else statement
    return range(getattr(part, "lineno", 0), getattr(part, "end_lineno", -1) + 1)
