"""What each kind of mask keeps and discards, and who else uses the discarded values."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from gradlint.analysis import patterns
from gradlint.analysis.domains import Bounds
from gradlint.analysis.domains.evidence import Witness
from gradlint.analysis.singularities import Singularity
from gradlint.analysis.values.solver import is_selection_by_mask
from gradlint.frameworks.table import Breakage
from gradlint.ir.nodes import Node
from gradlint.ops import SELECTIONS, Op

if TYPE_CHECKING:
    from gradlint.analysis import Analysis


class Side(NamedTuple):
    """A value that a mask keeps only where `condition` is `keep_when`."""

    mask: Node
    value: Node
    condition: Node | None
    """None if the mask replaces whatever is not finite."""
    keep_when: bool = True
    fallback: Node | None = None


class Discarded(NamedTuple):
    """A singular operation on the discarded side of a mask."""

    side: Side
    singularity: Singularity
    breakage: Breakage
    bounds: Bounds
    """Of its operand, where the result is discarded."""
    witness: Witness | None
    path: set[Node]
    """The operation, and those that take its result to the mask."""
    is_tested: bool
    """Whether the mask keeps only regular points."""
    is_exclusive: bool
    """Whether nothing but the mask uses the result, or anything made of it."""
    is_elementwise: bool
    decides_mask: bool
    """Whether the condition is computed from the result."""


def sides(mask: Node, facts: Analysis) -> Iterator[Side]:
    op, inputs = mask.op, mask.inputs
    if op in SELECTIONS and is_selection_by_mask(mask, facts.trait_analysis):
        condition, then, otherwise = inputs
        # In `out[mask] = value`, the value has only the selected elements.
        if op is Op.WHERE or mask.is_part:
            yield Side(mask, then, condition, True, otherwise)
        yield Side(mask, otherwise, condition, False, then)
    elif op is Op.MUL:
        for value, factor in patterns.either_way(mask, Op.MUL):
            if facts.traits(factor).is_mask and not facts.traits(value).is_mask:
                yield Side(mask, value, factor)
    elif op is Op.MULTIPLY_NO_NAN or (op is Op.INDEX and facts.traits(inputs[1]).is_mask):
        yield Side(mask, inputs[0], inputs[1])
    elif op is Op.NAN_TO_NUM:
        yield Side(mask, inputs[0], None)


def is_used_only_by_mask(side: Side, path: set[Node], facts: Analysis, *, live_only: bool) -> bool:
    """Whether the values on a path are used only on it, and by masks like this one."""
    for node in path:
        returned_here = facts.graph.returned.get(node) in set(side.mask.frame.stack())
        if facts.flow.escapes(node) or returned_here:
            return False
        for user in facts.users(node):
            counts = not live_only or (
                facts.flow.is_live(user) and facts.flow.passes_gradient(user)
            )
            is_spelling = user.op is Op.ATTRIBUTE and user.label == "at"  # of `x.at[m].set(c)`
            if (
                user not in path
                and counts
                and not is_spelling
                and not _masks_alike(user, node, side, facts)
            ):
                return False
    return True


def _masks_alike(user: Node, node: Node, side: Side, facts: Analysis) -> bool:
    if user.inputs.count(node) > 1:
        return False
    if user is side.mask:
        return node is side.value
    return side.condition is not None and any(
        other.value is node
        and other.keep_when == side.keep_when
        and other.condition is not None
        and facts.same(other.condition, side.condition)
        for other in sides(user, facts)
    )
