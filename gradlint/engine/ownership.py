"""Decides in which function a hazard is reported, and which hazards share one cause."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from gradlint.facts import Facts
from gradlint.facts.context import is_seldom_differentiated
from gradlint.finding import Confidence
from gradlint.frameworks.ops import Op
from gradlint.ir.nodes import Frame, Node, Syntax
from gradlint.rulebook.hazard import Hazard
from gradlint.rulebook.rule import Rule

# The more specific rule wins. Rules of other packs never hide, and are never hidden.
_SPECIFICITY = {"GRD2": 0, "GRD3": 1, "GRD4": 2, "GRD1": 3}


class Owned(NamedTuple):
    """A hazard, with the call in which all of its evidence can be seen."""

    rule: Rule
    hazard: Hazard
    owner: Frame
    facts: Facts

    @property
    def operation(self) -> Node:
        return self.hazard.operation or self.hazard.node

    @property
    def is_low(self) -> bool:
        return self.hazard.confidence is Confidence.LOW

    def site(self, node: Node) -> Syntax:
        """Return the owner's code for a node: its own, or the call that leads to it."""
        for frame in node.frame.stack():
            if frame.caller is self.owner and frame.call is not None:
                return frame.call
        return node.syntax


def heeds_context(rule: Rule) -> bool:
    """Whether its findings are low in code that is seldom differentiated."""
    # The rules about lost gradients see for themselves that a gradient is taken.
    return not rule.code.startswith("GRD5")


def own(rule: Rule, hazard: Hazard, facts: Facts) -> Owned:
    operation = hazard.operation or hazard.node
    stack = list(operation.frame.stack())
    if hazard.node.frame not in stack and stack[-1] not in hazard.node.frame.stack():
        stack = list(hazard.node.frame.stack())
    needed = (hazard.node, *(node for node, _ in hazard.evidence))
    owner = stack[max(_first_holder(node, stack) for node in needed)]
    if operation.chosen_for is owner and owner.caller is not None:
        owner = owner.caller
    may_be_capped = hazard.confidence is not Confidence.LOW and heeds_context(rule)
    if may_be_capped and is_seldom_differentiated(operation, owner, facts.graph):
        hazard = replace(hazard, confidence=Confidence.LOW)
    return Owned(rule, hazard, owner, facts)


def _first_holder(node: Node, stack: list[Frame]) -> int:
    """Return the position of the innermost call that a node was made in."""
    frames = list(node.frame.stack())
    for position, frame in enumerate(stack):
        if frame in frames:
            # A closure that is passed nothing sees its maker's variables itself.
            while (
                position and not stack[position - 1].arguments and _is_closure(stack[position - 1])
            ):
                position -= 1
            return position
    # A literal that one class's constructor gives to its submodule belongs to that class.
    made_in = node.frame.function.owner if node.frame.function else None
    if node.op is Op.CONSTANT and made_in is not None:
        for position, frame in enumerate(stack):
            if frame.function and frame.function.owner is made_in:
                return position
    return 0


def _is_closure(frame: Frame) -> bool:
    return bool(
        frame.function
        and frame.caller
        and frame.function.parent is frame.caller.function is not None
    )


def is_reportable(owner: Frame) -> bool:
    """Whether this call is the only chance to report: a public function is also checked alone."""
    is_private = owner.function is not None and owner.function.is_private
    return owner.caller is None or owner.is_callback or is_private


def one_for_each_cause(found: Iterable[Owned]) -> list[Owned]:
    """Of the hazards of one graph that have the same cause, keep the most telling."""
    kept: list[Owned] = []
    competing: list[Owned] = []
    for each in found:
        (competing if each.rule.code[:4] in _SPECIFICITY else kept).append(each)
    # A helper's own hazard comes first, as mending it mends its callers.
    competing.sort(
        key=lambda each: (each.is_low, -each.owner.depth, _SPECIFICITY[each.rule.code[:4]])
    )
    claimed: dict[Node, Owned] = {}
    for each in competing:
        nodes = (each.operation, *each.hazard.covers)
        # A mask that hides several operations stands as long as one of them is left to it.
        is_mask = each.hazard.operation is not None
        if not (all if is_mask else any)(node in claimed for node in nodes):
            claimed.update({node: each for node in nodes if node not in claimed})
            kept.append(each)
    result = []
    for each in kept:
        causes = [
            claimed[node]
            for node in each.hazard.follows
            if node in claimed and claimed[node] is not each and claimed[node].is_low <= each.is_low
        ]
        if not causes:
            result.append(each)
        elif all(cause.owner.module is not each.owner.module for cause in causes):
            advice = "Guard the helper that computes it."
            result.append(each._replace(hazard=replace(each.hazard, repair=None, advice=advice)))
    return result
