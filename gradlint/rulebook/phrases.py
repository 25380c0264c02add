"""Puts evidence into words."""

from __future__ import annotations

import ast

from gradlint.analysis import Analysis, patterns
from gradlint.analysis.domains.evidence import Cause, Witness
from gradlint.analysis.singularities import Singularity
from gradlint.ir.nodes import Kind, Node, Syntax
from gradlint.ops import SIGNS, UNKNOWNS, Op
from gradlint.ops.intervals import Range
from gradlint.ops.singular import Family
from gradlint.reasons import Site

_PACKING = SIGNS | {Op.JOIN}
_LONGEST_QUOTE = 48


def quote(node: Node, syntax: Syntax | None = None) -> str:
    """Return a value as the author wrote it, in backticks."""
    if syntax is None and (node.name or (node.op in UNKNOWNS and node.op is not Op.CALL)):
        return f"`{node.name or node.label or '...'}`"
    return quoted(node.frame.module.text(syntax or node.syntax))


def quoted(code: str) -> str:
    text = " ".join(code.split())
    return f"`{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + '...'}`"


def operand(node: Node, index: int = 0) -> str:
    """Return an operand as it is written at the operation."""
    syntax, value = node.operand_syntax(index), node.inputs[index]
    if syntax is None and value.syntax is node.syntax and value.inputs:
        # A step inside one call has no text of its own.
        return operand(value) if value.op in _PACKING else f"a step of {quote(value)}"
    return quote(node, syntax) if syntax else quote(value)


def at_points(singularity: Singularity, values: Range) -> str:
    """Return the trigger of an operation whose operand nothing is known of."""
    is_only_below = singularity.points == (0,) and values.excludes_zero
    reached = () if is_only_below else singularity.points
    points = " or ".join(f"{point:g}" for point in reached) or "negative"
    return f"{operand(singularity.node, singularity.position)} is {points}"


def _vanishes(origin: Node, whole: bool) -> str:
    if origin.op in (Op.DISTANCE, Op.COSINE):
        return "two points coincide" if origin.op is Op.DISTANCE else "a vector is all zeros"
    if origin.op is Op.HYPOT:
        return f"{operand(origin)} and {operand(origin, 1)} are 0"
    index = int(origin.op is Op.MUL)
    subject, syntax = (
        patterns.unwrap(origin.inputs[index], SIGNS),
        origin.operand_syntax(index),
    )
    if subject.op is Op.SUB and not isinstance(syntax, ast.Name):
        return f"{operand(subject)} equals {operand(subject, 1)}"
    return f"{operand(origin, index)} is {'all zeros' if whole else '0'}"


def _is_given(witness: Witness) -> bool:
    return witness.origin.op in UNKNOWNS and witness.cause is not Cause.LEARNED


def trigger(witness: Witness) -> str:
    """Return the input at which a witness holds, as a clause."""
    origin, cause, value = witness.origin, witness.cause, f"{witness.value:g}"
    if _is_given(witness) or cause in (Cause.LITERAL, Cause.LITERAL_ELEMENT):
        whole = cause is Cause.COUNT
        return f"{quote(origin)} is {'all zeros' if whole else value}"
    if cause in (Cause.SQUARE, Cause.MAGNITUDE, Cause.ENERGY):
        twins = [each for each in witness.through if each.op is origin.op and each.inputs]
        if twins and origin.op is not Op.SUM and operand(twins[0]) != operand(origin):
            return f"{_vanishes(origin, False)} and {_vanishes(twins[0], False)}"
        return _vanishes(origin, cause is Cause.ENERGY)
    if cause is Cause.VARIANCE:
        return f"{operand(origin)} is constant"
    if cause is Cause.COUNT:
        return f"{quote(origin)} is {'true' if witness.value else 'false'} everywhere"
    if cause is Cause.MASK:
        return f"{quote(origin)} is {'true' if witness.value else 'false'}"
    if cause is Cause.FILLED:
        return f"{operand(origin)} is true"
    if cause is Cause.SATURATION:
        return f"{quote(origin)} saturates to {value}"
    if cause is Cause.COSINE:
        return f"the cosine {quote(origin)} is {value}"
    if cause is Cause.CANCELLATION:
        return f"{quote(origin)} cancels to 0 or rounds below it"
    if cause is Cause.LEARNED:
        return f"{quote(origin)} is negative"
    if cause is Cause.UNSHIFTED:
        return f"a masked element of {operand(origin)} is large"
    return f"{quote(origin)} is {value}"


_AT_ORIGIN = {
    Cause.SQUARE: "exactly 0 there",
    Cause.MAGNITUDE: "exactly 0 there",
    Cause.ENERGY: "exactly 0 for such a sample",
    Cause.VARIANCE: "exactly 0 for constant data",
    Cause.MASK: "a mask is 0 somewhere",
    Cause.COUNT: "this mask can be empty",
    Cause.SATURATION: "exactly {value} for a large input",
    Cause.COSINE: "exactly {value} for parallel vectors",
    Cause.CANCELLATION: "0 on paper, and rounding can make it negative",
    Cause.CLAMP: "the bound lets exactly {value} through",
    Cause.FILLED: "the masked elements are exactly {value}",
    Cause.LITERAL: "starts at {value}",
    Cause.LITERAL_ELEMENT: "an element starts at {value}",
    Cause.EPSILON: "the epsilon changes nothing here",
    Cause.PUSHED: "the epsilon takes this to {value}",
    Cause.LEARNED: "training can make this negative",
    Cause.OVERLAP: "exactly 1 for a perfect prediction",
    Cause.UNSHIFTED: "this maximum leaves the masked elements out",
}


def evidence(witness: Witness, facts: Analysis) -> list[tuple[Node, str]]:
    """Return the steps that lead from the trigger to the singular value."""
    origin = witness.origin
    sums = [each for each in witness.through if each.op in (Op.SUM, Op.MEAN, Op.ADD, Op.MAX)]
    message = _AT_ORIGIN[witness.cause].format(value=f"{witness.value:g}")
    if _is_given(witness):
        steps = [(origin, "this mask can be empty")]
    elif sums and witness.cause is Cause.ENERGY and sums[-1].frame is origin.frame:
        steps = [(sums[-1], message)]
    else:
        steps = [(origin, message), *((each, "and so this is 0") for each in sums[-1:])]
    for each in (*witness.through, witness.lost_epsilon):
        if (
            each
            and facts.traits(each).kind is Kind.NUMBER
            and (each.name or each.frame is not origin.frame)
        ):
            point = facts.bounds(each).range.point
            if point is not None:
                steps.append((each, f"this is {point:.12g}"))
    return steps


def assumption(singularity: Singularity, witness: Witness | None) -> tuple[str, Site] | None:
    """Return a declaration about a named value that keeps the operand off its points."""
    own = {(0.0,): "{} > 0", (1.0,): "{} > 1", (-1.0,): "{} > -1", (1.0, -1.0): "-1 < {} < 1"}
    is_vector = singularity.family is Family.NORM
    form = (
        "nonzero({})"
        if is_vector or singularity.family is Family.DIVISION
        else own.get(singularity.points)
    )
    choices = [(singularity.node, singularity.position, form)]
    if witness and witness.cause is Cause.ENERGY and witness.origin.op not in UNKNOWNS:
        choices.append((witness.origin, 0, "nonzero({})"))
    elif witness and witness.cause is Cause.COUNT and witness.through:
        choices.append((witness.through[-1], 0, "nonempty({})"))
    for node, index, text in choices:
        read = node.operand_syntax(index)
        is_plain = isinstance(read, ast.Name | ast.Attribute) and not any(
            isinstance(each, ast.Call | ast.Subscript) for each in ast.walk(read)
        )
        if text and read and is_plain and node.op is not Op.STD:
            return text.format(ast.unparse(read)), Site(node.frame, read)
    return None
