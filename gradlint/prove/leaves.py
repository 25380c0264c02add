"""Describes a value at which a slice is cut: which of its values the search may choose."""

from __future__ import annotations

import ast
import re
from itertools import islice
from typing import NamedTuple

from gradlint.analysis import Analysis
from gradlint.analysis.search import nearby
from gradlint.analysis.values.solver import conditions_at
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import COPIES, UNKNOWNS, Op
from gradlint.ops.formats import FORMATS, TINY
from gradlint.prove.claim import Claim
from gradlint.prove.grids import function_name, grid_dtype, grid_of, is_square, triangle_rows
from gradlint.prove.numbers import default_number
from gradlint.prove.terms import Input, Origin, Sort


class Sample(NamedTuple):
    """The part of each tensor that a slice holds."""

    length: int
    is_on_diagonal: bool
    """Whether `x[:, None] - x[None]` has become `x - x`, where `eye(n)` is 1."""


def input_for(node: Node, facts: Analysis, claim: Claim, wanted: Sort, sample: Sample) -> Input:
    length = sample.length
    traits = facts.traits(node)
    stated = grid_dtype(node) or traits.dtype
    dtype = stated if stated and stated in FORMATS else claim.dtype
    if grid := grid_of(node, claim.dtype):
        elements = grid.sample(max(length, grid.shortest_sample))
        if sample.is_on_diagonal and is_square(node):
            elements = (1.0,) * len(elements)
        return Input(
            Op.INPUT,
            length=len(elements),
            name=_name(node),
            dtype=dtype,
            origin=Origin.GRID,
            rows=(elements,),
            is_free=False,
        )
    conditions = conditions_at(claim.operation) if facts is claim.facts else []
    bounds = facts.bounds_analysis.under(node, conditions)
    range_ = bounds.range
    if bounds.guard and range_.contains(0.0):
        range_ = range_._replace(low=TINY)
    default = default_number(node, claim.dtype)
    origin = Origin.DEFAULT if default is not None else _origin(node, facts)
    if default is None:
        default = range_.point
    sort = Sort.NUMBER if traits.kind is Kind.NUMBER or default is not None else Sort.REAL
    if wanted is Sort.TRUTH or traits.dtype == "bool":
        sort = Sort.TRUTH
    is_exponent = node in claim.exponent
    return Input(
        Op.INPUT,
        sort=sort,
        length=0 if sort is Sort.NUMBER else length,
        name=_name(node),
        dtype=dtype,
        origin=origin,
        range=range_,
        is_nonzero=bounds.structure.nonzero_element is not None,
        is_differentiated=traits.has_gradient and sort is Sort.REAL and node not in claim.with_gaps,
        has_gaps=node in claim.with_gaps,
        is_mask=traits.is_mask or sort is Sort.TRUTH,
        is_whole=traits.dtype == "int" and not is_exponent,
        default=default,
        is_free=origin is not Origin.CONSTANT and (default is None or is_exponent),
    )


def kept_by(pad: Node, claim: Claim, length: int) -> Input:
    """Return the mask of the elements that `pad` or `triu` does not make 0."""
    name = f"kept_by_{function_name(pad) or pad.op}"
    mask = Input(Op.INPUT, sort=Sort.TRUTH, length=length, name=name, is_mask=True)
    if rows := triangle_rows(pad, claim.dtype, max(length, 2)):
        mask.origin, mask.rows, mask.length = Origin.GRID, rows, len(rows[0])
    return mask


def _origin(node: Node, facts: Analysis) -> Origin:
    """Sizes, noise and uninitialised memory count as constants elsewhere, but they do vary."""
    traits = facts.traits(node)
    if node.op in UNKNOWNS and (node.label or "").isupper() and traits.kind <= Kind.UNKNOWN:
        return Origin.FREE if isinstance(node.syntax, ast.arg) else Origin.CONSTANT
    if not traits.is_constant or traits.is_mask:
        return Origin.FREE
    varies = any(
        each.op is Op.RANDOM
        or (each.op is Op.SIZE and traits.kind is Kind.NUMBER)
        or function_name(each).startswith("empty")
        for each in nearby(node, lambda at: () if at.op is Op.SIZE else at.inputs)
    )
    return Origin.FREE if varies else Origin.CONSTANT


def _name(node: Node) -> str:
    if node.name:
        return node.name
    if node.op in COPIES or node.op is Op.INDEX:
        index = node.operand_syntax(1) if node.op is Op.INDEX else None
        words = re.findall(r"\w+", node.frame.module.text(index)) if index else []
        return "_".join([_name(node.inputs[0]), *words[:2]])
    if isinstance(node.syntax, ast.Name):
        return node.syntax.id
    title = function_name(node)
    if node.op in UNKNOWNS:
        return title or "value"
    named = (each.name for each in nearby(node, lambda at: at.inputs) if each.name)
    return "_of_".join([title or node.op, *islice(named, 1)])
