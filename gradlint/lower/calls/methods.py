"""Lowers calls of methods: of tensors, of values that may be tensors, and of lists."""

from gradlint.frameworks import ARRAY_METHODS, OBJECT_METHODS, TORCH_METHODS, contracts
from gradlint.frameworks.formulas import parse_signature
from gradlint.frameworks.jax import JAX
from gradlint.frameworks.table import Row
from gradlint.frameworks.torch import TORCH
from gradlint.ir.decisions import default_of
from gradlint.ir.nodes import Kind, Node, Syntax
from gradlint.ir.options import Options
from gradlint.lower.calls import formulas, roots
from gradlint.lower.calls.unknown import unknown_call
from gradlint.lower.context import Context
from gradlint.lower.merging import element, samples
from gradlint.lower.objects import attributes, classes
from gradlint.lower.objects.lists import note_listed
from gradlint.lower.operands import as_node, escape, hint, operate
from gradlint.lower.syntax import assignments
from gradlint.lower.values import Argument, Call, Class, Instance, Items, Value
from gradlint.ops import UNKNOWNS, Op

_TORCH_KEYWORDS = frozenset({"dim", "keepdim", "unbiased"})
# Lists, sets, strings and layers have these too.
_AMBIGUOUS_METHODS = frozenset({"add", "sub", "split", "sort", "to", "type", "cuda", "cpu", "t"})


def call_method(ctx: Context, receiver: Argument, name: str, call: Call) -> Value:
    owner = receiver.value
    if isinstance(owner, Node):
        result = _call_node_method(ctx, owner, receiver, name, call)
        return result or unknown_call(ctx, owner, call, name)
    if isinstance(owner, Items) and name in ("append", "extend") and len(call.positional) == 1:
        return _grow(ctx, owner, receiver.syntax, name, call)
    if isinstance(owner, Instance) and name in contracts.ATTRIBUTE_SETTERS:
        return _set_attribute(ctx, owner, name, call)
    if isinstance(owner, Class) and name == contracts.CUSTOM_GRADIENT_CALL and _is_pure(ctx, owner):
        result = unknown_call(ctx, attributes.attribute(ctx, owner, name, call.syntax), call)
        result.options = Options(custom=True)
        return result
    if isinstance(owner, Instance) and name in contracts.MODEL_CONVERSIONS:
        model = as_node(ctx, owner, call.syntax)
        return call_method(ctx, Argument(model, receiver.syntax), name, call)
    return ctx.invoke(attributes.attribute(ctx, owner, name, call.syntax), call)


def _is_pure(ctx: Context, class_: Class) -> bool:
    """Whether a class is a custom function that changes no operand in place."""
    is_custom = any(map(contracts.CUSTOM_GRADIENT_BASES.search, classes.base_names(ctx, class_)))
    forward = classes.method(classes.lineage(ctx, class_), "forward") if is_custom else None
    return (
        forward is not None and contracts.IN_PLACE_MARK not in forward.outline.contents.attributes
    )


def _call_node_method(
    ctx: Context, owner: Node, receiver: Argument, name: str, call: Call
) -> Value | None:
    whole = Call(call.syntax, (receiver, *call.positional), call.keywords, call.is_open)
    if row := OBJECT_METHODS.get(owner.op, {}).get(name):
        return formulas.apply_row(ctx, row, whole, name)
    if name == "set" and owner.op is Op.INDEX and owner.inputs[0].label == "at":
        return _at_set(ctx, owner, call)
    if name == "backward" and owner.op in UNKNOWNS and call.positional:
        roots.by_method(ctx, name, call)
    in_place = name.endswith("_") and not name.endswith("__")
    row = _method_row(ctx, owner, name, call)
    if row is None and in_place:
        row = _method_row(ctx, owner, name[:-1], call)
    result = formulas.apply_row(ctx, row, whole, name) if row else None
    if row and isinstance(result, Node):
        if row.framework is None:
            hint(ctx, owner, Kind.ARRAY_LIKE)
        if in_place:
            result.in_place = True
            ctx.graph.pure_calls.discard(call.syntax)
            assignments.rebind(ctx, receiver.syntax, result)
    elif in_place and not result:
        result = unknown_call(ctx, owner, call, name)
        assignments.forget(ctx, receiver.syntax, result)
    return result


def _method_row(ctx: Context, owner: Node, name: str, call: Call) -> Row | None:
    module = ctx.frame.module
    in_torch = TORCH in module.frameworks or not (module.frameworks or module.uses_foreign_arrays)
    row = TORCH_METHODS.get(name) if in_torch else None
    if name in ARRAY_METHODS and (row is None or _TORCH_KEYWORDS.isdisjoint(call.keywords)):
        if row is not None and module.framework is TORCH:
            return row._replace(framework=None)  # PyTorch's signature, but it may be NumPy
        return ARRAY_METHODS[name]
    if row is None:
        return None
    signature = parse_signature(row.signature)
    if signature.rest is None and len(call.positional) >= len(signature.positional):
        return None
    if owner.op in UNKNOWNS and owner.kind is not Kind.TENSOR and owner not in ctx.graph.hints:
        if name in _AMBIGUOUS_METHODS:
            return row._replace(framework=None) if name in ("to", "cuda", "cpu") else None
        if name == "norm" and call.positional and not _is_literal(call.positional[0].value):
            return None  # a layer called `norm`
    return row


def _at_set(ctx: Context, selection: Node, call: Call) -> Node | None:
    """Lower JAX's `x.at[index].set(value)`."""
    at, index = selection.inputs
    if not call.positional or not at.inputs:
        return None
    operands = [Argument(index, selection.operand_syntax(1)), call.positional[0]]
    node = operate(ctx, Op.FILL, [*operands, Argument(at.inputs[0])], call.syntax)
    node.framework = JAX
    return node


def _grow(ctx: Context, items: Items, receiver: Syntax | None, method: str, call: Call) -> Node:
    added = call.positional[0].value
    # The list may have other names, which do not see it grow.
    escape(ctx, added, call.syntax)
    new = element(ctx, added, call.syntax) if method == "extend" else added
    note_listed(ctx, receiver, [new], call.syntax)
    assignments.rebind(ctx, receiver, samples(ctx, [*items.values, new], call.syntax))
    return ctx.constant(None, call.syntax)


def _set_attribute(ctx: Context, instance: Instance, method: str, call: Call) -> Node:
    match [argument.value for argument in call.positional]:
        case [Node(value=str(name)), value, *_]:
            if method == "register_buffer":
                value = operate(ctx, Op.DETACH, [Argument(value)], call.syntax)
            ctx.trail.assign(instance.attributes, name, value)
    return ctx.constant(None, call.syntax)


def _is_literal(value: Value) -> bool:
    return isinstance(value, Node) and default_of(value).op in (Op.CONSTANT, Op.TO_NUMBER)
