"""What later code does with the result of a singular operation."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING

from gradlint.analysis import patterns
from gradlint.analysis.domains import Bounds
from gradlint.analysis.search import reachable
from gradlint.analysis.singularities import is_plainly_regular
from gradlint.analysis.values.solver import Condition
from gradlint.frameworks.needs import READS_NAN
from gradlint.ir.nodes import Node
from gradlint.ops import (
    CLAMPS,
    COMPARISONS,
    FINITENESS_TESTS,
    SELECTIONS,
    SIGNS,
    SINGULAR,
    TRUTHS,
    UNKNOWNS,
    VIEWS,
    Op,
)
from gradlint.ops.intervals import exactly
from gradlint.ops.record import Zeros
from gradlint.ops.singular import Family

if TYPE_CHECKING:
    from gradlint.analysis import Analysis

_ENDS_NAN = UNKNOWNS | TRUTHS | {Op.INDICES}
_SMALLEST_DIVISOR = 1e-5
_OF_ORDER_ONE = (0.1, 100.0)
_LARGEST_BASE = 4.0
"""Its eighth power fits into float16."""


def nan_reader(node: Node, facts: Analysis) -> Node | None:
    """Return the `isnan`, `u != u` or `nanmean` that would see a NaN of this node."""
    later = reachable(node, lambda at: facts.users(at) if at.op not in FINITENESS_TESTS else ())
    return next((each for each in later[1:] if _reads_nan(each, facts)), None)


def _reads_nan(node: Node, facts: Analysis) -> bool:
    is_with_itself = node.op in COMPARISONS and facts.same(*node.inputs)
    is_spelled = READS_NAN.fullmatch((node.label or "").rpartition(".")[2]) is not None
    return is_with_itself or is_spelled or node.op in FINITENESS_TESTS


def comparison_of(node: Node, facts: Analysis) -> Node | None:
    """Return a comparison that may come out otherwise for a 0 in place of this node's NaN."""
    known = reachable(node, lambda at: (it for it in facts.users(at) if it.op not in _ENDS_NAN))
    for each in known:
        for test in (it for it in facts.users(each) if it.op in COMPARISONS):
            sides = [
                0 if patterns.unwrap(it) is node else patterns.number(it) for it in test.inputs
            ]
            decide = test.op.record.value
            if None in sides or not decide or decide(*sides) != (test.op is Op.NE):
                return test
    return None


def pole_after(zero: Node, facts: Analysis, guarded: Collection[Node] = ()) -> Node | None:
    """Return the division or logarithm that is infinite, or huge, where a value is 0."""
    if zero not in facts.before_poles:
        return None
    for each in reachable(zero, lambda at: _still_tiny(at, facts, guarded)):
        for user in facts.users(each):
            is_candidate = user.op in SINGULAR and not is_plainly_regular(user)
            singularity = facts.singularity(user) if is_candidate and user not in guarded else None
            if not singularity or not singularity.has_pole or singularity.operand is not each:
                continue
            bounds = facts.operand(user, singularity.position)
            is_finite = bounds.avoids_zero and singularity.family is Family.LOG
            if 0 in singularity.points and _is_tiny(bounds) and not is_finite:
                return user
    return None


def is_polar(node: Node, facts: Analysis) -> bool:
    """Whether a node is the length or the angle of a vector whose other one is used too."""

    def components(of: Node) -> set[int]:
        parts = of.inputs if of.op in (Op.ATAN2, Op.HYPOT) else _squared_terms(of.inputs[0], facts)
        return {facts.traits(patterns.unwrap(each, SIGNS)).key for each in parts}

    others = (Op.SQRT, Op.HYPOT) if node.op is Op.ATAN2 else (Op.ATAN2,)
    return any(
        facts.flow.is_live(each) and components(each) == components(node)
        for op in others
        for each in facts.by_operation.get(op, ())
    )


def _squared_terms(total: Node, facts: Analysis) -> list[Node]:
    terms = total.inputs if total.op is Op.ADD else ()
    return [patterns.squared(each, facts.trait_analysis) or each for each in terms]


def _is_tiny(bounds: Bounds) -> bool:
    return bounds.range.least_magnitude < _SMALLEST_DIVISOR


def _still_tiny(node: Node, facts: Analysis, guarded: Collection[Node]) -> Iterator[Node]:
    for user in facts.users(node):
        op = user.op
        others = [facts.bounds(each).range for each in user.inputs if each is not node]
        if op is Op.SUB or op in UNKNOWNS or user in guarded or not op.record.passes_gradient:
            continue
        if op is Op.ADD and any(each.least_magnitude >= _SMALLEST_DIVISOR for each in others):
            continue
        is_selected = op in SELECTIONS or (op is Op.INDEX and facts.traits(user.inputs[1]).is_mask)
        if is_selected and facts.bounds(user).avoids_zero:
            continue
        is_first = node is user.inputs[0] or op not in (Op.DIV, Op.POW, Op.INDEX)
        keeps = op.record.zeros is not Zeros.LOST or op in CLAMPS
        if keeps and is_first and _is_tiny(facts.bounds(user)):
            yield user


def is_only_offset(node: Node, facts: Analysis) -> bool:
    """Whether a value is only added to or taken from a constant of order 1, as in a penalty."""
    views = reachable(node, lambda at: (it for it in facts.users(at) if it.op in VIEWS))
    uses = [(view, user) for view in views for user in facts.users(view) if user.op not in VIEWS]
    low, high = _OF_ORDER_ONE
    return (
        bool(uses)
        and not any(facts.flow.escapes(it) or it in facts.graph.returned for it in views)
        and all(
            user.op in (Op.ADD, Op.SUB)
            and low <= abs(patterns.number(user.inputs[user.inputs[0] is view]) or 0) <= high
            for view, user in uses
        )
    )


def with_fillers(
    fillers: Mapping[tuple[Node, int], float], where: list[Condition], facts: Analysis
) -> dict[Node, Bounds]:
    """Return the bounds of some operations, once an operand of each is a filler."""
    return {
        node: facts.bounds_analysis.under(node, where, {node.inputs[at]: Bounds(exactly(value))})
        for (node, at), value in fillers.items()
    }


def breaks_on_filler(
    path: Collection[Node], filled: Mapping[Node, Bounds], where: list[Condition], facts: Analysis
) -> Node | None:
    """Return a later operation that a filler's result may overflow, or take out of its domain."""
    for node in sorted(path, key=lambda each: facts.traits(each).key):
        on_path = [each for each in node.inputs if each in path]
        if node in filled or not on_path:
            continue
        singularity = facts.singularity(node) if node.op in SINGULAR else None
        if singularity and singularity.operand in path and singularity.family is not Family.NORM:
            bounds = facts.bounds_analysis.under(singularity.operand, where, filled)
            is_guarded = bounds.guard and singularity.family is not Family.EXPONENTIAL
            if not (is_guarded or singularity.is_excluded_by(bounds.range)):
                return node
        is_power = node.op is Op.POW and (patterns.number(node.inputs[1]) or 2) > 1
        if is_power or patterns.squared(node, facts.trait_analysis):
            base = facts.bounds_analysis.under(on_path[0], where, filled).range
            if max(-base.low, base.high) > _LARGEST_BASE:
                return node
    return None
