"""Lowers a call that is not followed."""

import ast

from gradlint.frameworks import contracts
from gradlint.frameworks.python import DTYPES
from gradlint.ir.nodes import Node
from gradlint.lower.annotations import annotated_kind
from gradlint.lower.calls import roots
from gradlint.lower.context import Context
from gradlint.lower.operands import as_node
from gradlint.lower.values import Call, Function, Value
from gradlint.ops import ARITHMETIC, Op
from gradlint.outline.syntax import dotted_name

_DESCRIPTIVE_KEYWORDS = frozenset({"dtype", "device", "name", "axis", "dim", "shape"})
_LITERAL_ARITHMETIC = ARITHMETIC | {Op.CONSTANT}


def unknown_call(ctx: Context, callee: Value | None, call: Call, name: str | None = None) -> Node:
    """Return the result of a call that is not followed."""
    syntax = call.syntax
    name = name or dotted_name(syntax)
    inputs = [as_node(ctx, each.value, syntax) for each in call.positional]
    for key, each in call.keywords.items():
        if key not in _DESCRIPTIVE_KEYWORDS:
            inputs.append(as_node(ctx, each.value, syntax))
    last = name.rpartition(".")[2]
    if last.endswith("dtype") and len(inputs) == 1 and inputs[0].op in _LITERAL_ARITHMETIC:
        cast = ctx.emit(Op.CAST, tuple(inputs), syntax)  # `dtype(1.0)`
        cast.operands = (call.positional[0].syntax if call.positional else None,)
        return cast
    if isinstance(callee, Node):
        roots.by_method(ctx, last, call)
    if isinstance(callee, Function):
        ctx.shared.leaked.add(callee.outline)
        inputs.append(ctx.unknown(None, syntax))
    elif callee is not None:
        inputs.append(as_node(ctx, callee, syntax))
    if last in contracts.WEIGHT_FACTORIES:
        return ctx.emit(Op.WEIGHT, (ctx.emit(Op.RANDOM, (), syntax),), syntax)
    node = ctx.emit(Op.CALL, tuple(inputs), syntax)
    node.label = last
    plain = call.keywords.get("dtype") if last in contracts.LOADERS else None
    if stated := call.keywords.get(contracts.LOADED_DTYPE, plain):
        node.dtype = DTYPES.get(str(as_node(ctx, stated.value, syntax).value))
    if isinstance(callee, Function) and not isinstance(callee.outline.syntax, ast.Lambda):
        node.kind = annotated_kind(callee.outline.syntax.returns)
    return node
