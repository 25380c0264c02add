"""What a Python expression can stand for, beside a node of the graph."""

from __future__ import annotations

import ast
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from gradlint.frameworks.table import Framework
from gradlint.ir.nodes import Branch, Node, Syntax
from gradlint.outline.definitions import ClassOutline, FunctionOutline
from gradlint.outline.module import Module


class Scope:
    """Variables, or the attributes of an instance."""

    __slots__ = ("parent", "serial", "variables")

    def __init__(self, parent: Scope | None, serial: int) -> None:
        self.variables: dict[str, Value] = {}
        self.parent = parent
        self.serial = serial

    def release(self) -> None:
        self.variables.clear()
        if self.parent is not None:
            self.parent.release()


@dataclass(slots=True)
class External:
    """A dotted name of a framework, or of anything else outside the project."""

    path: str
    importer: Module | None = None


@dataclass(slots=True)
class Package:
    """One of the project's own modules."""

    stem: str
    name: str


@dataclass(slots=True)
class Function:
    outline: FunctionOutline
    module: Module
    closure: Scope | None = None
    receiver: Value | None = None


@dataclass(slots=True, eq=False)
class Class:
    outline: ClassOutline
    module: Module
    closure: Scope | None = None
    lineage: list[Class] | None = None
    """The class and its bases in the project, nearest first."""
    base_names: list[str] = field(default_factory=list)
    any_instance: Instance | None = None

    def release(self) -> None:
        self.lineage = self.any_instance = None
        if self.closure is not None:
            self.closure.release()


@dataclass(slots=True, eq=False)
class Instance:
    of: Class
    attributes: Scope
    construction: Call | None
    """The call that made it; None for the `self` of a method analysed on its own."""
    wanted: frozenset[str] = frozenset()
    """The only attributes that it is being constructed for."""
    built: dict[str, Value | None] = field(default_factory=dict)
    """What its constructors have been found to set."""

    def release(self) -> None:
        self.attributes.release()
        self.built.clear()


@dataclass(slots=True)
class Super:
    instance: Instance
    after: ClassOutline


@dataclass(slots=True)
class Items:
    """A tuple or list. Unless `exact`, `values` are samples of its elements."""

    values: tuple[Value, ...]
    exact: bool = True
    names: tuple[str, ...] = ()


@dataclass(slots=True)
class Entries:
    """A dictionary with literal keys."""

    values: Mapping[str, Value]


@dataclass(slots=True)
class Partial:
    callee: Value
    call: Call
    is_mapped: bool = False
    """Whether it runs on each slice of its arguments, which then do not broadcast as written."""

    def completed(self, call: Call) -> Call:
        # The first arguments were written elsewhere, so no fix may edit them here.
        positional = (*(Argument(each.value) for each in self.call.positional), *call.positional)
        keywords = {name: Argument(each.value) for name, each in self.call.keywords.items()}
        is_open = call.is_open or self.call.is_open
        return Call(call.syntax, positional, {**keywords, **call.keywords}, is_open)


@dataclass(slots=True)
class Differentiated:
    """What `jax.grad(f)` and its like return."""

    callee: Value
    syntax: Syntax
    framework: Framework | None
    with_value: bool
    has_aux: bool
    is_forward: bool


@dataclass(slots=True)
class Layer:
    """A framework's layer: the lambda of a table row, with the arguments it was built with."""

    formula: ast.Lambda
    arguments: Mapping[str, Argument]
    framework: Framework | None


Container = Items | Entries
Object = Function | Class | Instance | Super
Value: TypeAlias = Node | External | Package | Object | Container | Partial | Differentiated | Layer
Alternative = tuple[Value, Branch | None]
"""One of several values, and the conditions under which it is the one."""


def parts_of(value: Value) -> Collection[Value]:
    """Return the elements of a container, and nothing for any other value."""
    if isinstance(value, Entries):
        return value.values.values()
    return value.values if isinstance(value, Items) else ()


@dataclass(slots=True)
class Argument:
    value: Value
    syntax: Syntax | None = None


@dataclass(slots=True)
class Call:
    """The arguments of one call."""

    syntax: Syntax
    positional: tuple[Argument, ...] = ()
    keywords: Mapping[str, Argument] = field(default_factory=dict)
    is_open: bool = False
    """Whether `*` or `**` passes more arguments, which are unknown."""

    def arguments(self) -> tuple[Argument, ...]:
        return (*self.positional, *self.keywords.values())

    def passed_to(self, function: Function) -> tuple[list[Node], bool]:
        """Return the nodes passed here or to its constructor, and whether a function is passed."""
        built = function.receiver.construction if isinstance(function.receiver, Instance) else None
        values = [each.value for each in self.arguments() + (built.arguments() if built else ())]
        parts = [part for value in values for part in parts_of(value) or (value,)]
        passes_function = any(isinstance(value, (Function, External)) for value in values)
        return [part for part in parts if isinstance(part, Node)], passes_function
