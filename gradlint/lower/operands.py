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
    Container,
    Differentiated,
    External,
    Function,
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
        # `scan(grad(f), ...)` calls it with something, and its result is made of what that gives.
        result = ctx.invoke(value, Call(syntax, is_open=True))
        if not isinstance(result, Node | Container):
            return ctx.unknown(None, syntax)
        node = as_node(ctx, result, syntax)
        ctx.graph.escaping.add(node)
        return node
    if isinstance(value, Function):
        ctx.shared.leaked.add(value.outline)
    elif isinstance(value, Partial):
        as_node(ctx, value.callee, syntax)
        for argument in value.call.arguments():
            escape(ctx, argument.value, syntax)
    return ctx.unknown(None, syntax)


def _is_called_unseen(ctx: Context, value: Value) -> bool:
    """Whether it matters what becomes of a function that is handed to unknown code."""
    while isinstance(value, Partial):
        value = value.callee
    return isinstance(value, Differentiated)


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


def evaluate_index(ctx: Context, expression: ast.expr) -> Node:
    """Return an index without the parts that select everything; `...` if nothing is left."""
    parts = expression.elts if isinstance(expression, ast.Tuple) else [expression]
    nodes = [as_node(ctx, ctx.evaluate(part), part) for part in parts]
    selective = [node for node in nodes if not selects_all(node)]
    if not selective:
        return ctx.constant("...", expression)
    if len(nodes) == 1 or (len(selective) == 1 and selective[0].op is not Op.CONSTANT):
        return selective[0]
    return ctx.emit(Op.JOIN, tuple(nodes), expression)


def selects_all(index: Node) -> bool:
    return index.op is Op.CONSTANT and (index.value is None or index.value == "...")
