"""Makes one value of several: the sides of a branch, or the elements of a list."""

from collections.abc import Callable, Sequence

from gradlint.frameworks import differentiates, find_row
from gradlint.frameworks.arrays import NAMESPACE
from gradlint.ir.decisions import decide
from gradlint.ir.nodes import Branch, Node, Syntax
from gradlint.lower.context import Context
from gradlint.lower.operands import as_node
from gradlint.lower.values import Alternative, External, Items, Value, parts_of
from gradlint.ops import Op

_MOST_SAMPLES = 16
"""How many elements stand for a list of unknown length."""


def choose(
    ctx: Context, test: Node, side: Callable[[Context, bool], Value], syntax: Syntax
) -> Value:
    """Return the value of a lazy conditional, of which `side` lowers the true or the false side."""
    decision = decide(test)
    if decision is not None:
        return side(ctx, decision)
    then, other = ctx.given(test, True), ctx.given(test, False)
    return merge(ctx, [(side(then, True), then.branch), (side(other, False), other.branch)], syntax)


def merge(ctx: Context, alternatives: Sequence[Alternative], syntax: Syntax) -> Value:
    """Return a value that stands for any of several."""
    first = alternatives[0][0]
    if all(value is first for value, _ in alternatives):
        return first
    present = [each for each in alternatives if not (isinstance(each[0], Node) and each[0].is_none)]
    if present and not any(isinstance(value, Node) for value, _ in present):
        lists = [(value, branch) for value, branch in present if isinstance(value, Items)]
        if len(lists) == len(present):
            return _merge_lists(ctx, lists, syntax)
        if len(present) == len(alternatives) and all(value == first for value, _ in present):
            return first
    modules = [value for value, _ in alternatives]
    if all(isinstance(it, External) for it in modules) and any(map(is_array_module, modules)):
        return External(NAMESPACE)  # `xp = jnp if on_device else np`
    inputs = tuple(as_node(ctx, value, syntax) for value, _ in alternatives)
    node = ctx.emit(Op.MERGE, inputs, syntax)
    node.sides = tuple(branch for _, branch in alternatives)
    return node


def _merge_lists(ctx: Context, lists: list[tuple[Items, Branch | None]], syntax: Syntax) -> Items:
    length = len(lists[0][0].values)
    if all(items.exact and len(items.values) == length for items, _ in lists):
        columns = ([(items.values[at], branch) for items, branch in lists] for at in range(length))
        return Items(tuple(merge(ctx, column, syntax) for column in columns))
    distinct = {id(value): value for items, _ in lists for value in items.values}
    return samples(ctx, list(distinct.values()), syntax)


def samples(ctx: Context, values: Sequence[Value], syntax: Syntax) -> Items:
    """Return a list of unknown length whose elements are like `values`."""
    if len(values) > _MOST_SAMPLES:
        values = [as_node(ctx, Items(tuple(values)), syntax)]
    return Items(tuple(values), exact=False)


def element(ctx: Context, value: Value, syntax: Syntax) -> Value:
    """Return what iterating over a value gives."""
    if isinstance(value, Items) and value.values:
        return merge(ctx, [(each, None) for each in value.values[:_MOST_SAMPLES]], syntax)
    return ctx.emit(Op.INDEX, (as_node(ctx, value, syntax), ctx.unknown(None, syntax)), syntax)


def shallow(ctx: Context, value: Value, syntax: Syntax) -> Value:
    """Return an element of a container, as one node if it nests containers itself."""
    return as_node(ctx, value, syntax) if any(map(parts_of, parts_of(value))) else value


def is_array_module(value: Value | None) -> bool:
    """Whether it is the like of `jax.numpy`, in whose place a caller may put NumPy."""
    is_module = isinstance(value, External) and find_row(f"{value.path}.where")
    return bool(is_module and differentiates(is_module.framework))
