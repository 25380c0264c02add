"""Runs the rules on one graph, leaving out the calls in which nothing new can be found."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from gradlint.engine.ownership import Owned, is_reportable, one_for_each_cause, own
from gradlint.facts import Facts
from gradlint.frameworks.ops import GRADIENTS, UNKNOWNS, Op
from gradlint.graph.nodes import Frame, Node
from gradlint.outline.module import Module
from gradlint.rulebook.rule import Rule


class Checker:
    def __init__(self, module: Module, rules: Sequence[Rule]) -> None:
        self._module = module
        self._rules: dict[Op, list[Rule]] = defaultdict(list)
        for rule in rules:
            for op in rule.operations:
                self._rules[op].append(rule)

    def hazards(self, facts: Facts) -> list[Owned]:
        """Return the hazards of a graph that are reported in the file being checked."""
        # What becomes of a gradient is up to the caller of the function that takes it.
        takers = (node.frame for node in facts.graph.nodes if node.op in GRADIENTS)
        frames = {frame for taker in takers for frame in taker.stack()}
        for frame in facts.graph.frames:
            if self._reports(frame) or (
                frame.caller in frames and _is_given_evidence(frame, facts)
            ):
                frames.add(frame)
        nodes = (node for node in facts.graph.nodes if node.op in self._rules)
        found = self._check((node for node in nodes if node.frame in frames), facts)
        # A helper's own hazard on one of these would be the real cause.
        related = dict.fromkeys(
            node
            for each in found
            for node in (each.operation, *each.hazard.covers, *each.hazard.follows)
            if node.frame not in frames
        )
        found += self._check(related, facts)
        return [each for each in one_for_each_cause(found) if self._reports(each.owner)]

    def _reports(self, frame: Frame) -> bool:
        return frame.module is self._module and is_reportable(frame)

    def _check(self, nodes: Iterable[Node], facts: Facts) -> list[Owned]:
        return [
            own(rule, hazard, facts)
            for node in nodes
            for rule in self._rules.get(node.op, ())
            for hazard in rule.check(node, facts)
        ]


def _is_given_evidence(frame: Frame, facts: Facts) -> bool:
    """Whether a call passes anything that the callee would not suspect when checked alone."""
    if frame.is_passed_function:
        return True
    for node in frame.passed:
        if node.op is Op.SIZE or (node.op in UNKNOWNS and not (node.label or node.name)):
            continue
        bounds = facts.bounds(node)
        is_special = bounds.range.point is not None and abs(bounds.range.low) <= 1
        if bounds.reaches or bounds.dips or (is_special and not isinstance(node.value, bool)):
            return True
        if facts.flow.follows_singularity(node):
            return True
    return False
