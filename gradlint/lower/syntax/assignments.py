"""Lowers the targets of assignments: variables, attributes, elements and tuples of them."""

import ast

from gradlint.frameworks import contracts
from gradlint.ir.nodes import Kind, Node, Syntax
from gradlint.ir.options import Options
from gradlint.lower.context import Context
from gradlint.lower.objects.lists import note_listed
from gradlint.lower.operands import as_node, escape, evaluate_index, hint, operate
from gradlint.lower.values import Argument, Entries, Function, Instance, Items, Value, parts_of
from gradlint.ops import TRUTHS, UNKNOWNS, Op

_HAVE_AN_IDENTITY = UNKNOWNS | {Op.WEIGHT}
"""Nothing is known of their values, and it matters which they are."""


def bind(ctx: Context, name: str, value: Value) -> None:
    if ctx.scope is not None:  # the value of a global is lowered without one
        ctx.trail.assign(ctx.scope, name, value)


def store(ctx: Context, target: ast.expr, value: Argument, statement: Syntax) -> None:
    if isinstance(target, ast.Name):
        bind(ctx, target.id, value.value)
    elif isinstance(target, (ast.Tuple, ast.List)):
        _unpack(ctx, target.elts, value.value, statement)
    elif isinstance(target, ast.Attribute):
        owner = ctx.evaluate(target.value)
        if isinstance(owner, Instance):
            ctx.trail.assign(owner.attributes, target.attr, value.value)
            note_listed(ctx, target, parts_of(value.value), statement)
            if isinstance(value.value, Node):
                ctx.graph.stored[value.value] = target.attr
        elif target.attr == "requires_grad" and isinstance(owner, Node):
            leaf = ctx.emit(Op.WEIGHT, (owner,), statement)
            leaf.options = Options(of_data=True)
            rebind(ctx, target.value, leaf)
        elif target.attr == "data" and isinstance(value.value, Node):
            forget(ctx, target, value.value)
        is_submodule = isinstance(owner, Instance) and isinstance(value.value, Instance)
        if target.attr != "data" and not is_submodule and not isinstance(value.value, Function):
            escape(ctx, value.value, statement)
    elif isinstance(target, ast.Subscript):
        _store_element(ctx, target, value, statement)


def _unpack(ctx: Context, targets: list[ast.expr], value: Value, statement: Syntax) -> None:
    starred = any(isinstance(each, ast.Starred) for each in targets)
    if isinstance(value, Items) and value.exact and len(value.values) == len(targets):
        parts = value.values
    elif isinstance(value, Items) or starred:
        escape(ctx, value, statement)
        source = as_node(ctx, value, statement)
        parts = tuple(ctx.emit(Op.CALL, (source,), statement) for _ in targets)
    else:
        source = as_node(ctx, value, statement)
        parts = tuple(
            ctx.emit(Op.INDEX, (source, ctx.constant(position, target)), target)
            for position, target in enumerate(targets)
        )
    for target, part in zip(targets, parts, strict=True):
        name = target.value if isinstance(target, ast.Starred) else target
        store(ctx, name, Argument(part), statement)


def _store_element(ctx: Context, target: ast.Subscript, value: Argument, statement: Syntax) -> None:
    owner = ctx.evaluate(target.value)
    index = evaluate_index(ctx, target.slice)
    if isinstance(owner, Node) and not isinstance(index.value, str):
        whole_index = None if isinstance(target.slice, (ast.Tuple, ast.Slice)) else target.slice
        operands = [Argument(index, whole_index), value, Argument(owner, target.value)]
        updated = operate(ctx, Op.FILL, operands, statement)
        updated.in_place = True
        if index.op in TRUTHS:
            hint(ctx, updated, Kind.ARRAY_LIKE)
        rebind(ctx, target.value, updated)
        if _has_other_names(ctx, owner):
            escape(ctx, updated, statement)
        return
    escape(ctx, value.value, statement)
    if isinstance(owner, Entries) and isinstance(index.value, str):
        rebind(ctx, target.value, Entries({**owner.values, index.value: value.value}))
    else:
        escape(ctx, owner, statement)
        rebind(ctx, target.value, ctx.unknown(None, statement))


def _has_other_names(ctx: Context, tensor: Node) -> bool:
    """Whether a tensor, or the one that it is a view of, comes from outside this graph."""
    while (tensor.op is Op.FILL and tensor.in_place) or tensor.op in (Op.RESHAPE, Op.INDEX):
        tensor = tensor.inputs[-1 if tensor.op is Op.FILL else 0]
    return tensor.op in (Op.INPUT, Op.ATTRIBUTE, Op.CARRIED) or tensor.frame not in ctx.graph.frames


def rebind(ctx: Context, place: Syntax | None, value: Value) -> None:
    """Make a variable or attribute hold `value`, after it was changed in place."""
    while isinstance(place, ast.Call) and isinstance(place.func, ast.Attribute):
        if not place.func.attr.endswith("_"):
            break
        place = place.func.value  # `x.add_(1).sqrt_()` changes `x`
    if isinstance(place, ast.Name):
        bind(ctx, place.id, value)
    elif isinstance(value, Node):
        forget(ctx, place, value)
    if isinstance(place, ast.Attribute) and isinstance(place.value, ast.Name):
        owner = ctx.shared.names.lookup(ctx, place.value.id, place)
        if isinstance(owner, Instance):
            ctx.trail.assign(owner.attributes, place.attr, value)
        escape(ctx, value, place)
    elif isinstance(place, ast.Subscript):
        escape(ctx, value, place)


def forget(ctx: Context, place: Syntax | None, written: Node) -> None:
    """Drop what is known of a computed tensor after a write that is not followed.

    The write may go through a view, as in `d.diagonal().fill_(1)` and `s.data.clamp_(min=1e-8)`.
    """
    while viewed := _viewed(place):
        place = viewed
    if isinstance(place, ast.Name) and ctx.scope is not None:
        before = ctx.scope.variables.get(place.id)
        if isinstance(before, Node) and before.op not in _HAVE_AN_IDENTITY:
            bind(ctx, place.id, ctx.emit(Op.CALL, (before, written), place))


def _viewed(place: Syntax | None) -> ast.expr | None:
    match place:
        case ast.Subscript(value=whole):
            return whole
        case ast.Attribute(value=whole, attr=name) if name in contracts.SHARE_STORAGE:
            return whole
        case ast.Call(func=ast.Attribute(value=whole, attr=name)):
            return whole if name in contracts.SHARE_STORAGE or name.endswith("_") else None
    return None


def assigned_value(ctx: Context, statement: ast.AST, name: str) -> Value | None:
    """Return what a plain assignment gives to `name`."""
    if not isinstance(statement, (ast.Assign, ast.AnnAssign)) or statement.value is None:
        return None
    value = ctx.evaluate(statement.value)
    for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
        if isinstance(target, ast.Name) and target.id == name:
            return value
        if isinstance(target, ast.Tuple) and isinstance(value, Items) and value.exact:
            names = [getattr(each, "id", None) for each in target.elts]
            if name in names and len(names) == len(value.values):
                return value.values[names.index(name)]
    return None
