"""Which nodes a slice can compute, and under which name the tables know each."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from gradlint.analysis import Analysis
from gradlint.analysis.values.solver import is_selection_by_mask
from gradlint.frameworks.keras import KERAS_BACKEND
from gradlint.frameworks.tensorflow import TENSORFLOW
from gradlint.ir.nodes import Node
from gradlint.ops import ARITHMETIC, REDUCTIONS, Op, floats, of_sort, those
from gradlint.ops.record import Operation, Sort
from gradlint.ops.singular import Family, Singular
from gradlint.prove.grids import function_name

OPERATORS = ARITHMETIC | {Op.POW}
"""What Python numbers do among themselves."""
LOGIC = frozenset({Op.AND, Op.OR, Op.NOT, Op.ANY, Op.ALL})
ALONG_AXIS = of_sort(Sort.ALONG_AXIS)
TO_SCALAR = REDUCTIONS | {Op.ANY, Op.ALL}
_MODELLED = those(lambda record: record.value) | {
    *(Op.CONSTANT, Op.FILLED, Op.INDEX, Op.JOIN, Op.MERGE, Op.PAD, Op.BLEND)
}
_SMOOTH = {"erf": "erf", "erfc": "erfc", "real": Op.IDENTITY}


def _like(op: Op, value: Callable[..., float] | None = None) -> Operation:
    return replace(op.record, value=value or op.record.value)


RECORDS: dict[str, Operation] = {
    **{op: op.record for op in Op},
    "tensor": Op.CAST.record,
    "erf": _like(Op.SMOOTH, math.erf),
    "erfc": _like(Op.SMOOTH, math.erfc),
    "log2": _like(Op.LOG, lambda x: floats.log(x) / math.log(2)),
    "log10": _like(Op.LOG, lambda x: floats.log(x) / math.log(10)),
    "clipped_sqrt": replace(
        _like(Op.SQRT, lambda x: floats.sqrt(max(x, 0))),
        singular=lambda _: Singular(Family.ROOT, "square root"),
    ),
    **dict.fromkeys(("p_norm", "global_norm"), Op.NORM.record),
    "p_normalize": Op.NORMALIZE.record,
    "floored_cosine": Op.COSINE.record,
    "floored_normalize": replace(
        Op.NORMALIZE.record, value=lambda x, _: [each / (math.hypot(*x) or 1) for each in x]
    ),
}
"""For each operation, and for each `variant` of one."""


def is_modelled(node: Node, facts: Analysis) -> bool:
    if node.op is Op.SMOOTH:
        return function_name(node) in _SMOOTH
    # A selection is the same on the real axis, and a fix may put one before a complex norm.
    is_complex = facts.traits(node).dtype == "complex" and node.op is not Op.WHERE
    if node.op not in _MODELLED or is_complex:
        return False
    if node.op is Op.CAST and facts.traits(node).dtype == "int":  # it may truncate
        source = facts.traits(node.inputs[0])
        return source.is_mask or source.dtype == "int"
    if node.op in (Op.SOFTMAX, Op.LOG_SOFTMAX, Op.MAX, Op.MIN) and node.options.where:
        return node.op in (Op.MAX, Op.MIN)
    return not node.options.finite and bool(node.inputs or node.op is Op.CONSTANT)


def is_one_of(node: Node, facts: Analysis) -> bool:
    """Whether each element comes from one input, by control flow or by its position."""
    is_store = node.op is Op.FILL and not is_selection_by_mask(node, facts.trait_analysis)
    return node.op is Op.MERGE or is_store


def discards(index: Node, result: Node, facts: Analysis) -> bool:
    """Whether `x[mask]` counts as `where(mask, x, 0)`: as the result, or if it is only summed."""
    users = facts.users(index)
    is_summed = bool(users) and all(each.op is Op.SUM for each in users)
    return facts.traits(index.inputs[1]).is_mask and (index is result or is_summed)


def variant(node: Node) -> str:
    """Return a node's operation, or the name of a spelling of it with a gradient of its own."""
    op = node.op
    if op is Op.SMOOTH:
        return _SMOOTH[function_name(node)]
    if op is Op.LOG and node.options.base in (2, 10):
        return f"log{node.options.base}"
    if op is Op.SQRT and node.framework is KERAS_BACKEND:
        return "clipped_sqrt"
    if op is Op.NORM and node.framework is TENSORFLOW and not node.options.fixed_in:
        return "global_norm"
    return Op.WHERE if op is Op.FILL else op
