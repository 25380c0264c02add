"""Lowers calls: a table's row if there is one, else the project's own code, else an unknown."""

from dataclasses import replace

from gradlint.frameworks import find_row, framework_of
from gradlint.frameworks.python import DTYPES
from gradlint.frameworks.table import Row
from gradlint.frameworks.tensorflow import IN_VERSION_1
from gradlint.frameworks.torch import TORCH
from gradlint.ir.nodes import Node
from gradlint.lower.calls import formulas, inlining, roots
from gradlint.lower.calls.unknown import unknown_call
from gradlint.lower.context import Context
from gradlint.lower.objects import classes
from gradlint.lower.operands import escape
from gradlint.lower.syntax import assignments
from gradlint.lower.values import (
    Call,
    Class,
    Differentiated,
    External,
    Function,
    Instance,
    Layer,
    Partial,
    Value,
)
from gradlint.ops import Op

_PARTIALS = frozenset({"functools.partial", "jax.tree_util.Partial"})


def invoke(ctx: Context, callee: Value, call: Call) -> Value:
    result: Value | None = None
    if isinstance(callee, External):
        return _call_external(ctx, callee, call)
    if isinstance(callee, Function):
        result = inlining.inline(ctx, callee, call)
    elif isinstance(callee, Class):
        for argument in call.arguments():
            escape(ctx, argument.value, call.syntax)
        result = ctx.shared.heap.new_instance(callee, call)
    elif isinstance(callee, Instance):
        result = _call_instance(ctx, callee, call)
    elif isinstance(callee, Layer):
        result = formulas.apply_layer(ctx, callee, call)
    elif isinstance(callee, Differentiated):
        result = roots.call_transformed(ctx, callee, call)
    elif isinstance(callee, Partial):
        first_node = len(ctx.graph.nodes)
        result = invoke(ctx, callee.callee, callee.completed(call))
        # The call in `vmap(norm)(x)` is not the norm's own, and a fix must leave the `vmap`.
        for node in ctx.graph.nodes[first_node:] if callee.is_mapped else ():
            node.is_part |= node.syntax is call.syntax
        if callee.is_mapped and isinstance(result, Node):
            result = ctx.emit(Op.RESHAPE, (result,), call.syntax)
            result.is_part = True
    elif isinstance(callee, Node) and callee.op in (Op.GRAD_MODE, Op.AUTOCAST) and call.positional:
        result = call.positional[0].value
    return result or unknown_call(ctx, callee, call)


def _call_external(ctx: Context, callee: External, call: Call) -> Value:
    path = callee.path
    if row := find_row(path):
        if path in IN_VERSION_1 and ctx.frame.module.uses_tensorflow_1:
            row = find_row(IN_VERSION_1[path]) or row
        if (result := formulas.apply_row(ctx, row, call, path)) is not None:
            return result
    elif path in _PARTIALS and call.positional:
        return Partial(call.positional[0].value, replace(call, positional=call.positional[1:]))
    elif path == "builtins.super":
        return classes.current_super(ctx) or ctx.unknown("super", call.syntax)
    framework = framework_of(path)
    name = path.rpartition(".")[2]
    if framework and name in DTYPES and len(call.positional) == 1:
        cast = Row(framework, "x", f"cast(x, dtype={DTYPES[name]!r})")
        return formulas.apply_row(ctx, cast, call, path) or ctx.unknown(name, call.syntax)
    followed = ctx.shared.names.follow(ctx, callee) if framework else callee
    if followed is not callee and (not isinstance(followed, External) or not row):
        return invoke(ctx, followed, call)
    if framework is None or name[:1].isupper():  # a class makes a layer, not a tensor
        return unknown_call(ctx, ctx.unknown(name, call.syntax, Op.ATTRIBUTE), call, path)
    node = unknown_call(ctx, None, call, path)
    node.framework = framework
    # `torch.clamp_(x, min=1e-8)` writes to `x`, and `jnp.float_(x)` does not.
    if framework is TORCH and name.endswith("_") and call.positional:
        assignments.forget(ctx, call.positional[0].syntax, node)
    return node


def _call_instance(ctx: Context, instance: Instance, call: Call) -> Value | None:
    lineage = classes.lineage(ctx, instance.of)
    for name in ("forward", "call", "__call__"):
        if isinstance(method := classes.class_member(ctx, lineage, name), Function):
            return invoke(ctx, replace(method, receiver=instance), call)
    return None
