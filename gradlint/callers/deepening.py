"""Chooses the long helpers to follow after all, so that a helper's length changes no verdict."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from gradlint.analysis.gradients.mask_sides import sides
from gradlint.analysis.search import nearby
from gradlint.analysis.traits import known_inputs
from gradlint.ir.nodes import Node, Syntax
from gradlint.lower.relevance import Relevance
from gradlint.ops import ELEMENTWISE, UNKNOWNS
from gradlint.policy.placement import Owned
from gradlint.rulebook.facts import Facts


def calls_that_matter(facts: Facts, found: Sequence[Owned], singular: Relevance) -> set[Syntax]:
    """Return the unfollowed calls that make an unsafe operand, use a hazard, or may hold one."""
    unfollowed = facts.graph.unfollowed
    if not unfollowed:
        return set()
    near = {each for operation in facts.exposed for each in _sources(operation)}
    for each in found:
        near.update(() if each.is_low else nearby(each.operation, facts.users))
    return {
        call.syntax
        for call, (function, module) in unfollowed.items()
        if call in near
        or (
            singular.may_hold(function, module)
            and facts.flow.is_live(call)
            and _may_break(call, facts)
        )
    }


def _sources(operation: Node) -> Iterator[Node]:
    for operand in operation.inputs:
        yield from nearby(operand, known_inputs)


def _may_break(call: Node, facts: Facts) -> bool:
    """Whether a call is given a singular value, or has its result masked."""
    later = nearby(call, lambda at: facts.users(at) if at is call or at.op in ELEMENTWISE else ())
    is_masked = any(side.value in later for each in later for side in sides(each, facts))
    return is_masked or any(
        not witness.reason.is_doubt and witness.origin.op not in UNKNOWNS
        for each in call.inputs
        for witness in facts.bounds(each).reaches.values()
    )
