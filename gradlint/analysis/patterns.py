"""Recognises small compositions in the graph, whichever way they are spelled."""

from __future__ import annotations

import ast
from collections.abc import Container, Iterator

from gradlint.analysis.traits import TraitAnalysis
from gradlint.frameworks.contracts import NEW_AXIS
from gradlint.ir.nodes import Kind, Node, literal
from gradlint.ops import CONVERSIONS, COPIES, VIEWS, Op
from gradlint.outline.syntax import last_name

AVERAGES = frozenset({Op.SUM, Op.MEAN})
_HOLDS_NUMBER = COPIES | {Op.FILLED}
_SPELLED_OUT = ("inf", "-inf", "Inf", "-Inf", "nan", "NaN")
# A formula is no deeper than these; what lies below is its operands.
_DEEPEST_PRODUCT = 4
_DEEPEST_POLYNOMIAL = 6


def unwrap(node: Node, through: Container[Op] = VIEWS) -> Node:
    """Return the node whose values `node` only converts or rearranges."""
    while node.op in through and node.inputs:
        node = node.inputs[0]
    return node


def unconverted(node: Node) -> Node:
    return unwrap(node, CONVERSIONS)


def number(node: Node) -> float | None:
    """Return the value of a literal, or of a tensor filled with one."""
    value = unwrap(node, _HOLDS_NUMBER).value
    if value in _SPELLED_OUT:
        return float(value)
    is_float = isinstance(value, float) or (isinstance(value, int) and value.bit_length() < 1000)
    return float(value) if is_float else None  # type: ignore[arg-type]


def either_way(node: Node, op: Op) -> Iterator[tuple[Node, Node]]:
    """Yield the two operands of a commutative `op` in both orders."""
    if node.op is op:
        left, right = node.inputs
        yield left, right
        yield right, left


def factors(node: Node, depth: int = _DEEPEST_PRODUCT) -> Iterator[Node]:
    """Yield the factors of a product, signs aside."""
    node = unconverted(node)
    if depth and node.op in (Op.MUL, Op.NEG):
        for each in node.inputs:
            yield from factors(each, depth - 1)
    else:
        yield node


def squared(node: Node, traits: TraitAnalysis) -> Node | None:
    """Return `x` if the node is `x * x`, `x ** 2` or another even power of it."""
    if node.op is Op.SQUARE:
        return node.inputs[0]
    if node.op is Op.POW and (number(node.inputs[1]) or 1) in (2, 4, 6, 8):
        return node.inputs[0]
    if node.op is Op.MUL and traits.of(node.inputs[0]).key == traits.of(node.inputs[1]).key:
        return node.inputs[0]
    return None


def is_self_product(node: Node, traits: TraitAnalysis) -> bool:
    """Whether a matrix product is that of each vector with itself."""
    if node.op is not Op.MATMUL or node.options.outer:
        return False
    left, right = node.inputs
    if traits.of(left).key == traits.of(right).key:
        return True
    both_reshaped = left.op is Op.RESHAPE and right.op is Op.RESHAPE
    return both_reshaped and traits.of(unwrap(left)).key == traits.of(unwrap(right)).key


def is_pairwise(first: Node, second: Node, traits: TraitAnalysis) -> bool:
    """Whether two operands are one tensor along two axes, as `x[:, None]` and `x[None]` are."""
    is_same_text = traits.of(first).key == traits.of(second).key
    sides = [unwrap(each) for each in (first, second)]
    is_shifted = any((each.label or "").endswith(("roll", "flip")) for each in (first, second))
    return (
        not is_same_text and not is_shifted and traits.of(sides[0]).key == traits.of(sides[1]).key
    )


def has_squares(node: Node, traits: TraitAnalysis, depth: int = _DEEPEST_POLYNOMIAL) -> bool:
    """Whether a value is made of squares by sums and products."""
    node = unwrap(node, VIEWS | AVERAGES)
    if (base := squared(node, traits)) is not None:
        return not traits.of(base).is_constant
    if node.op is Op.VAR or is_self_product(node, traits):
        return True
    parts = node.inputs[:1] if node.op in (Op.DIV, Op.INDEX) else node.inputs
    return (
        depth > 0
        and node.op in (Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.INDEX)
        and any(has_squares(each, traits, depth - 1) for each in parts)
    )


def subtracted_maximum(difference: Node, traits: TraitAnalysis) -> Node | None:
    """Return the maximum if a difference is `x - max(x)`."""
    maximum = unwrap(difference.inputs[1], COPIES)
    if maximum.op is not Op.MAX:
        return None
    first, second = (traits.of(unwrap(each.inputs[0])).key for each in (maximum, difference))
    return maximum if first == second else None


def upper_end_of_range(difference: Node, traits: TraitAnalysis) -> Node | None:
    """Return the maximum of `max(x) - min(x)`, or the first of two quantiles of `x`."""
    upper, lower = (unwrap(each, COPIES) for each in difference.inputs)
    if (upper.op, lower.op) not in ((Op.MAX, Op.MIN), (Op.QUANTILE, Op.QUANTILE)):
        return None
    first, second = (traits.of(unwrap(each.inputs[0])).key for each in (upper, lower))
    return upper if first == second else None


def are_corresponding(first: Node, second: Node, traits: TraitAnalysis) -> bool:
    """Whether two values are the same part of two tensors, as the corners of two boxes are."""
    parts = [unwrap(each) for each in (first, second)]
    if any(each.op is not Op.INDEX for each in parts):
        return False
    return traits.of(parts[0].inputs[1]).key == traits.of(parts[1].inputs[1]).key


def complemented_exponential(log: Node) -> Node | None:
    """Return the `exp` of `log1p(-exp(x))` or `log(1 - exp(x))`."""
    operand = unconverted(log.inputs[0])
    is_complement = (
        operand.op is Op.NEG
        if log.op is Op.LOG1P
        else log.op is Op.LOG and operand.op is Op.SUB and number(operand.inputs[0]) == 1
    )
    inner = unconverted(operand.inputs[-1]) if is_complement else log
    return inner if inner.op is Op.EXP else None


def adds_last_axis(node: Node) -> bool:
    """Whether a node is `x[..., None]` or `x.unsqueeze(-1)`."""
    syntax = node.syntax
    if node.op is Op.RESHAPE and isinstance(syntax, ast.Subscript):
        return getattr(getattr(syntax.slice, "elts", [syntax])[-1], "value", ...) is None
    if node.op is Op.RESHAPE and isinstance(syntax, ast.Call) and last_name(syntax) in NEW_AXIS:
        arguments = [*syntax.args, *(each.value for each in syntax.keywords)]
        return [ast.unparse(each) for each in arguments[-1:]] == ["-1"]
    return False


def tested_for_zero(node: Node) -> Node | None:
    """Return `s` for `where(s != 0, root(...), 0)` and `(s != 0) * root(s + ...)`."""
    if node.op not in (Op.WHERE, Op.MUL):
        return None
    test, then, *otherwise = unwrap(node.inputs[0]), *node.inputs[1:]
    is_root = then.op in (Op.SQRT, Op.POW, Op.NORM, Op.HYPOT)
    is_test = test.op in (Op.NE, Op.GT) and number(test.inputs[1]) == 0
    is_zero = all(number(each) == 0 for each in otherwise)
    is_own = node.op is Op.WHERE or (
        is_root and is_test and test.inputs[0] in then.inputs[0].inputs
    )
    return test.inputs[0] if is_root and is_test and is_zero and is_own else None


def is_negated(node: Node) -> bool:
    """Whether a term is written with a minus sign, as in `-2 * dot + a + b`."""
    node = unwrap(node)
    return node.op is Op.NEG or (
        node.op is Op.MUL and any((number(each) or 0) < 0 for each in factors(node))
    )


def _is_length(node: Node, traits: TraitAnalysis) -> bool:
    """Whether a value is a norm or a product of norms, with or without an epsilon."""
    node = unwrap(node, VIEWS | {Op.CLIP, Op.MAXIMUM})
    if node.op is Op.ADD:
        return _is_length(node.inputs[0], traits) and traits.of(node.inputs[1]).kind <= Kind.UNKNOWN
    if node.op in (Op.MUL, Op.MATMUL):
        return all(_is_length(each, traits) for each in node.inputs)
    is_root = node.op is Op.SQRT or (node.op is Op.POW and number(node.inputs[1]) == 0.5)
    return node.op is Op.NORM or (is_root and has_squares(node.inputs[0], traits))


def is_unit_vector(node: Node, traits: TraitAnalysis) -> bool:
    node = unwrap(node, COPIES)
    if node.op is Op.DIV:
        return _is_length(node.inputs[1], traits)
    return node.op is Op.NORMALIZE and literal(node.options.ord) in (None, 2)


def _inner_product(node: Node) -> tuple[Node, ...]:
    node = unwrap(node)
    if node.op is Op.SUM and unwrap(node.inputs[0]).op is Op.MUL:
        return unwrap(node.inputs[0]).inputs
    return node.inputs if node.op is Op.MATMUL else ()


def is_cosine(node: Node, traits: TraitAnalysis) -> bool:
    """Whether a value is the cosine of the angle between two vectors, computed by hand."""
    if node.op is Op.DIV:
        return bool(_inner_product(node.inputs[0])) and _is_length(node.inputs[1], traits)
    vectors = _inner_product(node)
    return bool(vectors) and all(is_unit_vector(each, traits) for each in vectors)
