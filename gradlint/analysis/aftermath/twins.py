"""Finds the other operations that the same singular value breaks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from gradlint.analysis import patterns
from gradlint.analysis.exposure import Exposure
from gradlint.analysis.search import reachable
from gradlint.analysis.singularities import Singularity
from gradlint.analysis.values.solver import conditions_at
from gradlint.ir.nodes import Node
from gradlint.ops import ELEMENTWISE, SELECTIONS, SINGULAR, VIEWS

if TYPE_CHECKING:
    from gradlint.analysis import Analysis


def twins_of(singularity: Singularity, facts: Analysis) -> Iterator[Singularity]:
    """Yield the like of `1 / n` beside `x / n`. One under a mask is that mask's business."""
    node = singularity.node
    ruled_out = {(condition, not holds) for condition, holds in conditions_at(node)}
    for equal in facts.equals(patterns.unwrap(singularity.operand)):
        for view in reachable(equal, lambda at: (it for it in facts.users(at) if it.op in VIEWS)):
            for user in facts.users(view):
                is_candidate = user.op in SINGULAR and user.syntax is not node.syntax
                twin = facts.singularity(user) if is_candidate else None
                if (
                    twin
                    and twin.operand is view
                    and not set(twin.points).isdisjoint(singularity.points)
                    and ruled_out.isdisjoint(conditions_at(user))
                    and facts.is_differentiated(user)
                    and isinstance(facts.judgement(twin), Exposure)
                    and not _only_reaches_masks(user, facts)
                ):
                    yield twin


def _only_reaches_masks(node: Node, facts: Analysis) -> bool:
    path = reachable(node, lambda at: () if at.op in SELECTIONS else facts.users(at))
    return all(
        each.op in SELECTIONS or (each.op in ELEMENTWISE and not facts.flow.escapes(each))
        for each in path
    )
