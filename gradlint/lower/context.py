"""Where a piece of syntax is lowered. A context never changes: inner code gets a changed copy."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence, Set
from typing import NamedTuple, Protocol

from gradlint.ir.decisions import decide
from gradlint.ir.nodes import Branch, Frame, Graph, Literal, Node, Syntax
from gradlint.lower.heap import Heap
from gradlint.lower.trail import Trail
from gradlint.lower.values import Alternative, Call, External, Function, Package, Scope, Value
from gradlint.ops import Op
from gradlint.outline.assumptions import Declared
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.module import Module


class Names(Protocol):
    aliases: Mapping[str, str]

    def lookup(self, ctx: Context, name: str, syntax: Syntax) -> Value: ...
    def global_value(self, ctx: Context, module: Module, name: str) -> Value | None: ...
    def imported(
        self, ctx: Context, module: Module, statement: ast.Import | ast.ImportFrom, alias: ast.alias
    ) -> Value: ...
    def member(self, ctx: Context, owner: External | Package, name: str) -> Value: ...
    def follow(self, ctx: Context, external: External) -> Value: ...


class Shared(NamedTuple):
    """What all the graphs of one file have in common."""

    checked: Module
    names: Names
    heap: Heap
    declared: Declared
    leaked: set[FunctionOutline]
    """The functions that were handed to code that is not followed."""
    wanted: Set[str]
    """The names of those that are followed wherever they are called."""

    # Expressions, calls and statements hold one another. These close the circle.
    invoke: Callable[[Context, Value, Call], Value]
    evaluate: Callable[[Context, ast.expr], Value]
    execute: Callable[[Context, Sequence[ast.stmt]], Context | None]

    def new_graph(self, module: Module, scope: Scope | None = None, depth: int = 0) -> Context:
        """Return the context at the top of a module, with an empty graph."""
        return Context(self, Graph(), Trail(), [], depth, Frame(module), [], scope)


class Context(NamedTuple):
    shared: Shared

    graph: Graph
    trail: Trail
    closures: list[tuple[Function, Context]]
    """The nested functions to look at last, and where each was defined."""
    scratch_depth: int
    """How many scratch graphs lie between this graph and the one that is checked."""

    frame: Frame
    returns: list[Alternative]
    """Collects the values of the frame's `return` statements."""
    scope: Scope | None = None
    branch: Branch | None = None
    tapes: tuple[Node, ...] | None = ()
    autocast: Node | None = None

    def scratch(self, module: Module, scope: Scope | None = None) -> Context:
        """Return a context whose graph is thrown away, for what is the same for every caller.

        A global `EPS = 2**-20` is lowered on first use, and not under that use's conditions.
        """
        return self.shared.new_graph(module, scope, self.scratch_depth + 1)

    def invoke(self, callee: Value, call: Call) -> Value:
        return self.shared.invoke(self, callee, call)

    def evaluate(self, expression: ast.expr) -> Value:
        return self.shared.evaluate(self, expression)

    def given(self, condition: Node, holds: bool) -> Context:
        """Return the context of one side of a condition."""
        by_default = decide(condition, by_default=True) in (holds, None)
        return self._replace(branch=Branch(condition, holds, by_default, self.branch))

    def entering(self, manager: Value) -> Context:
        """Return the context inside a `with` or a decorator, such as `torch.no_grad()`."""
        if isinstance(manager, Node):
            if manager.op is Op.TAPE:
                return self._replace(tapes=(*(self.tapes or ()), manager))
            if manager.op is Op.AUTOCAST:
                is_off = decide(manager.inputs[0]) is False
                return self._replace(autocast=None if is_off else manager)
            if manager.op is Op.GRAD_MODE and manager.inputs[0].op is Op.CONSTANT:
                return self._replace(tapes=(self.tapes or ()) if manager.inputs[0].value else None)
        return self

    def defer(self, function: Function) -> None:
        """Note a nested function, to be lowered on its own if nothing calls it."""
        if not self.scratch_depth:
            self.closures.append((function, self))

    def emit(self, op: Op, inputs: tuple[Node, ...], syntax: Syntax) -> Node:
        node = Node(op, inputs, self.frame, syntax, self.branch, self.tapes, self.autocast)
        self.graph.nodes.append(node)
        return node

    def constant(self, value: Literal, syntax: Syntax) -> Node:
        return Node(Op.CONSTANT, (), self.frame, syntax, None, (), value=value)

    def unknown(self, label: str | None, syntax: Syntax, op: Op = Op.INPUT) -> Node:
        return Node(op, (), self.frame, syntax, None, (), label=label)
