"""Which nodes a slice can compute, and under which name the tables know each."""

from __future__ import annotations

from gradlint.facts import Facts
from gradlint.facts.bounds import is_selection_by_mask
from gradlint.frameworks.keras import KERAS_BACKEND
from gradlint.frameworks.ops import COMPARISONS, COPIES, ELEMENTWISE, REDUCTIONS, Op, ops
from gradlint.frameworks.tensorflow import TENSORFLOW
from gradlint.ir.nodes import Node

OPERATORS = ops("add sub mul div pow neg")
"""What Python numbers do among themselves."""
LOGIC = ops("and or not any all")
TESTS = COMPARISONS | ops("is_finite is_nan is_inf is_close")
ALONG_AXIS = ops("softmax log_softmax normalize")
TO_SCALAR = REDUCTIONS | ops("any all")

_MODELLED = (
    (ELEMENTWISE | COPIES | LOGIC | TESTS | ALONG_AXIS | TO_SCALAR) - ops("complex smooth")
) | ops("constant filled index join sign")
_SMOOTH = {"erf": "erf", "erfc": "erfc", "real": Op.IDENTITY}


def is_modelled(node: Node, facts: Facts) -> bool:
    if node.op is Op.SMOOTH:
        return _function_name(node) in _SMOOTH
    if node.op not in _MODELLED or facts.traits(node).dtype == "complex":
        return False
    if node.op is Op.CAST and facts.traits(node).dtype == "int":  # it may truncate
        source = facts.traits(node.inputs[0])
        return source.is_mask or source.dtype == "int"
    if node.op in (Op.SOFTMAX, Op.LOG_SOFTMAX, Op.MAX, Op.MIN) and node.options.where:
        return node.op in (Op.MAX, Op.MIN)
    return not node.options.finite and bool(node.inputs or node.op is Op.CONSTANT)


def is_one_of(node: Node, facts: Facts) -> bool:
    """Whether each element comes from one input, by control flow or by its position."""
    is_store = node.op is Op.FILL and not is_selection_by_mask(node, facts.trait_analysis)
    return node.op is Op.MERGE or is_store


def discards(index: Node, result: Node, facts: Facts) -> bool:
    """Whether `x[mask]` counts as `where(mask, x, 0)`: as the result, or if it is only summed."""
    users = facts.users(index)
    is_summed = bool(users) and all(each.op is Op.SUM for each in users)
    return facts.traits(index.inputs[1]).is_mask and (index is result or is_summed)


def variant(node: Node) -> str:
    """Return a node's operation, or the name of a spelling of it with a gradient of its own."""
    op = node.op
    if op is Op.SMOOTH:
        return _SMOOTH[_function_name(node)]
    if op is Op.LOG and node.options.base in (2, 10):
        return f"log{node.options.base}"
    if op is Op.SQRT and node.framework is KERAS_BACKEND:
        return "clipped_sqrt"
    if op is Op.NORM and node.framework is TENSORFLOW and not node.options.fixed_in:
        return "global_norm"
    return Op.WHERE if op is Op.FILL else op


def _function_name(node: Node) -> str:
    return (node.label or "").rpartition(".")[2]
