"""Lowers statements: assignment, branches, loops and contexts."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from gradlint.frameworks.ops import TRUTHS, Op
from gradlint.ir.decisions import decide
from gradlint.ir.nodes import Kind, Node, Syntax
from gradlint.ir.options import Options
from gradlint.lower.builder import MOST_SAMPLES, Way
from gradlint.lower.expressions import Expressions
from gradlint.lower.objects import annotated_kind
from gradlint.lower.values import Argument, Class, Entries, Function, Instance, Items, Scope, Value
from gradlint.outline.syntax import bindings, imported_name, statements

Loop = ast.For | ast.AsyncFor | ast.While


class Statements(Expressions):
    @property
    def variables(self) -> Scope:
        assert self.scope is not None
        return self.scope

    def execute(self, block: Sequence[ast.stmt]) -> bool:
        only = self.frame.only
        for statement in block if only is None else filter(only.statements.__contains__, block):
            executor = _EXECUTORS.get(type(statement))
            if executor is not None and executor(self, statement) is False:
                return False
        return True

    def store(self, target: ast.expr, value: Argument, statement: Syntax) -> None:
        if isinstance(target, ast.Name):
            if self.scope is not None:
                self.assign(self.scope, target.id, value.value)
        elif isinstance(target, (ast.Tuple, ast.List)):
            self._unpack(target.elts, value.value, statement)
        elif isinstance(target, ast.Attribute):
            owner = self.evaluate(target.value)
            if isinstance(owner, Instance):
                self.assign(owner.attributes, target.attr, value.value)
            elif target.attr == "requires_grad" and isinstance(owner, Node):
                self.rebind(target.value, self.emit(Op.WEIGHT, (owner,), statement))
            if target.attr != "data" and not isinstance(value.value, Function):
                self.escape(value.value, statement)
        elif isinstance(target, ast.Subscript):
            self._store_element(target, value, statement)

    def _unpack(self, targets: list[ast.expr], value: Value, statement: Syntax) -> None:
        starred = any(isinstance(each, ast.Starred) for each in targets)
        if isinstance(value, Items) and value.exact and len(value.values) == len(targets):
            parts = value.values
        elif isinstance(value, Items) or starred:
            self.escape(value, statement)
            source = self.as_node(value, statement)
            parts = tuple(self.emit(Op.CALL, (source,), statement) for _ in targets)
        else:
            source = self.as_node(value, statement)
            parts = tuple(
                self.emit(Op.INDEX, (source, self.constant(position, target)), target)
                for position, target in enumerate(targets)
            )
        for target, part in zip(targets, parts, strict=True):
            name = target.value if isinstance(target, ast.Starred) else target
            self.store(name, Argument(part), statement)

    def _store_element(self, target: ast.Subscript, value: Argument, statement: Syntax) -> None:
        owner, index = self.evaluate(target.value), self.index(target.slice)
        if isinstance(owner, Node) and not isinstance(index.value, str):
            whole_index = None if isinstance(target.slice, (ast.Tuple, ast.Slice)) else target.slice
            operands = [Argument(index, whole_index), value, Argument(owner, target.value)]
            updated = self.operate(Op.FILL, operands, statement)
            updated.in_place = True
            if index.op in TRUTHS:
                self.hint(updated, Kind.ARRAY_LIKE)
            self.rebind(target.value, updated)
            if owner.op in (Op.INPUT, Op.ATTRIBUTE, Op.CARRIED):  # it has other names
                self.escape(updated, statement)
            return
        self.escape(value.value, statement)
        if isinstance(owner, Entries) and isinstance(index.value, str):
            self.rebind(target.value, Entries({**owner.values, index.value: value.value}))
        else:
            self.escape(owner, statement)
            self.rebind(target.value, self.unknown(None, statement))

    def _assign(self, statement: ast.Assign) -> None:
        value = Argument(self.evaluate(statement.value), statement.value)
        for target in statement.targets:
            self.store(target, value, statement)

    def _annotated(self, statement: ast.AnnAssign) -> None:
        if statement.value is not None:
            value = self.evaluate(statement.value)
            if isinstance(value, Node) and (kind := annotated_kind(statement.annotation)):
                self.hint(value, kind)
            self.store(statement.target, Argument(value, statement.value), statement)

    def _augmented(self, statement: ast.AugAssign) -> None:
        # The target is no operand that a fix could wrap.
        left = Argument(self.evaluate(statement.target))
        right = Argument(self.evaluate(statement.value), statement.value)
        result = self.arithmetic(statement.op, left, right, statement)
        self.store(statement.target, Argument(result), statement)

    def _expression(self, statement: ast.Expr) -> None:
        if not isinstance(statement.value, ast.Constant):
            value = self.evaluate(statement.value)
            at_top_level = self.frame.function is None
            if isinstance(value, Node) and (at_top_level or value.op in (Op.CALL, Op.BACKWARD)):
                self.escape(value, statement)

    def _return(self, statement: ast.Return) -> bool:
        value = (
            self.evaluate(statement.value) if statement.value else self.constant(None, statement)
        )
        self.returns.append((value, self.branch))
        return False

    def _raise(self, statement: ast.Raise) -> bool:
        return False

    def _leave_iteration(self, statement: ast.Break | ast.Continue) -> bool:
        # What this branch assigned is dropped at the join, though code after the loop may use it.
        for scope, name, _ in self.trail[self.branch_start :][-MOST_SAMPLES:]:
            if scope is self.scope and isinstance(value := scope.variables.get(name), Node):
                self.graph.escaping.add(value)
        return False

    def _assert(self, statement: ast.Assert) -> None:
        self.branch = self.guarded(self.node(statement.test), True)

    def _if(self, statement: ast.If) -> bool:
        test = self.node(statement.test)
        decision = decide(test)
        if decision is not None:
            return self.execute(statement.body if decision else statement.orelse)
        branches = [
            (self.guarded(test, True), partial(self.execute, statement.body)),
            (self.guarded(test, False), partial(self.execute, statement.orelse)),
        ]
        return self.fork(branches, statement)

    def _try(self, statement: ast.Try | ast.TryStar) -> bool:
        blocks = [statement.body + statement.orelse, *(each.body for each in statement.handlers)]
        branches: list[Way] = [(self.branch, partial(self.execute, block)) for block in blocks]
        reaches_end = self.fork(branches, statement)
        return self.execute(statement.finalbody) and reaches_end

    def _match(self, statement: ast.Match) -> bool:
        self.escape(self.evaluate(statement.subject), statement)
        for case in statement.cases:
            for pattern in ast.walk(case.pattern):
                if name := getattr(pattern, "name", None):
                    self.assign(self.variables, name, self.unknown(name, statement))
        blocks: list[list[ast.stmt]] = [*(case.body for case in statement.cases), []]
        return self.fork([(self.branch, partial(self.execute, each)) for each in blocks], statement)

    def _with(self, statement: ast.With | ast.AsyncWith) -> bool:
        tapes = self.tapes
        for item in statement.items:
            context = self.evaluate(item.context_expr)
            self.enter(context)
            if item.optional_vars is not None:
                is_tape = isinstance(context, Node) and context.op is Op.TAPE
                value = context if is_tape else self.unknown(None, statement)
                self.store(item.optional_vars, Argument(value), statement)
        reaches_end = self.execute(statement.body)
        self.tapes = tapes
        return reaches_end

    def _loop(self, loop: Loop) -> bool:
        """Lower the body once, with the variables that it reassigns as unknowns."""
        scope, guard = self.variables, self.branch
        iterable = None if isinstance(loop, ast.While) else self.evaluate(loop.iter)
        carried: dict[str, Node] = {}
        for name in bindings(loop.body):
            if isinstance(initial := scope.variables.get(name), Node):
                carried[name] = self.emit(Op.CARRIED, (initial,), loop)
                self.assign(scope, name, carried[name])
        first_node = len(self.graph.nodes)
        if isinstance(loop, ast.While):
            self.branch = self.guarded(self.node(loop.test), True)
        elif iterable is not None:
            self.store(loop.target, Argument(self.element(iterable, loop.iter)), loop)
        self.execute(loop.body)
        self.branch = guard
        used = {each for node in self.graph.nodes[first_node:] for each in node.inputs}
        for name, start in carried.items():
            end = self.as_node(scope.variables[name], loop)
            terms = _accumulated(start, end)
            if terms:
                total = self.emit(Op.SUM, (self.as_node(Items(terms), loop),), loop)
                total.options = Options(pooled=True)
                end = self.emit(Op.ADD, (start.inputs[0], total), loop)
            elif start in used:
                self.escape(end, loop)
            self.assign(scope, name, end)
        self.execute(loop.orelse)
        return True

    def _function(self, statement: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        if self.frame.function is not None:
            self.assign(self.variables, statement.name, self.define(statement))

    def _class(self, statement: ast.ClassDef) -> None:
        if self.frame.function is None:
            return
        module = self.frame.module
        class_ = Class(module.class_(statement, self.frame.function), module, self.scope)
        self.cyclic.append(class_)
        self.assign(self.variables, statement.name, class_)
        if self.frame.caller is None and module is self.checked:
            for member in statements(statement.body):
                if isinstance(member, ast.FunctionDef):
                    outline = module.function(member, class_.outline)
                    self.closures.append((self.method_alone(class_, outline), self.tapes))

    def _import(self, statement: ast.Import | ast.ImportFrom) -> None:
        if self.frame.function is not None:
            for alias in statement.names:
                value = self.imported(self.frame.module, statement, alias)
                self.assign(self.variables, imported_name(alias), value)


def _accumulated(start: Node, end: Node) -> tuple[Node, ...]:
    """Return the terms that a loop's body adds to `start`, if that is all it does to it."""
    terms: list[Node] = []
    while end is not start:
        if end.op is Op.ADD:
            end, term = end.inputs
            terms.append(term)
        elif end.op is Op.MERGE and len(end.inputs) == 2 and start in end.inputs:
            end = end.inputs[end.inputs[0] is start]
        else:
            return ()
    return tuple(terms)


_EXECUTORS: dict[type[ast.stmt], Callable[[Statements, Any], bool | None]] = {
    ast.Assign: Statements._assign,
    ast.AnnAssign: Statements._annotated,
    ast.AugAssign: Statements._augmented,
    ast.Expr: Statements._expression,
    ast.Return: Statements._return,
    ast.Raise: Statements._raise,
    ast.Break: Statements._leave_iteration,
    ast.Continue: Statements._leave_iteration,
    ast.Assert: Statements._assert,
    ast.If: Statements._if,
    ast.Try: Statements._try,
    ast.TryStar: Statements._try,
    ast.Match: Statements._match,
    ast.With: Statements._with,
    ast.AsyncWith: Statements._with,
    ast.For: Statements._loop,
    ast.AsyncFor: Statements._loop,
    ast.While: Statements._loop,
    ast.FunctionDef: Statements._function,
    ast.AsyncFunctionDef: Statements._function,
    ast.ClassDef: Statements._class,
    ast.Import: Statements._import,
    ast.ImportFrom: Statements._import,
}
