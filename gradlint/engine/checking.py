"""Runs the rules on the graphs of a file, except in calls where nothing new can be found."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from gradlint.analysis.idioms.infinities import infinite_fills
from gradlint.config.declared import declared_in
from gradlint.engine.entries import callers_first
from gradlint.ir.nodes import Frame, Graph, Node
from gradlint.lower.lowering import Lowering
from gradlint.lower.relevance import Relevance
from gradlint.ops import GRADIENTS, ROOTS, SELECTIONS, UNKNOWNS, Op
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module
from gradlint.outline.vocabulary import vocabulary
from gradlint.policy import names
from gradlint.policy.placement import Owned, is_reportable, own
from gradlint.rulebook.facts import Facts
from gradlint.rulebook.rule import Rule, needs_of
from gradlint.settings import Settings

Rules = Mapping[Op, Sequence[Rule]]


class Checker:
    """Serves one file."""

    def __init__(
        self,
        lowering: Lowering,
        rules: Sequence[Rule],
        settings: Settings,
        *,
        with_low: bool,
    ) -> None:
        self._lowering = lowering
        self._module = lowering.checked
        self._settings = settings
        self._rules = rules
        self._with_low = with_low
        self._needed = needs_of(rules)
        self._relevance = Relevance(lowering, vocabulary(self._needed))
        self._alone: dict[FunctionOutline | None, list[Owned]] = {}

    def graphs(self) -> Iterator[tuple[Facts, list[Owned]]]:
        """Lower and check each function. A private one is judged in its callers here, if any."""
        seen: set[FunctionOutline | None] = set()
        leaked: set[FunctionOutline] = set()
        functions = list(callers_first(self._module))
        public = [each for each in functions if not each.is_private]
        for function in (*public, None, *functions[len(public) :]):
            is_judged = function and function.is_private and function in seen
            is_due = not is_judged or function in leaked
            if is_due and self._relevance.is_candidate(self._module, function):
                graph = self._lowering.lower(function)
                seen.update(node.frame.function for node in graph.nodes if node.tapes is not None)
                leaked |= graph.leaked
                facts = Facts(graph, self._settings, names.suggests)
                yield facts, self._found(facts, self._module)

    def hazards_alone(self, helper: Frame) -> list[Owned]:
        """Return what is found in a function of another file, when that file is checked."""
        module, function = helper.module, helper.function
        if function not in self._alone:
            is_own = function is not None and not function.is_private
            graph = self._lowering.lower(function, module) if is_own else Graph()
            found = self._found(Facts(graph, self._settings, names.suggests), module)
            self._alone[function] = [each for each in found if is_reportable(each.owner, module)]
        return self._alone[function]

    def _found(self, facts: Facts, module: Module) -> list[Owned]:
        present = self._needed.intersection([node.op for node in facts.graph.nodes])
        if not present:
            return []
        rules: dict[Op, list[Rule]] = defaultdict(list)
        for rule in self._rules:
            if rule.needs is None or not present.isdisjoint(rule.needs):
                for op in rule.operations:
                    rules[op].append(rule)
        frames = _Frames(module, facts)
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
        nodes = facts.graph.nodes
        takers = {node.frame for node in nodes if node.op in GRADIENTS or node.autocast}
        if sum(node.op in ROOTS for node in nodes) > 1 or takers:  # so is a second derivative
            takers |= {node.frame for node in nodes if facts.order(node) > 1}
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
        if facts.float_format(node).floor or (
            node.op in SELECTIONS and infinite_fills(node, facts)
        ):
            return True
        is_special = bounds.range.point is not None and abs(bounds.range.low) <= 1
        if bounds.evidence or (is_special and not isinstance(node.value, bool)):
            return True
    return False


def lowering_of(module: Module, importer: Importer, settings: Settings) -> Lowering:
    return Lowering(module, importer, settings.module_aliases, declared_in(settings))
