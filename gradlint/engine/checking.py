"""Runs the rules on one graph, leaving out the calls in which nothing new can be found."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from gradlint.engine.candidates import needs_of
from gradlint.engine.ownership import Owned, is_reportable, one_for_each_cause, own
from gradlint.facts import Facts
from gradlint.frameworks.ops import GRADIENTS, UNKNOWNS, Op
from gradlint.ir.nodes import Frame, Graph, Node
from gradlint.outline.module import Module
from gradlint.rulebook.rule import Rule
from gradlint.settings import Settings

Rules = Mapping[Op, Sequence[Rule]]


class Checker:
    def __init__(self, module: Module, rules: Sequence[Rule], settings: Settings) -> None:
        self._module = module
        self._settings = settings
        self._rules = rules
        self._needed = needs_of(rules)

    def hazards(self, graph: Graph) -> list[Owned]:
        """Return the hazards of a graph that are reported in the file being checked."""
        present = self._needed.intersection([node.op for node in graph.nodes])
        if not present:
            return []
        rules: dict[Op, list[Rule]] = defaultdict(list)
        for rule in self._rules:
            if rule.needs is None or not present.isdisjoint(rule.needs):
                for op in rule.operations:
                    rules[op].append(rule)
        facts = Facts(graph, self._settings)
        frames = _Frames(self._module, facts)
        found: list[Owned] = []
        for node in graph.nodes:
            if node.op not in rules or frames.is_left_out(node.frame):
                continue
            # A product or an index is quicker to check than its call is to judge.
            if node.op not in present or node.frame in frames:
                found += [each for each in _check(node, rules, facts) if node.frame in frames]
        # A helper's own hazard on one of these would be the real cause.
        related = dict.fromkeys(
            node
            for each in found
            for node in (each.operation, *each.hazard.covers, *each.hazard.follows)
            if node.frame not in frames
        )
        found += [each for node in related for each in _check(node, rules, facts)]
        return [each for each in one_for_each_cause(found) if frames.reports(each.owner)]


def _check(node: Node, rules: Rules, facts: Facts) -> list[Owned]:
    return [
        own(rule, hazard, facts)
        for rule in rules.get(node.op, ())
        for hazard in rule.check(node, facts)
    ]


class _Frames:
    """The calls of a graph in which something new can be found. Asking is costly, so it is lazy."""

    def __init__(self, module: Module, facts: Facts) -> None:
        self._module = module
        self._facts = facts
        self._in_graph = set(facts.graph.frames)
        # What becomes of a gradient is up to the caller of the function that takes it.
        takers = (node.frame for node in facts.graph.nodes if node.op in GRADIENTS)
        self._known = {frame: True for taker in takers for frame in taker.stack()}

    def reports(self, frame: Frame) -> bool:
        return frame.module is self._module and is_reportable(frame)

    def is_left_out(self, frame: Frame) -> bool:
        """Whether a call is already known not to be among them."""
        return self._known.get(frame) is False

    def __contains__(self, frame: Frame) -> bool:
        if frame not in self._known:
            caller = frame.caller
            self._known[frame] = frame in self._in_graph and (
                self.reports(frame)
                or (
                    caller is not None and caller in self and _is_given_evidence(frame, self._facts)
                )
            )
        return self._known[frame]


def _is_given_evidence(frame: Frame, facts: Facts) -> bool:
    """Whether a call passes anything that the callee would not suspect when checked alone."""
    if frame.is_passed_function or any(map(facts.flow.follows_singularity, frame.passed)):
        return True
    for node in frame.passed:
        if node.op is Op.SIZE or (node.op in UNKNOWNS and not (node.label or node.name)):
            continue
        bounds = facts.bounds(node)
        is_special = bounds.range.point is not None and abs(bounds.range.low) <= 1
        if bounds.reaches or bounds.dips or (is_special and not isinstance(node.value, bool)):
            return True
    return False
