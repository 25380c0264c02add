"""Runs the rules on one graph, leaving out the calls in which nothing new can be found."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from gradlint.ir.nodes import Frame, Graph, Node
from gradlint.ops import GRADIENTS, UNKNOWNS, Op
from gradlint.outline.module import Module
from gradlint.policy import names
from gradlint.policy.placement import Owned, hidden_by_guess, is_reportable, own
from gradlint.rulebook.facts import Facts
from gradlint.rulebook.rule import Rule, needs_of
from gradlint.settings import Settings

Rules = Mapping[Op, Sequence[Rule]]


class Checker:
    def __init__(self, module: Module, rules: Sequence[Rule], settings: Settings) -> None:
        self._module = module
        self._settings = settings
        self._rules = rules
        self._needed = needs_of(rules)

    def hazards(self, graph: Graph, *, with_low: bool) -> list[Owned]:
        """Return the hazards of a graph, with those in other files that may be their causes."""
        present = self._needed.intersection([node.op for node in graph.nodes])
        if not present:
            return []
        facts = Facts(graph, self._settings, names.suggests)
        found = self._found(facts, present)
        if with_low and facts.trait_analysis.guesses:
            # A guess never silences: what shows only without the guesses is left to --strict.
            unguessed = Facts(graph, self._settings, names.suggests_beyond_doubt)
            found += hidden_by_guess(self._found(unguessed, present), found, facts)
        return found

    def _found(self, facts: Facts, present: frozenset[Op]) -> list[Owned]:
        rules: dict[Op, list[Rule]] = defaultdict(list)
        for rule in self._rules:
            if rule.needs is None or not present.isdisjoint(rule.needs):
                for op in rule.operations:
                    rules[op].append(rule)
        frames = _Frames(self._module, facts)
        found: list[Owned] = []
        for node in facts.graph.nodes:
            if node.op not in rules or frames.is_left_out(node.frame):
                continue
            # A product or an index is quicker to check than its call is to judge.
            if node.op not in present or node.frame in frames:
                found += [each for each in _check(node, rules, facts) if node.frame in frames]
        # A helper's own hazard on one of these would be the real cause.
        related = dict.fromkeys(
            node
            for each in found
            for node in (*each.operations, *each.hazard.follows)
            if node.frame not in frames
        )
        return found + [each for node in related for each in _check(node, rules, facts)]


def _check(node: Node, rules: Rules, facts: Facts) -> Iterator[Owned]:
    for rule in rules.get(node.op, ()):
        for hazard in rule.check(node, facts):
            if owned := own(rule, hazard, facts):
                yield owned


class _Frames:
    """The calls of a graph in which something new can be found. Asking is costly, so it is lazy."""

    def __init__(self, module: Module, facts: Facts) -> None:
        self._module = module
        self._facts = facts
        self._in_graph = set(facts.graph.frames)
        # What becomes of a gradient is up to the caller of the function that takes it.
        takers = (node.frame for node in facts.graph.nodes if node.op in GRADIENTS)
        self._known = {frame: True for taker in takers for frame in taker.stack()}

    def is_left_out(self, frame: Frame) -> bool:
        """Whether a call is already known not to be among them."""
        return self._known.get(frame) is False

    def __contains__(self, frame: Frame) -> bool:
        if frame not in self._known:
            caller = frame.caller
            self._known[frame] = frame in self._in_graph and (
                is_reportable(frame, self._module)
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
        if bounds.evidence or (is_special and not isinstance(node.value, bool)):
            return True
    return False
