"""The bases and members of classes."""

import ast
from collections.abc import Sequence

from gradlint.frameworks import contracts
from gradlint.ir.nodes import Node
from gradlint.lower.annotations import annotate
from gradlint.lower.context import Context
from gradlint.lower.heap import Heap
from gradlint.lower.syntax import assignments
from gradlint.lower.values import Class, External, Function, Instance, Super, Value
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.slices import Slice
from gradlint.outline.syntax import dotted_name


def lineage(ctx: Context, class_: Class) -> list[Class]:
    """Return a class and its bases in the project, each before its own bases."""
    if class_.lineage is None:
        class_.lineage = [class_]
        inherited: list[Class] = []
        for expression in class_.outline.syntax.bases:
            plain = expression.value if isinstance(expression, ast.Subscript) else expression
            base = ctx.scratch(class_.module, class_.closure).evaluate(plain)
            path = base.path if isinstance(base, External) else dotted_name(expression)
            class_.base_names.append(path)
            base = ctx.shared.names.follow(ctx, base) if isinstance(base, External) else base
            if isinstance(base, Class):
                above = [each for each in lineage(ctx, base) if each is not class_]
                inherited = [each for each in inherited if each not in above] + above
        class_.lineage += inherited
    return class_.lineage


def base_names(ctx: Context, class_: Class) -> list[str]:
    """Return the names of all that a class inherits from."""
    return [name for each in lineage(ctx, class_) for name in each.base_names]


def method(classes: Sequence[Class], name: str) -> Function | None:
    """Return the nearest member that has a name, if it is a function."""
    class_, binders = _nearest(classes, name)
    if class_ is None or not isinstance(binders[-1], (ast.FunctionDef, ast.AsyncFunctionDef)):
        return None
    outline = class_.module.function(binders[-1], class_.outline)
    if "setter" in outline.decorator_names and isinstance(binders[0], ast.FunctionDef):
        outline = class_.module.function(binders[0], class_.outline)
    return Function(outline, class_.module, class_.closure)


def class_member(ctx: Context, classes: Sequence[Class], name: str) -> Value | None:
    class_, binders = _nearest(classes, name)
    if class_ is None or isinstance(binder := binders[-1], (ast.FunctionDef, ast.AsyncFunctionDef)):
        return method(classes, name)
    assert isinstance(binder, ast.stmt)
    scratch = ctx.scratch(class_.module, class_.closure)
    value = assignments.assigned_value(scratch, binder, name)
    if value is not None and not isinstance(value, Node):
        return value
    # A subclass or a dataclass's caller may give it another value.
    return annotate(scratch.unknown(name, binder), getattr(binder, "annotation", None), value)


def _nearest(classes: Sequence[Class], name: str) -> tuple[Class | None, Sequence[ast.AST]]:
    for class_ in classes:
        if binders := class_.outline.members.get(name):
            return class_, binders
    return None, ()


def bound(function: Function, owner: Class | Instance) -> Function:
    """Return a method as Python gives it for `owner.method`."""
    receiver: Value | None = owner if isinstance(owner, Instance) else None
    if "classmethod" in function.outline.decorator_names:
        receiver = owner.of if isinstance(owner, Instance) else owner
    elif "staticmethod" in function.outline.decorator_names:
        receiver = None
    return Function(function.outline, function.module, function.closure, receiver)


def method_alone(heap: Heap, class_: Class, outline: FunctionOutline) -> Function:
    """Return a method, bound to an instance that was built with unknown arguments."""
    function = Function(outline, class_.module, class_.closure)
    if outline.name == "__init__":
        return bound(function, heap.new_instance(class_))
    class_.any_instance = class_.any_instance or heap.new_instance(class_)
    return bound(function, class_.any_instance)


def current_super(ctx: Context) -> Super | None:
    for method in ctx.frame.function.lineage() if ctx.frame.function else ():
        syntax = method.syntax
        if method.parent is method.owner and syntax.args.args:
            if method.owner is None or isinstance(syntax, ast.Lambda):
                return None
            receiver = ctx.shared.names.lookup(ctx, syntax.args.args[0].arg, syntax)
            return Super(receiver, method.owner) if isinstance(receiver, Instance) else None
    return None


def slice_of(ctx: Context, function: Function) -> Slice | None:
    """Return the statements to run, if a constructor is called for some attributes only."""
    instance, outline = function.receiver, function.outline
    is_constructor = outline.name in contracts.CONSTRUCTORS
    if not (is_constructor and isinstance(instance, Instance) and instance.wanted):
        return None
    outlines = (each.outline for each in lineage(ctx, instance.of))
    bases = (each for each in outlines if each is not outline.owner)
    inherited = any(not instance.wanted.isdisjoint(base.assignments) for base in bases)
    return outline.slicer.statements_for(instance.wanted, inherited=inherited)
