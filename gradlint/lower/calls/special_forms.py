"""The functions of a formula that are more than one node: control flow, products and layers."""

from collections.abc import Callable

from gradlint.ir.nodes import Node, Syntax
from gradlint.ir.options import Options
from gradlint.lower.context import Context
from gradlint.lower.merging import choose, element, merge
from gradlint.lower.operands import as_node, escape, operate
from gradlint.lower.values import Argument, Call, Function, Items, Layer, Partial, Value, parts_of
from gradlint.ops import UNKNOWNS, Op
from gradlint.outline.syntax import dotted_name


def _listed(argument: Argument) -> tuple[Argument, ...]:
    """Return the elements of a list, with their syntax if it was written in place."""
    if not isinstance(argument.value, Items) or not argument.value.exact:
        return ()
    values = argument.value.values
    written = getattr(argument.syntax, "elts", ())
    is_in_place = len(written) == len(values)
    return tuple(map(Argument, values, written if is_in_place else [None] * len(values)))


def _apply_to(ctx: Context, syntax: Syntax, callee: Argument, arguments: Argument) -> Value:
    if isinstance(arguments.value, Node):  # one tensor, or a tuple that is not known
        return ctx.invoke(callee.value, Call(syntax, (Argument(arguments.value),), is_open=True))
    return ctx.invoke(callee.value, Call(syntax, _listed(arguments)))


def _chain(ctx: Context, syntax: Syntax, layers: Argument, operand: Argument) -> Value:
    value = operand.value
    for layer in (layers,) if isinstance(layers.value, Layer) else _listed(layers):
        value = ctx.invoke(layer.value, Call(syntax, (Argument(value),)))
    return operate(ctx, Op.CALL, [operand], syntax) if value is operand.value else value


def _inverse(ctx: Context, syntax: Syntax, transforms: Argument, operand: Argument) -> Value:
    """Undo the last of a distribution's transforms, if that is a `tanh`."""
    last = (_listed(transforms) or (transforms,))[-1].value
    is_tanh = isinstance(last, Layer) and dotted_name(last.formula.body) == Op.TANH
    return operate(ctx, Op.ATANH if is_tanh else Op.CALL, [operand], syntax)


def _cond(
    ctx: Context, syntax: Syntax, test: Argument, then: Argument, other: Argument, given: Argument
) -> Value:
    def side(inner: Context, holds: bool) -> Value:
        return _apply_to(inner, syntax, then if holds else other, given)

    return choose(ctx, as_node(ctx, test.value, syntax), side, syntax)


def _switch(ctx: Context, syntax: Syntax, test: Argument, then: Argument, other: Argument) -> Value:
    if isinstance(then.value, Function) or isinstance(other.value, Function):
        return _cond(ctx, syntax, test, then, other, Argument(Items(())))
    node = operate(ctx, Op.WHERE, [test, then, other], syntax)
    node.options = Options(broadcasts=False)
    return node


def _select(
    ctx: Context, syntax: Syntax, tests: Argument, sides: Argument, other: Argument
) -> Value:
    pairs = list(zip(_listed(tests), _listed(sides), strict=False))
    if not pairs:
        return operate(ctx, Op.CALL, [tests, sides, other], syntax)
    for test, side in reversed(pairs):
        other = Argument(operate(ctx, Op.WHERE, [test, side, other], syntax))
    return other.value


def _piecewise(
    ctx: Context, syntax: Syntax, x: Argument, tests: Argument, pieces: Argument
) -> Value:
    sides, otherwise = [], ctx
    for test in _listed(tests) or (tests,):
        condition = as_node(ctx, test.value, syntax)
        sides.append(ctx.given(condition, True))
        otherwise = otherwise.given(condition, False)
    alternatives = []
    for side, piece in zip([*sides, otherwise], _listed(pieces), strict=False):
        constant = isinstance(piece.value, Node) and piece.value.op is Op.CONSTANT
        value = piece.value if constant else side.invoke(piece.value, Call(syntax, (x,)))
        alternatives.append((value, side.branch))
    if not alternatives:
        return operate(ctx, Op.CALL, [x, pieces], syntax)
    return merge(ctx, alternatives, syntax)


def dot(ctx: Context, syntax: Syntax, first: Argument, second: Argument) -> Value:
    """A product of matrices, unless it is that of a value with itself, which is a vector's."""
    if first.value is not second.value:
        return operate(ctx, Op.MATMUL, [first, second], syntax)
    return _inner_product(ctx, syntax, first, second)


def _inner_product(ctx: Context, syntax: Syntax, first: Argument, second: Argument) -> Node:
    products = operate(ctx, Op.MUL, [first, second], syntax)
    products.is_part = True
    node = ctx.emit(Op.SUM, (products,), syntax)
    node.options = Options(pooled=True)
    return node


def _einsum(ctx: Context, syntax: Syntax, equation: Argument, operands: Argument) -> Value:
    factors = _listed(operands)
    text = equation.value.value if isinstance(equation.value, Node) else None
    if len(factors) != 2 or not isinstance(text, str):
        return operate(ctx, Op.CALL, [operands], syntax)
    left, _, right = text.partition("->")[0].replace(" ", "").partition(",")
    if left == right:
        return _inner_product(ctx, syntax, *factors)
    node = operate(ctx, Op.MATMUL, factors, syntax)
    node.options = Options(outer=True)
    return node


def _zipped(ctx: Context, syntax: Syntax, iterables: Argument) -> Value:
    row = Items(tuple(element(ctx, each.value, syntax) for each in _listed(iterables)))
    return Items((row,), exact=False) if row.values else ctx.unknown(None, syntax)


def _counted(ctx: Context, syntax: Syntax, limits: Argument) -> Value:
    """Lower `arange`, whose arguments are plain numbers."""
    nodes = [as_node(ctx, each, syntax) for each in parts_of(limits.value)]
    ctx.graph.counts.update(it for it in nodes if it.op in UNKNOWNS or it.op is Op.INDEX)
    node = ctx.emit(Op.FIXED, (), syntax)
    steps = nodes[::2] if nodes[1:] else ()  # the end decides only how many there are
    is_whole = all(
        isinstance(it.value, int) or it.op is Op.SIZE or it.dtype == "int" for it in steps
    )
    node.options = Options(whole=is_whole)
    return node


def _compile_losses(ctx: Context, syntax: Syntax, model: Argument, losses: Argument) -> Value:
    """Call each loss of a replicated model the way that Keras will."""
    for loss in parts_of(losses.value) or (losses.value,):
        if isinstance(loss, (Function, Partial)):
            output = operate(ctx, Op.REPLICA_OUTPUT, [Argument(model.value)], syntax)
            arguments = (Argument(ctx.unknown("y_true", syntax)), Argument(output))
            first_frame = len(ctx.graph.frames)
            escape(ctx, ctx.invoke(loss, Call(syntax, arguments)), syntax)
            for frame in ctx.graph.frames[first_frame:]:
                frame.is_callback = True
    return ctx.constant(None, syntax)


SPECIAL_FORMS: dict[str, Callable[..., Value]] = {
    "apply": _apply_to,
    "chain": _chain,
    "compile_losses": _compile_losses,
    "cond": _cond,
    "counted": _counted,
    "dot": dot,
    "einsum": _einsum,
    "inverse": _inverse,
    "mapped": lambda ctx, syntax, function: Partial(function.value, Call(syntax), is_mapped=True),
    "piecewise": _piecewise,
    "select": _select,
    "switch": _switch,
    "zipped": _zipped,
}
