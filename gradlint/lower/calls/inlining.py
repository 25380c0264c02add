"""Lowers the body of one of the project's functions: for a call, or with unknown arguments."""

import ast

from gradlint.frameworks import contracts
from gradlint.frameworks.arrays import NAMESPACE
from gradlint.ir.nodes import Frame, Kind, Node
from gradlint.lower import declared, precision
from gradlint.lower.annotations import annotate
from gradlint.lower.calls import roots
from gradlint.lower.context import Context
from gradlint.lower.following import is_followed, is_needed
from gradlint.lower.merging import is_array_module, merge
from gradlint.lower.objects import classes
from gradlint.lower.operands import as_node, escape, escape_unused, hint
from gradlint.lower.values import (
    Argument,
    Call,
    Entries,
    External,
    Function,
    Instance,
    Items,
    Layer,
    Scope,
    Value,
)
from gradlint.outline.syntax import last_name

_GRADIENT_SWITCHES = frozenset(
    {"no_grad", "inference_mode", "enable_grad", "set_grad_enabled", "autocast"}
)


def inline(ctx: Context, function: Function, call: Call) -> Value | None:
    """Return the result of a call, or None if it cannot be followed or returns nothing."""
    caller = ctx.frame
    if not is_followed(ctx, function, call):
        return None
    frame = Frame(function.module, function.outline, caller, call.syntax)
    frame.branch, frame.is_needed = ctx.branch, is_needed(ctx, call)
    if not ctx.scratch_depth:  # the calls in a scratch graph are never checked
        frame.passed, frame.is_passed_function = call.passed_to(function)
    return _run(ctx, function, frame, call)


def run_alone(ctx: Context, function: Function) -> None:
    """Lower a function with unknown arguments."""
    frame = Frame(function.module, function.outline)
    if result := _run(ctx, function, frame, None):
        escape(ctx, result, function.outline.syntax)


def _run(caller: Context, function: Function, frame: Frame, call: Call | None) -> Value | None:
    syntax = function.outline.syntax
    caller.graph.frames.append(frame)
    if isinstance(function.receiver, Instance):
        frame.base_names = classes.base_names(caller, function.receiver.of)
    frame.only = classes.slice_of(caller, function)
    # Decorators and defaults see the variables around the definition, and not the parameters.
    outer = caller._replace(frame=frame, returns=[], scope=function.closure)
    outer = precision.entering(outer, function)
    if not _GRADIENT_SWITCHES.isdisjoint(function.outline.decorator_names):
        outer = _decorated(outer, function.outline.decorators)
    outer = declared.entering(outer, syntax.lineno)
    first_node = len(caller.graph.nodes)
    scope = caller.shared.heap.new_scope(function.closure)
    _bind(outer, function, call, scope)
    ctx = outer._replace(scope=scope)
    is_entry = not (frame.depth or ctx.scratch_depth)
    if isinstance(syntax, ast.Lambda):
        ctx.returns.append((ctx.evaluate(syntax.body), None))
    elif ctx.shared.execute(ctx, syntax.body) and is_entry and not ctx.returns:
        escape_unused(ctx, scope.variables)
    if not ctx.returns:
        return None
    result = merge(ctx, ctx.returns, syntax)
    roots.by_contract(ctx, function.outline, result, first_node)
    for value in result.values if isinstance(result, Items) else (result,):
        if isinstance(value, Node):
            ctx.graph.returned.setdefault(value, frame)
    return result


def _decorated(ctx: Context, decorators: list[ast.expr]) -> Context:
    for decorator in decorators:
        if last_name(decorator) in _GRADIENT_SWITCHES:
            mode = ctx.evaluate(decorator)
            if not isinstance(mode, Node):  # `@torch.no_grad`, without parentheses
                mode = ctx.invoke(mode, Call(decorator))
            ctx = ctx.entering(mode)
    return ctx


def _bind(ctx: Context, function: Function, call: Call | None, scope: Scope) -> None:
    """Give each parameter its argument, its default, or an unknown value."""
    syntax = function.outline.syntax
    signature = syntax.args
    count = len(signature.posonlyargs) + len(signature.args)
    positional = [Argument(function.receiver)] if function.receiver is not None else []
    positional += call.positional if call else ()
    passed = iter(positional[:count])
    keywords = dict(call.keywords) if call else {}
    is_open = call is None or call.is_open
    for parameter, default in function.outline.parameters:
        name = parameter.arg
        argument = next(passed, None) or keywords.pop(name, None)
        if argument is None and ctx.frame.only and name not in ctx.frame.only.names:
            continue
        if argument is not None:
            ctx.frame.arguments[name] = argument.syntax
            value = argument.value
        elif default is not None and not is_open:
            value = ctx.evaluate(default)
        else:
            value = _chosen_by_caller(ctx, function, parameter, default)
        if isinstance(value, Node) and value.name is None and argument is None:
            value.name = name
        scope.variables[name] = value
    if rest := signature.vararg:
        items = Items(tuple(each.value for each in positional[count:]))
        scope.variables[rest.arg] = ctx.unknown(rest.arg, syntax) if is_open else items
    if rest := signature.kwarg:
        entries = Entries({name: each.value for name, each in keywords.items()})
        scope.variables[rest.arg] = ctx.unknown(rest.arg, syntax) if is_open else entries


def _chosen_by_caller(
    ctx: Context, function: Function, parameter: ast.arg, default: ast.expr | None
) -> Value:
    value = ctx.evaluate(default) if default else None
    if isinstance(value, Function):
        return value
    if is_array_module(value):
        return External(NAMESPACE)
    if default is None and (layer := _annotated_layer(ctx, parameter.annotation)):
        return layer
    syntax = function.outline.syntax
    node = None if value is None or isinstance(value, Items) else as_node(ctx, value, syntax)
    argument = annotate(ctx.unknown(parameter.arg, parameter), parameter.annotation, node)
    if default is None and function.outline.name in contracts.FORWARD_METHODS:
        hint(ctx, argument, Kind.ARRAY_LIKE)
        precision.convert_input(ctx, function, argument)
    return argument


def _annotated_layer(ctx: Context, annotation: ast.expr | None) -> Value | None:
    """Return the layer that `projection: nn.Linear` is, whatever it was built with."""
    if annotation is None or last_name(annotation) not in contracts.ANNOTATED_LAYERS:
        return None
    class_ = ctx.evaluate(annotation)
    layer = isinstance(class_, External) and ctx.invoke(class_, Call(annotation))
    return layer if isinstance(layer, Layer) else None
