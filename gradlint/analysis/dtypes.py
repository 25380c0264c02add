"""The dtype of each operation's result, where the code states enough to tell."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gradlint.frameworks import precision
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
    if node.autocast and (cast := cast_by_autocast(node)):
        return cast
    if op is Op.FIXED and node.label == "builtins.range":
        return "int"
    dtypes = {each.dtype for each in inputs if each.kind > Kind.NUMBER or each.dtype == "complex"}
    if "complex" in dtypes:
        return None if op in (Op.ABS, Op.NORM, Op.ANGLE, Op.SMOOTH) else "complex"
    if op.record.keeps_integers and inputs and {each.dtype for each in inputs} <= {"int", "bool"}:
        if op is Op.CAST and stated is not None:
            return None
        return inputs[0].dtype if op in COPIES or op is Op.INDEX else "int"
    # A tensor of no stated dtype may be the wider one. A number or an epsilon adapts.
    is_open = any(it.dtype is None and it.has_gradient for it in inputs) or "float32" in dtypes
    if None in dtypes and is_open and "float64" not in dtypes:
        return None
    return next(filter(dtypes.__contains__, PRECISIONS), None)


def cast_by_autocast(node: Node) -> str | None:
    """Return the dtype that autocast gives an operation, if it does not follow the operands."""
    assert node.autocast is not None
    stated, place = node.autocast.options.dtype, default_of(node.autocast.inputs[1]).value
    device = str(place) if place in precision.IN_FLOAT32 else precision.CUDA
    is_loss = node.framework is not None and (node.label or "").endswith(precision.LOSS_ENDINGS)
    if node.op in precision.IN_FLOAT32[device] or (is_loss and device != precision.WHOLE):
        return "float32"
    if node.options.widens and device == precision.CUDA:
        return "float32"
    # What is called under autocast is a model, and most end in a linear layer.
    is_model = node.op is Op.CALL and (node.framework is None or node.label is None)
    if node.op in precision.LOWERED or is_model or node.op is Op.INPUT:
        return (
            DTYPES.get(str(default_of(stated).value)) if stated else precision.USUAL_DTYPES[device]
        )
    return None
