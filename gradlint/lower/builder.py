"""The state of a lowering: where new nodes go, what variables hold, and how branches join.

The lowering is one object, built in layers that each have a file: this one, `names`, `objects`,
`attributes`, `special_forms`, `formulas`, `calls`, `methods`, `expressions` and `statements`. The
abstract methods here are the few that a layer needs from a later one.
"""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count

from gradlint.frameworks.ops import UNKNOWNS, Op
from gradlint.frameworks.table import Framework
from gradlint.ir.decisions import decide
from gradlint.ir.nodes import Branch, Frame, Graph, Kind, Literal, Node, Syntax
from gradlint.lower.values import Call, Class, Function, Instance, Items, Scope, Value
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module

Alternative = tuple[Value, Branch | None]
Way = tuple[Branch | None, Callable[[], bool]]
Changes = dict[tuple[Scope, str], Value]

MOST_SAMPLES = 16
"""How many elements stand for a list of unknown length."""


class Builder(ABC):
    def __init__(self, module: Module, importer: Importer, aliases: Mapping[str, str]) -> None:
        self.checked = module
        self.importer = importer
        self.aliases = aliases
        self.leaked: set[FunctionOutline] = set()
        """Functions that were handed to code that is not followed."""
        self._serials = count()
        self.graph = Graph()
        self.frame = Frame(module)
        self.scope: Scope | None = None
        self.branch: Branch | None = None
        self.tapes: tuple[Node, ...] | None = ()
        self.returns: list[Alternative] = []
        self.closures: list[tuple[Function, tuple[Node, ...] | None]] = []
        self.trail: list[tuple[Scope, str, Value | None]] = []
        self.budget_start = 0
        self.asides = 0
        self.branch_start = 0
        """Where the assignments of the innermost branch begin on the trail."""
        self.cyclic: list[Scope | Class | Instance] = []
        """What may come to refer to itself: classes, instances, and the scopes of closures."""

    def close(self) -> None:
        """Break the cycles among values, which would keep whole syntax trees in memory."""
        for each in self.cyclic:
            each.release()

    @abstractmethod
    def evaluate(self, expression: ast.expr) -> Value: ...

    @abstractmethod
    def execute(self, block: Sequence[ast.stmt]) -> bool:
        """Lower statements, and return whether control can run past their end."""

    @abstractmethod
    def call(self, callee: Value, call: Call) -> Value: ...

    @abstractmethod
    def as_node(self, value: Value, syntax: Syntax) -> Node: ...

    @abstractmethod
    def run_alone(self, function: Function) -> None:
        """Lower a function with unknown arguments."""

    def emit(self, op: Op, inputs: tuple[Node, ...], syntax: Syntax) -> Node:
        node = Node(op, inputs, self.frame, syntax, self.branch, self.tapes)
        self.graph.nodes.append(node)
        return node

    def constant(self, value: Literal, syntax: Syntax) -> Node:
        node = Node(Op.CONSTANT, (), self.frame, syntax, None, ())
        node.value = value
        return node

    def unknown(self, label: str | None, syntax: Syntax, op: Op = Op.INPUT) -> Node:
        node = Node(op, (), self.frame, syntax, None, ())
        node.label = label
        return node

    def hint(self, node: Node, kind: Kind, framework: Framework | None = None) -> None:
        """Record what an unknown value must be. Being used as a tensor outweighs the rest."""
        if kind > Kind.UNKNOWN or node.op in UNKNOWNS:
            known = self.graph.hints.get(node)
            if known is None or kind is Kind.TENSOR or known[0] is Kind.ARRAY_LIKE:
                self.graph.hints[node] = (kind, framework or (known[1] if known else None))

    def escape(self, value: Value, syntax: Syntax) -> None:
        self.graph.escaping.add(self.as_node(value, syntax))

    def new_scope(self, parent: Scope | None) -> Scope:
        return Scope(parent, next(self._serials))

    def assign(self, scope: Scope, name: str, value: Value) -> None:
        if isinstance(value, Node) and value.name is None:
            value.name = name
        self.trail.append((scope, name, scope.variables.get(name)))
        scope.variables[name] = value

    def undo(self, mark: int, newest_serial: float = float("inf")) -> Changes:
        """Take back the assignments since `mark` to scopes that existed then, and return them."""
        changes: Changes = {}
        while len(self.trail) > mark:
            scope, name, previous = self.trail.pop()
            if scope.serial <= newest_serial:
                changes.setdefault((scope, name), scope.variables[name])
                if previous is None:
                    del scope.variables[name]
                else:
                    scope.variables[name] = previous
        return changes

    @contextmanager
    def aside(self, module: Module, scope: Scope | None = None) -> Iterator[None]:
        """Lower something that is the same for every caller, outside the current graph."""
        saved = self.graph, self.frame, self.scope, self.branch, self.tapes
        saved_lists = self.closures, self.trail, self.budget_start
        self.graph, self.frame, self.scope = Graph(), Frame(module), scope
        self.branch, self.tapes = None, ()
        self.closures, self.trail, self.budget_start = [], [], 0
        self.asides += 1
        try:
            yield
        finally:
            self.asides -= 1
            self.graph, self.frame, self.scope, self.branch, self.tapes = saved
            self.closures, self.trail, self.budget_start = saved_lists

    def guarded(self, condition: Node, holds: bool) -> Branch:
        """Return the current conditions with one more."""
        by_default = decide(condition, by_default=True) in (holds, None)
        return Branch(condition, holds, by_default, self.branch)

    def fork(self, branches: Sequence[Way], syntax: Syntax) -> bool:
        """Run alternatives from one state, and join the variables of those that reach the end."""
        before, mark, serial = self.branch, len(self.trail), next(self._serials)
        finished: list[tuple[Changes, Branch | None]] = []
        for guard, run in branches:
            self.branch = guard
            outer_start, self.branch_start = self.branch_start, mark
            reaches_end = run()
            self.branch_start = outer_start
            changes = self.undo(mark, serial)
            if reaches_end:
                finished.append((changes, self.branch))
        # After `if bad: raise`, the rest runs under the other branch's condition.
        self.branch = finished[0][1] if len(finished) == 1 else before
        for scope, name in dict.fromkeys(key for changes, _ in finished for key in changes):
            previous = scope.variables.get(name)
            alternatives = [
                (value, guard)
                for changes, guard in finished
                if (value := changes.get((scope, name), previous)) is not None
            ]
            self.assign(scope, name, self.merge(alternatives, syntax))
        return bool(finished)

    def choose(
        self,
        condition: Node,
        sides: tuple[Callable[[], Value], Callable[[], Value]],
        syntax: Syntax,
    ) -> Value:
        """Return the value of a lazy conditional."""
        decision = decide(condition)
        if decision is not None:
            return sides[not decision]()
        before, alternatives = self.branch, []
        for holds, side in zip((True, False), sides, strict=True):
            guard = self.branch = self.guarded(condition, holds)
            alternatives.append((side(), guard))
            self.branch = before
        return self.merge(alternatives, syntax)

    def merge(self, alternatives: Sequence[Alternative], syntax: Syntax) -> Value:
        """Return a value that stands for any of several."""
        first = alternatives[0][0]
        if all(value is first for value, _ in alternatives):
            return first
        present = [each for each in alternatives if not _is_none(each[0])]
        if present and not any(isinstance(value, Node) for value, _ in present):
            sequences = [(value, guard) for value, guard in present if isinstance(value, Items)]
            if len(sequences) == len(present):
                return self._merge_sequences(sequences, syntax)
            if len(present) == len(alternatives) and all(value == first for value, _ in present):
                return first
        inputs = tuple(self.as_node(value, syntax) for value, _ in alternatives)
        node = self.emit(Op.MERGE, inputs, syntax)
        node.sides = tuple(guard for _, guard in alternatives)
        return node

    def _merge_sequences(
        self, sequences: list[tuple[Items, Branch | None]], syntax: Syntax
    ) -> Items:
        length = len(sequences[0][0].values)
        if all(items.exact and len(items.values) == length for items, _ in sequences):
            columns = (
                [(items.values[index], guard) for items, guard in sequences]
                for index in range(length)
            )
            return Items(tuple(self.merge(column, syntax) for column in columns))
        distinct = {id(value): value for items, _ in sequences for value in items.values}
        return self.samples(list(distinct.values()), syntax)

    def samples(self, values: Sequence[Value], syntax: Syntax) -> Items:
        """Return a list of unknown length whose elements are like `values`."""
        if len(values) > MOST_SAMPLES:
            values = [self.as_node(Items(tuple(values)), syntax)]
        return Items(tuple(values), exact=False)

    def element(self, value: Value, syntax: Syntax) -> Value:
        """Return what iterating over a value gives."""
        if isinstance(value, Items) and value.values:
            return self.merge([(each, None) for each in value.values[:MOST_SAMPLES]], syntax)
        return self.emit(
            Op.INDEX, (self.as_node(value, syntax), self.unknown(None, syntax)), syntax
        )


def _is_none(value: Value) -> bool:
    return isinstance(value, Node) and value.is_none
