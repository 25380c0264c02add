"""Puts evidence into words."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from itertools import accumulate, groupby

from gradlint.analysis import Analysis, patterns
from gradlint.analysis.domains.evidence import Cause, Witness
from gradlint.analysis.singularities import Singularity
from gradlint.ir.nodes import Kind, Node, Syntax
from gradlint.ops import COMPARISONS, REFLEXIVE, SIGNS, UNKNOWNS, Op
from gradlint.ops.intervals import Range
from gradlint.ops.singular import Family
from gradlint.reasons import Site

_PACKING = SIGNS | {Op.JOIN}
_LONGEST_QUOTE = 48
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.\w+\b(?!\())*")
"""A variable with its attributes, but not the method that is called on it."""
_OF_SPREAD = (Op.STD, Op.DISTANCE, Op.HYPOT, Op.COSINE)
"""These break though their first operand is not 0, or only with the second."""
_REACH_OTHER_VALUES = (Cause.LEARNED, Cause.CANCELLATION, Cause.PUSHED, Cause.UNSHIFTED)


def quote(node: Node, syntax: Syntax | None = None) -> str:
    """Return a value as the author wrote it, in backticks."""
    if syntax is None and (node.name or (node.op in UNKNOWNS and node.op is not Op.CALL)):
        return f"`{node.name or node.label or '...'}`"
    return quoted(node.frame.module.text(syntax or node.syntax))


def quoted(code: str) -> str:
    """A long formula loses the end of its longest brackets, and only if need be its own end."""
    text = " ".join(code.split())
    pairs = sorted(_brackets(text), key=lambda inside: -len(inside))
    for inside in pairs:
        if (excess := len(text) - _LONGEST_QUOTE) > 0 and len(inside) > len("..."):
            text = text.replace(inside, _shortened(inside, len(inside) - excess), 1)
    return f"`{text if len(text) <= _LONGEST_QUOTE else text[: _LONGEST_QUOTE - 3] + '...'}`"


def _depths(text: str) -> Iterator[int]:
    """Yield how many brackets are open after each character."""
    return accumulate((each in "([{") - (each in ")]}") for each in text)


def _brackets(text: str) -> Iterator[str]:
    """Yield the inside of each outermost pair."""
    for is_inside, run in groupby(zip(text, _depths(text), strict=True), lambda it: it[1] > 0):
        yield from ["".join(character for character, _ in run)[1:]] if is_inside else []


def _shortened(text: str, length: int) -> str:
    """Cut code after a comma or an operator, and outside its brackets."""
    cuts = [
        at + 1
        for at, depth in enumerate(_depths(text[: max(length - len("..."), 0)]))
        if depth == 0 and text[at] == " " and text[at - 1] in ",+-*/@&|<>="
    ]
    return f"{text[: max(cuts, default=0)]}..."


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
        return everywhere(origin, holds=bool(witness.value))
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


def everywhere(mask: Node, *, holds: bool) -> str:
    """Return the clause for a mask that is all true, or all false."""
    elements = f"{'every' if holds else 'no'} element"
    if mask.op in REFLEXIVE and len({*map(patterns.unwrap, mask.inputs)}) == 1:
        elements += " off the diagonal"
    is_test = mask.op in COMPARISONS and not mask.name
    return (
        f"{elements} satisfies {quote(mask)}" if is_test else f"{elements} of {quote(mask)} is true"
    )


def link(singularity: Singularity, witness: Witness | None) -> str:
    """Return what a trigger makes of the operand, if the marked code has none of its names."""
    node = singularity.node
    written = node.operand_syntax(singularity.position)
    if not witness or not written or witness.origin.frame is not node.frame:
        return ""
    if singularity.points != (0,) or witness.cause in _REACH_OTHER_VALUES or node.op in _OF_SPREAD:
        return ""
    module, subject, clause = node.frame.module, quote(node, written), trigger(witness)
    named = {name for each in clause.split("`")[1::2] for name in _NAME.findall(each)}
    marked = set(_NAME.findall(module.text(node.syntax))) - module.origins.keys()
    if not named or named & marked or subject in clause:
        return ""
    return f"{subject} {'all zeros' if singularity.family is Family.NORM else 'zero'}"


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
