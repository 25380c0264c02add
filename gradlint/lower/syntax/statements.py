"""Lowers statements. Each returns the context that the next runs in, or None if none runs."""

import ast
from collections.abc import Callable, Sequence
from typing import Any, get_args

from gradlint.ir.decisions import decide
from gradlint.ir.nodes import Node, Syntax
from gradlint.ir.options import Options
from gradlint.lower.annotations import annotated_kind
from gradlint.lower.context import Context
from gradlint.lower.merging import element, merge
from gradlint.lower.objects import classes
from gradlint.lower.operands import as_node, escape, hint
from gradlint.lower.syntax import assignments, expressions
from gradlint.lower.trail import Changes
from gradlint.lower.values import Argument, Class, Items, Value
from gradlint.ops import Op
from gradlint.outline.syntax import bindings, imported_name, statements

_MOST_KEPT_AT_BREAK = 16
"""How many of the assignments before a `break` or `continue` count as used."""

Block = Sequence[ast.stmt]
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom


def execute(ctx: Context, block: Block) -> Context | None:
    only = ctx.frame.only
    for statement in block if only is None else filter(only.statements.__contains__, block):
        if executor := _EXECUTORS.get(type(statement)):
            if (after := executor(ctx, statement)) is None:
                return None
            ctx = after
    return ctx


def _fork(ctx: Context, sides: Sequence[tuple[Context, Block]], syntax: Syntax) -> Context | None:
    """Run blocks from the same variables, and join the variables of those that reach their end."""
    newest_serial = next(ctx.shared.heap.serials)
    finished: list[tuple[Changes, Context]] = []
    for side, block in sides:
        ctx.trail.begin_side()
        end = execute(side, block)
        changes = ctx.trail.undo(newest_serial)
        if end is not None:
            finished.append((changes, end))
    # After `if bad: raise`, the rest runs under the other side's condition.
    after = finished[0][1] if len(finished) == 1 else ctx
    for scope, name in dict.fromkeys(key for changes, _ in finished for key in changes):
        previous = scope.variables.get(name)
        alternatives = [
            (value, end.branch)
            for changes, end in finished
            if (value := changes.get((scope, name), previous)) is not None
        ]
        ctx.trail.assign(scope, name, merge(after, alternatives, syntax))
    return after if finished else None


def _assign(ctx: Context, statement: ast.Assign) -> Context:
    value = expressions.operand(ctx, statement.value)
    for target in statement.targets:
        assignments.store(ctx, target, value, statement)
    return ctx


def _annotated(ctx: Context, statement: ast.AnnAssign) -> Context:
    if statement.value is not None:
        right = expressions.operand(ctx, statement.value)
        if isinstance(right.value, Node) and (kind := annotated_kind(statement.annotation)):
            hint(ctx, right.value, kind)
        assignments.store(ctx, statement.target, right, statement)
    return ctx


def _augmented(ctx: Context, statement: ast.AugAssign) -> Context:
    # The target is no operand that a fix could wrap.
    left = Argument(expressions.evaluate(ctx, statement.target))
    right = expressions.operand(ctx, statement.value)
    result = expressions.arithmetic(ctx, statement.op, left, right, statement)
    assignments.store(ctx, statement.target, Argument(result), statement)
    return ctx


def _expression(ctx: Context, statement: ast.Expr) -> Context:
    if not isinstance(statement.value, ast.Constant):
        value = expressions.evaluate(ctx, statement.value)
        if isinstance(value, Node) and value.op is Op.ASSERTION:
            return ctx.given(value.inputs[0], True)
        if isinstance(value, Node) and value.options.custom:
            ctx.emit(Op.DROP, (value,), statement.value)
        elif isinstance(value, Node) and value.op is Op.CAST and value.options.dtype:
            # Only a model is converted by a statement, as in `model.half()`.
            assignments.rebind(ctx, value.operand_syntax(0), value)
        if isinstance(value, Node) and (ctx.frame.function is None or value.op is Op.CALL):
            ctx.graph.discarded.add(value)
            escape(ctx, value, statement)
    return ctx


def _return(ctx: Context, statement: ast.Return) -> None:
    written = statement.value
    value = expressions.evaluate(ctx, written) if written else ctx.constant(None, statement)
    ctx.returns.append((value, ctx.branch))


def _leave_iteration(ctx: Context, statement: ast.Break | ast.Continue) -> None:
    # What this side assigned is dropped at the join, though code after the loop may use it.
    for scope, name, _ in ctx.trail.latest(_MOST_KEPT_AT_BREAK):
        if scope is ctx.scope and isinstance(value := scope.variables.get(name), Node):
            ctx.graph.escaping.add(value)


def _assert(ctx: Context, statement: ast.Assert) -> Context:
    return ctx.given(expressions.evaluate_node(ctx, statement.test), True)


def _if(ctx: Context, statement: ast.If) -> Context | None:
    test = expressions.evaluate_node(ctx, statement.test)
    decision = decide(test)
    if decision is not None:
        return execute(ctx, statement.body if decision else statement.orelse)
    sides = (ctx.given(test, True), statement.body), (ctx.given(test, False), statement.orelse)
    return _fork(ctx, sides, statement)


def _try(ctx: Context, statement: ast.Try | ast.TryStar) -> Context | None:
    blocks = [statement.body + statement.orelse, *(each.body for each in statement.handlers)]
    joined = _fork(ctx, [(ctx, block) for block in blocks], statement)
    end = execute(joined or ctx, statement.finalbody)
    return end if joined else None


def _match(ctx: Context, statement: ast.Match) -> Context | None:
    escape(ctx, expressions.evaluate(ctx, statement.subject), statement)
    for case in statement.cases:
        for pattern in ast.walk(case.pattern):
            if name := getattr(pattern, "name", None):
                assignments.bind(ctx, name, ctx.unknown(name, statement))
    return _fork(ctx, [*((ctx, case.body) for case in statement.cases), (ctx, [])], statement)


def _with(ctx: Context, statement: ast.With | ast.AsyncWith) -> Context | None:
    inner = ctx
    for item in statement.items:
        manager = expressions.evaluate(inner, item.context_expr)
        inner = inner.entering(manager)
        for check in _assertions(manager):
            inner = inner.given(check.inputs[0], True)
        if item.optional_vars is not None:
            is_tape = isinstance(manager, Node) and manager.op is Op.TAPE
            value = manager if is_tape else inner.unknown(None, statement)
            assignments.store(inner, item.optional_vars, Argument(value), statement)
    end = execute(inner, statement.body)
    # An `assert` in the block still holds after it.
    return ctx._replace(branch=end.branch) if end else None


def _assertions(manager: Value) -> list[Node]:
    """Return the checks of `tf.control_dependencies([...])`."""
    listed = manager.inputs[:1] if isinstance(manager, Node) and manager.op is Op.CALL else ()
    return [each for checks in listed for each in checks.inputs if each.op is Op.ASSERTION]


def _loop(ctx: Context, loop: ast.For | ast.AsyncFor | ast.While) -> Context:
    """Lower the body once, with the variables that it reassigns as unknowns."""
    scope, inner = ctx.scope, ctx
    assert scope is not None
    iterable = None if isinstance(loop, ast.While) else expressions.evaluate(ctx, loop.iter)
    carried: dict[str, Node] = {}
    for name in bindings(loop.body):
        if isinstance(initial := scope.variables.get(name), Node):
            carried[name] = ctx.emit(Op.CARRIED, (initial,), loop)
            ctx.trail.assign(scope, name, carried[name])
    first_node = len(ctx.graph.nodes)
    if isinstance(loop, ast.While):
        inner = ctx.given(expressions.evaluate_node(ctx, loop.test), True)
    elif iterable is not None:
        assignments.store(ctx, loop.target, Argument(element(ctx, iterable, loop.iter)), loop)
    execute(inner, loop.body)
    used = {each for node in ctx.graph.nodes[first_node:] for each in node.inputs}
    for name, start in carried.items():
        end = as_node(ctx, scope.variables[name], loop)
        if terms := _accumulated(start, end):
            total = ctx.emit(Op.SUM, (as_node(ctx, Items(terms), loop),), loop)
            total.options = Options(pooled=True)
            end = ctx.emit(Op.ADD, (start.inputs[0], total), loop)
        elif start in used:
            escape(ctx, end, loop)
        ctx.trail.assign(scope, name, end)
    return execute(ctx, loop.orelse) or ctx  # a `break` gets past an `else` that raises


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


def _definition(ctx: Context, statement: Definition) -> Context:
    """Bind the names that a function defines or imports. `Names` finds those of a module."""
    if ctx.frame.function is None:
        return ctx
    if isinstance(statement, ast.ClassDef):
        _class(ctx, statement)
    elif isinstance(statement, (ast.Import, ast.ImportFrom)):
        for alias in statement.names:
            value = ctx.shared.names.imported(ctx, ctx.frame.module, statement, alias)
            assignments.bind(ctx, imported_name(alias), value)
    else:
        assignments.bind(ctx, statement.name, expressions.define(ctx, statement))
    return ctx


def _class(ctx: Context, statement: ast.ClassDef) -> None:
    module, heap = ctx.frame.module, ctx.shared.heap
    class_ = Class(module.class_(statement, ctx.frame.function), module, ctx.scope)
    heap.release_later(class_)
    assignments.bind(ctx, statement.name, class_)
    if ctx.frame.caller is None and module is ctx.shared.checked:
        for member in statements(statement.body):
            if isinstance(member, ast.FunctionDef):
                outline = module.function(member, class_.outline)
                ctx.defer(classes.method_alone(heap, class_, outline))


_EXECUTORS: dict[type[ast.stmt], Callable[[Context, Any], Context | None]] = {
    ast.Assign: _assign,
    ast.AnnAssign: _annotated,
    ast.AugAssign: _augmented,
    ast.Expr: _expression,
    ast.Return: _return,
    ast.Raise: lambda ctx, statement: None,
    ast.Assert: _assert,
    ast.If: _if,
    ast.Match: _match,
    **dict.fromkeys([ast.Try, ast.TryStar], _try),
    **dict.fromkeys([ast.With, ast.AsyncWith], _with),
    **dict.fromkeys([ast.For, ast.AsyncFor, ast.While], _loop),
    **dict.fromkeys([ast.Break, ast.Continue], _leave_iteration),
    **dict.fromkeys(get_args(Definition), _definition),
}
