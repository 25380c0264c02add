"""Lowers the places that differentiate a function's result: transforms, optimizers and trainers."""

from __future__ import annotations

import ast
from dataclasses import replace

from gradlint.frameworks import contracts
from gradlint.ir.nodes import Node, Syntax
from gradlint.ir.options import Options
from gradlint.lower.context import Context
from gradlint.lower.operands import as_node
from gradlint.lower.values import (
    Argument,
    Call,
    Differentiated,
    Entries,
    Function,
    Items,
    Value,
    parts_of,
)
from gradlint.ops import ROOTS, UNKNOWNS, Op
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.syntax import last_name


def call_transformed(ctx: Context, transform: Differentiated, call: Call) -> Value:
    """Lower `grad(f)(x)`. It differentiates even under `no_grad`, and at a constant `x`."""
    inner = ctx._replace(tapes=ctx.tapes or ())
    given = call.positional[:1] or _first_parameter(inner, transform.callee)
    start = inner.emit(Op.WATCH, (), transform.syntax)
    variables = tuple(_as_variable(inner, transform, each) for each in given)
    callee, first_frame = transform.callee, len(ctx.graph.frames)
    call = replace(call, positional=variables + call.positional[1:])
    result = inner.invoke(callee, call)
    for frame in ctx.graph.frames[first_frame : first_frame + 1] if call.is_open else ():
        frame.is_callback = True
    has_aux = transform.has_aux and isinstance(result, Items) and result.exact
    loss, *aux = parts_of(result) if has_aux else (result,)
    gradient = _root(inner, loss, transform.syntax, start)
    gradient.options = Options(forward=transform.is_forward)
    if transform.with_value:
        return Items((result, gradient))
    return Items((gradient, *aux)) if aux else gradient


def _first_parameter(ctx: Context, callee: Value) -> tuple[Argument, ...]:
    is_plain = isinstance(callee, Function) and callee.receiver is None
    parameters = callee.outline.parameters[:1] if isinstance(callee, Function) and is_plain else ()
    return tuple(Argument(ctx.unknown(each.arg, each)) for each, _ in parameters)


def _as_variable(ctx: Context, transform: Differentiated, argument: Argument) -> Argument:
    value = argument.value
    if not isinstance(value, Node):
        return argument
    variable = value
    if value.op not in UNKNOWNS:
        variable = ctx.emit(Op.IDENTITY, (value,), argument.syntax or value.syntax)
        variable.framework = transform.framework
    ctx.emit(Op.WATCH, (ctx.constant(None, transform.syntax), variable), transform.syntax)
    return Argument(variable, argument.syntax)


def _root(ctx: Context, loss: Value, syntax: Syntax, *start: Node) -> Node:
    return ctx.emit(Op.DERIVATIVE, (as_node(ctx, loss, syntax), *start), syntax)


def by_method(ctx: Context, name: str, call: Call) -> None:
    """Differentiate what an unknown call such as `optimizer.minimize(loss)` is given."""
    losses = [call.keywords["loss"]] if "loss" in call.keywords else []
    if name in contracts.DIFFERENTIATING_METHODS:
        losses = losses or list(call.positional[:1])
    elif name == "compile":
        losses = losses or list(call.positional[1:2])
    else:
        return
    for loss in (each for given in losses for each in parts_of(given.value) or [given.value]):
        if not isinstance(loss, Node):
            unknowns = [ctx.unknown(each, call.syntax) for each in ("y_true", "y_pred")]
            arguments = tuple(map(Argument, unknowns)) if name == "compile" else ()
            loss = ctx.invoke(loss, Call(call.syntax, arguments))
        _root(ctx, loss, call.syntax)


def by_contract(ctx: Context, function: FunctionOutline, result: Value, first_node: int) -> None:
    """Differentiate the result of a trainer's hook, or of a function under `@jax.grad`."""
    if function.name in contracts.TRAINING_HOOKS and ctx.frame.base_names:
        if any(each.op in ROOTS for each in ctx.graph.nodes[first_node:]):
            return
    elif not any(map(_differentiates, function.decorators)):
        return
    if isinstance(result, Entries):
        result = result.values.get("loss", result)
    elif isinstance(result, Items) and result.exact and result.values:
        result = result.values[0]
    last = function.syntax.body[-1] if isinstance(function.syntax.body, list) else function.syntax
    _root(ctx, result, last)


def _differentiates(decorator: ast.expr) -> bool:
    is_partial = isinstance(decorator, ast.Call) and last_name(decorator) == "partial"
    parts = decorator.args[:1] if isinstance(decorator, ast.Call) and is_partial else [decorator]
    return any(last_name(each) in contracts.DIFFERENTIATING_DECORATORS for each in parts)
