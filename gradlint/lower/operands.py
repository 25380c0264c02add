"""Turns any value into a node, so that it can be an operand, and records how it is used."""

import ast
from collections.abc import Mapping, Sequence

from gradlint.frameworks import framework_of
from gradlint.frameworks.python import CONSTANTS, DTYPES
from gradlint.frameworks.table import Framework
from gradlint.ir.nodes import Kind, Node, Syntax
from gradlint.lower.context import Context
from gradlint.lower.values import (
    Argument,
    Call,
    Class,
    Container,
    Differentiated,
    External,
    Function,
    Instance,
    Partial,
    Value,
    parts_of,
)
from gradlint.ops import UNKNOWNS, Op

OPERATORS = {ast.Add: Op.ADD, ast.Sub: Op.SUB, ast.Mult: Op.MUL, ast.Div: Op.DIV, ast.Pow: Op.POW}


def operate(ctx: Context, op: Op, operands: Sequence[Argument], syntax: Syntax) -> Node:
    """Return a node that remembers how its operands were written."""
    inputs, written = [], []
    for operand in operands:
        value = operand.value
        inputs.append(value if isinstance(value, Node) else as_node(ctx, value, syntax))
        written.append(operand.syntax)
    node = ctx.emit(op, tuple(inputs), syntax)
    node.operands = tuple(written)
    return node


def as_node(ctx: Context, value: Value, syntax: Syntax) -> Node:
    if isinstance(value, Node):
        return value
    if isinstance(value, External):
        return _external_node(ctx, value, syntax)
    if isinstance(value, Container):
        inputs = tuple([as_node(ctx, part, syntax) for part in parts_of(value)])
        return ctx.emit(Op.JOIN, inputs, syntax) if inputs else ctx.unknown(None, syntax)
    if _is_called_unseen(ctx, value):
        # `scan(step, ...)` calls `step` with something, and its result is made of what that gives.
        first_frame = len(ctx.graph.frames)
        result = ctx.shared.invoke(ctx, value, Call(syntax, is_open=True))
        for frame in ctx.graph.frames[first_frame : first_frame + 1]:
            frame.is_handed_on = True
        if not isinstance(result, Node | Container):
            return ctx.unknown(None, syntax)
        node = as_node(ctx, result, syntax)
        ctx.graph.escaping.add(node)
        return node
    if isinstance(value, Function):
        ctx.shared.leaked.add(value.outline)
    elif isinstance(value, Instance | Class):
        ctx.shared.leaked.add((value.of if isinstance(value, Instance) else value).outline)
    elif isinstance(value, Partial):
        as_node(ctx, value.callee, syntax)
        for argument in value.call.arguments():
            escape(ctx, argument.value, syntax)
    return ctx.unknown(None, syntax)


def _is_called_unseen(ctx: Context, value: Value) -> bool:
    """Whether it matters what becomes of a function that is handed to unknown code."""
    while isinstance(value, Partial):
        value = value.callee
    is_wanted = isinstance(value, Function) and value.outline in ctx.shared.wanted.functions
    return is_wanted or isinstance(value, Differentiated)


def _external_node(ctx: Context, external: External, syntax: Syntax) -> Node:
    name = external.path.rpartition(".")[2]
    if framework_of(external.path) or external.path.startswith("builtins."):
        if name in CONSTANTS:
            return ctx.constant(CONSTANTS[name], syntax)
        if name in DTYPES:
            return ctx.constant(DTYPES[name], syntax)
        followed = ctx.shared.names.follow(ctx, external)
        if not isinstance(followed, External):
            return as_node(ctx, followed, syntax)
    return ctx.unknown(name, syntax, Op.ATTRIBUTE)


def escape(ctx: Context, value: Value, syntax: Syntax) -> None:
    """Record that a value leaves the analysed code, and so may be differentiated."""
    ctx.graph.escaping.add(as_node(ctx, value, syntax))


def escape_unused(ctx: Context, variables: Mapping[str, Value]) -> None:
    """Take the variables that nothing uses as results: of a script, or of half-typed code."""
    used = {each for node in ctx.graph.nodes for each in node.inputs}
    for name, value in variables.items():
        if isinstance(value, Node) and value not in used and name != "_":
            ctx.graph.unused.update({value} - ctx.graph.escaping)
            ctx.graph.escaping.add(value)
        elif isinstance(value, Differentiated):
            escape(ctx, value, value.syntax)


def hint(ctx: Context, node: Node, kind: Kind, framework: Framework | None = None) -> None:
    """Record what an unknown value must be. Being used as a tensor outweighs the rest."""
    if kind > Kind.UNKNOWN or node.op in UNKNOWNS:
        known = ctx.graph.hints.get(node)
        if known is None or kind is Kind.TENSOR or known[0] is Kind.ARRAY_LIKE:
            ctx.graph.hints[node] = (kind, framework or (known[1] if known else None))
