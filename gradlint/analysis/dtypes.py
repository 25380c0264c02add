"""The dtype of each operation's result, where the code states enough to tell."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gradlint.frameworks.python import DTYPES
from gradlint.ir.decisions import default_of
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import COPIES, TRUTHS, Op

if TYPE_CHECKING:
    from gradlint.analysis.traits import Traits

PRECISIONS = ("complex", "float64", "float32", "bfloat16", "float16")
"""Of two operands, the earlier is the result's."""
_FIXED = {**dict.fromkeys(TRUTHS, "bool"), Op.SIZE: "int", Op.INDICES: "int", Op.COMPLEX: "complex"}


def dtype_of(node: Node, inputs: Sequence[Traits]) -> str | None:
    op, stated = node.op, node.options.dtype
    if op in _FIXED:
        return _FIXED[op]
    if stated is not None and (dtype := DTYPES.get(str(default_of(stated).value))):
        return dtype
    if op is Op.CAST and (stated.label == "dtype" if stated else node.label == "type_as"):
        return None  # that of another tensor
    if op is Op.FIXED and node.label == "builtins.range":
        return "int"
    dtypes = {each.dtype for each in inputs if each.kind > Kind.NUMBER or each.dtype == "complex"}
    if "complex" in dtypes:
        return None if op in (Op.ABS, Op.NORM, Op.ANGLE, Op.SMOOTH) else "complex"
    if op.record.keeps_integers and inputs and {each.dtype for each in inputs} <= {"int", "bool"}:
        if op is Op.CAST and stated is not None:
            return None
        return inputs[0].dtype if op in COPIES or op is Op.INDEX else "int"
    if "float32" in dtypes and None in dtypes:
        return None
    return next(filter(dtypes.__contains__, PRECISIONS), None)
