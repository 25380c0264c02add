"""Combines and narrows bounds."""

from __future__ import annotations

from collections.abc import Sequence

from gradlint.facts import ranges
from gradlint.facts.evidence import Bounds, Witness, is_epsilon, strongest
from gradlint.facts.ranges import Range, exactly, round_to


def of_branches(parts: Sequence[tuple[Bounds, bool]]) -> Bounds:
    """Return the bounds of one of several values, each marked if the defaults can lead to it."""
    usual = [each for each, by_default in parts if by_default] or [each for each, _ in parts]
    if all(map(is_epsilon, usual)):
        return min(usual, key=lambda each: each.written is not None)
    usual_range = ranges.union(each.range for each in usual)
    guarded = all(each.is_guarded or each.range.excludes_zero for each in usual)
    reaches: dict[float, Witness] = {}
    for part, by_default in parts:
        for point, witness in part.reaches.items():
            # What the default arguments prevent is the choice of whoever passes others.
            if by_default or (usual_range.contains(point) and not guarded):
                reaches[point] = strongest(reaches.get(point), witness) or witness
    return Bounds(
        ranges.union(each.range for each, _ in parts),
        reaches,
        strongest(*(each.dips for each in usual)),
        is_guarded=not reaches and (guarded or any(each.is_guarded for each in usual)),
        flows=any(each.flows for each, _ in parts),
        is_shielded=all(each.is_shielded for each, _ in parts),
    )


def of_selection(parts: Sequence[Bounds]) -> Bounds:
    """Return the bounds of a tensor some of whose elements were replaced."""
    joined = of_branches([(each, True) for each in parts])._replace(
        range=ranges.union(each.range for each in parts), written=None
    )
    if any(not each.flows and each.range.point != 0 for each in parts):
        # The author replaced the elements that they knew to be singular.
        return Bounds(joined.range, is_guarded=True, flows=joined.flows)
    if any(not each.flows or each.range.excludes_zero for each in parts):
        return doubted(joined)._replace(
            is_guarded=all(
                each.is_guarded or each.range.excludes_zero for each in parts if each.flows
            )
        )
    return joined


def doubted(bounds: Bounds) -> Bounds:
    reaches = {point: witness.doubted() for point, witness in bounds.reaches.items()}
    return bounds._replace(reaches=reaches, dips=bounds.dips and bounds.dips.doubted())


def confined(bounds: Bounds, to: Range) -> Bounds:
    range_ = bounds.range.intersect(to)
    if range_.is_empty:  # the code cannot run, so any answer is right
        range_ = to if not to.is_empty else bounds.range
    reaches = {point: each for point, each in bounds.reaches.items() if range_.contains(point)}
    dips = bounds.dips if range_.low < 0 else None
    return bounds._replace(range=range_, reaches=reaches, dips=dips)


def in_precision(bounds: Bounds, dtype: str | None) -> Bounds:
    """Round a constant as a tensor's operation does."""
    if bounds.written is None:
        return bounds
    rounded = round_to(bounds.written, dtype)
    return bounds if rounded == bounds.range.low else bounds._replace(range=exactly(rounded))
