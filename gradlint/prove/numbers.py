"""Works out the numbers that the code states: literals, defaults, and arithmetic on them."""

from __future__ import annotations

import ast

from gradlint.analysis import patterns
from gradlint.frameworks.python import DTYPES
from gradlint.ir.nodes import Node
from gradlint.ops import COPIES, Op, of_sort
from gradlint.ops.formats import FORMATS
from gradlint.ops.record import Sort
from gradlint.outline.syntax import last_name

_COMPUTABLE = of_sort(Sort.ELEMENTWISE) - {Op.CLIP}
_HOLDS_NUMBER = COPIES | {Op.FILLED}
_DEEPEST = 8


def written_number(node: Node, dtype: str) -> float | None:
    """Return a literal. A `finfo` value is that of the dtype it names, or else of `dtype`."""
    source = patterns.unwrap(node, _HOLDS_NUMBER)
    if source.op is not Op.FINFO:
        return patterns.number(node)
    match source.syntax:
        case ast.Attribute(value=ast.Call(args=[ast.Attribute() as named])):
            dtype = DTYPES.get(last_name(named), dtype)
    if dtype == "float32" or dtype not in FORMATS:
        return patterns.number(node)
    format_ = FORMATS[dtype]
    # The smallest float16 that the frameworks keep is subnormal.
    tiny = 2.0**-14 if dtype == "float16" else format_.smallest
    values = {
        "eps": 2.0 ** (1 - format_.bits),
        "resolution": 1e-15 if dtype == "float64" else format_.margin,
        "max": format_.largest,
        "min": -format_.largest,
    }
    return values.get(source.label or "", tiny)


def default_number(
    node: Node, dtype: str, unknown: float | None = None, depth: int = _DEEPEST
) -> float | None:
    """Return a value with each argument at its default, and `unknown` for any other part."""
    if (written := written_number(node, dtype)) is not None:
        return written
    node = patterns.unwrap(node, _HOLDS_NUMBER)
    if not depth or not node.inputs or node.op not in _COMPUTABLE | {Op.INPUT}:
        return unknown
    operands = [default_number(each, dtype, unknown, depth - 1) for each in node.inputs]
    if node.op is Op.INPUT:
        return operands[0]
    if None in operands or node.op.record.value is None or node.options.base:
        return unknown
    try:
        return float(node.op.record.value(*operands))
    except (ValueError, OverflowError):
        return unknown
