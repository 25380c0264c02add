"""Attributes: of tensors, modules, classes, and instances, whose constructors run on demand."""

import ast
from collections.abc import Sequence

from gradlint.frameworks import ARRAY_ATTRIBUTES, contracts
from gradlint.frameworks.python import FINFO
from gradlint.ir.nodes import Kind, Node, Syntax
from gradlint.lower.calls import formulas, inlining
from gradlint.lower.context import Context
from gradlint.lower.objects import classes
from gradlint.lower.operands import escape, hint
from gradlint.lower.values import (
    Argument,
    Call,
    Class,
    Entries,
    External,
    Function,
    Instance,
    Items,
    Package,
    Super,
    Value,
)
from gradlint.ops import Op

_DEEPEST_CONSTRUCTION = 4
_CONSTRUCTORS = frozenset(contracts.CONSTRUCTORS)
_DESCRIPTIONS = frozenset({"dtype", "device", "requires_grad", "is_cuda"})
_PROPERTIES = frozenset(contracts.PROPERTIES)


def attribute(ctx: Context, owner: Value, name: str, syntax: Syntax) -> Value:
    """Return `owner.name`."""
    found: Value | None = None
    if isinstance(owner, Node):
        return _node_attribute(ctx, owner, name, syntax)
    if isinstance(owner, (External, Package)):
        return ctx.shared.names.member(ctx, owner, name)
    if isinstance(owner, Instance):
        return _instance_attribute(ctx, owner, name, syntax)
    if isinstance(owner, Super):
        lineage = classes.lineage(ctx, owner.instance.of)
        outlines = [each.outline for each in lineage]
        start = outlines.index(owner.after) + 1 if owner.after in outlines else len(lineage)
        member = classes.class_member(ctx, lineage[start:], name)
        found = member and _bound(ctx, member, owner.instance, syntax)
    elif isinstance(owner, Class):
        member = classes.class_member(ctx, classes.lineage(ctx, owner), name)
        found = member and _bound(ctx, member, owner, syntax)
    elif isinstance(owner, Items) and name in owner.names:
        found = owner.values[owner.names.index(name)]
    elif isinstance(owner, Entries):
        found = owner.values.get(name)
    if found is None:
        escape(ctx, owner, syntax)
    return found or ctx.unknown(name, syntax)


def _node_attribute(ctx: Context, owner: Node, name: str, syntax: Syntax) -> Value:
    if owner.op is Op.FINFO and name in FINFO:
        node = ctx.emit(Op.FINFO, (), syntax)
        node.value, node.label = FINFO[name], name
        return node
    if name in ARRAY_ATTRIBUTES:
        if name == "shape":
            hint(ctx, owner, Kind.ARRAY_LIKE)
        call = Call(syntax, (Argument(owner),))
        return formulas.apply_row(ctx, ARRAY_ATTRIBUTES[name], call, name) or owner
    node = ctx.emit(Op.SIZE if name in _DESCRIPTIONS else Op.ATTRIBUTE, (owner,), syntax)
    node.label = name
    if name == contracts.GRADIENT_ATTRIBUTE:
        return ctx.emit(Op.DETACH, (node,), syntax)
    return node


def _bound(ctx: Context, member: Value, owner: Class | Instance, syntax: Syntax) -> Value:
    if not isinstance(member, Function) or member.receiver is not None:
        return member
    method = classes.bound(member, owner)
    if method.receiver is not None and not _PROPERTIES.isdisjoint(method.outline.decorator_names):
        return ctx.invoke(method, Call(syntax))
    return method


def _instance_attribute(ctx: Context, instance: Instance, name: str, syntax: Syntax) -> Value:
    known = instance.attributes.variables
    if name not in known:
        lineage = classes.lineage(ctx, instance.of)
        member = classes.class_member(ctx, lineage, name)
        if isinstance(member, Function):
            return _bound(ctx, member, instance, syntax)
        setters = _setters(lineage, name)
        # What any other method assigns to may have changed since it was built.
        is_fixed = setters <= _CONSTRUCTORS
        is_set = is_fixed and (setters or member) and name not in instance.wanted
        built = _constructed(ctx, instance, name) if is_set else None
        known[name] = built or (member if is_fixed else None) or ctx.unknown(name, syntax)
    return known[name]


def _constructed(ctx: Context, instance: Instance, asked: str) -> Value | None:
    """Run as much of the constructors as it takes to set an attribute."""
    if asked in instance.built or ctx.scratch_depth > _DEEPEST_CONSTRUCTION:
        return instance.built.get(asked)
    lineage = classes.lineage(ctx, instance.of)
    # One run serves all that the current method will ask for.
    function = ctx.frame.function
    mentioned = function.own_attributes if function and not instance.wanted else frozenset()
    needed = {asked: _setters(lineage, asked)} | {
        name: setters
        for name in (mentioned - instance.built.keys() if asked in mentioned else ())
        if (setters := _setters(lineage, name)) and setters <= _CONSTRUCTORS
    }
    # They run on a copy, so as not to overwrite what the method has assigned since.
    copy = ctx.shared.heap.new_instance(instance.of, instance.construction)
    copy.wanted, copy.built = frozenset(needed), instance.built
    scratch = ctx.scratch(instance.of.module)
    if instance.construction and not classes.method(lineage, "__init__"):
        _set_fields(copy, lineage, instance.construction)
    for name in contracts.CONSTRUCTORS:
        is_setter = any(name in setters for setters in needed.values())
        if is_setter and (constructor := classes.method(lineage, name)):
            constructor.receiver = copy
            if instance.construction and name == "__init__":
                scratch.invoke(constructor, instance.construction)
            else:
                inlining.run_alone(scratch, constructor)
    instance.built.update({name: copy.attributes.variables.get(name) for name in needed})
    return instance.built[asked]


def _set_fields(instance: Instance, lineage: Sequence[Class], call: Call) -> None:
    """Do what the generated constructor of a dataclass does."""
    fields = dict.fromkeys(
        name
        for class_ in reversed(lineage)
        for name, binders in class_.outline.members.items()
        if isinstance(binders[0], ast.AnnAssign)
    )
    passed = {**dict(zip(fields, call.positional, strict=False)), **call.keywords}
    for name, argument in passed.items():
        if name in fields:
            instance.attributes.variables[name] = argument.value


def _setters(lineage: Sequence[Class], name: str) -> set[str]:
    """Return the names of the methods that assign to an attribute."""
    return {method for each in lineage for method, _ in each.outline.assignments.get(name, ())}
