"""Combines and narrows bounds."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

from gradlint.analysis.domains import Bounds
from gradlint.analysis.domains.evidence import NO_EVIDENCE, Cause, Evidence, Witness, strongest
from gradlint.analysis.domains.passage import Passage
from gradlint.analysis.domains.structure import Structure
from gradlint.ir.nodes import Node
from gradlint.ops import Op
from gradlint.ops.formats import round_to
from gradlint.ops.intervals import Range, exactly, union
from gradlint.reasons import Reason, Why


def of_branches(node: Node, parts: Sequence[tuple[Bounds, bool]]) -> Bounds:
    """Return the bounds of one of several values, each marked if the defaults can lead to it."""
    usual = [each for each, by_default in parts if by_default] or [each for each, _ in parts]
    if all(each.is_epsilon for each in usual):
        return min(usual, key=lambda each: each.written is not None)
    usual_range = union(each.range for each in usual)
    avoids_zero = all(each.avoids_zero for each in usual)
    evidence = NO_EVIDENCE
    for part, by_default in parts:
        # What the default arguments prevent is the choice of whoever passes others.
        if part.reaches and (by_default or not avoids_zero):
            evidence = evidence.join(
                part.evidence if by_default else part.evidence.within(usual_range)
            )
    guard = next((each.guard for each in usual if each.guard), None)
    if avoids_zero:
        guard = guard or Why.GUARDED_BY_DEFAULT.at(node)
    return Bounds(
        union(each.range for each, _ in parts),
        Evidence(evidence.reaches, strongest(*(each.evidence.below_zero for each in usual))),
        Structure(None if evidence.reaches else guard, _nonzero_element(node, parts)),
        reduce(Passage.join, (each.passage for each, _ in parts)),
        premise=next((each.premise for each in usual if each.premise), None),
    )


def _nonzero_element(node: Node, parts: Sequence[tuple[Bounds, bool]]) -> Reason | None:
    """As after `if not mask.any(): mask = ones_like(mask)`."""
    reasons = [it.structure.nonzero_element for it, _ in parts if not it.range.excludes_zero]
    may_mix = node.op is not Op.MERGE and len(reasons) > 1  # a `where` may pick the zeros of each
    return reasons[0] if reasons and all(reasons) and not may_mix else None


def of_selection(node: Node, parts: Sequence[Bounds]) -> Bounds:
    """Return the bounds of a tensor some of whose elements were replaced."""
    joined = of_branches(node, [(each, True) for each in parts])
    joined = joined._replace(range=union(each.range for each in parts), written=None)
    guard = Why.REPLACED.at(node)
    kept = [each for each in parts if each.passage.flows]
    if kept and any(not each.passage.flows and each.range.point != 0 for each in parts):
        return joined.guarded(guard)
    others = [each for each in parts if each.range.point != 0]
    if len(others) == 1 and node.op is Op.FILL and others[0].passage.flows and not joined.zero:
        zero = Witness(Cause.FILLED, node, Why.EXACT_ZEROS.at(node))
        stop = Why.CUT_OFF.at(node)
        return Bounds(joined.range, Evidence.of_zero(zero), passage=Passage(stop=stop))
    # A safe norm ends in `where(is_zero, 0, n)`. That is 0 again, whatever kept `n` off it.
    if len(others) == 1 and kept == others and others[0].guard:
        return Bounds(joined.range, passage=Passage(stop=Why.CUT_OFF.at(node)))
    if len(kept) in (0, len(parts)) and not any(each.range.excludes_zero for each in parts):
        return joined
    is_guarded = all(each.avoids_zero for each in kept or parts)
    doubt = Why.CHOSEN_ELEMENTS.at(node)
    return joined.doubted(doubt)._replace(structure=Structure(guard if is_guarded else None))


def confined(bounds: Bounds, to: Range, premise: Reason) -> Bounds:
    range_ = bounds.range.intersect(to)
    if range_.is_empty:  # the code cannot run, so any answer is right
        range_ = to if not to.is_empty else bounds.range
    return bounds._replace(range=range_, evidence=bounds.evidence.within(range_), premise=premise)


def as_assumed(node: Node, bounds: Bounds) -> Bounds:
    assert node.assumption is not None
    _, text, values, is_nonzero = node.assumption
    reason = Why.ASSUMED.at(node, text)
    bounds = confined(bounds, values, reason)
    if is_nonzero:
        return bounds._replace(evidence=NO_EVIDENCE, structure=Structure(reason, reason))
    return bounds


def in_format(bounds: Bounds, dtype: str | None) -> Bounds:
    """Round a constant as a tensor's operation does."""
    if bounds.written is None:
        return bounds
    rounded = round_to(bounds.written, dtype)
    return bounds if rounded == bounds.range.low else bounds._replace(range=exactly(rounded))
