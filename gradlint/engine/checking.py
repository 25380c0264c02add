"""Runs the rules on the graphs of a file, except in calls where nothing new can be found."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from gradlint.analysis.idioms.infinities import infinite_fills
from gradlint.analysis.patterns import unwrap
from gradlint.callers.deepening import calls_that_matter
from gradlint.engine.entries import callers_first
from gradlint.ir.nodes import Frame, Graph, Node, Syntax
from gradlint.lower.following import Wanted
from gradlint.lower.lowering import Lowering
from gradlint.lower.relevance import Relevance
from gradlint.ops import GRADIENTS, ROOTS, SELECTIONS, UNKNOWNS, Op
from gradlint.outline.definitions import ClassOutline, FunctionOutline
from gradlint.outline.module import Module
from gradlint.outline.vocabulary import vocabulary
from gradlint.policy import names
from gradlint.policy.context import is_test_file
from gradlint.policy.placement import Owned, hidden_by_guess, is_reportable, own, starts_at_root
from gradlint.rulebook.facts import Facts
from gradlint.rulebook.rule import Rule, needs_of
from gradlint.settings import Settings

Rules = Mapping[Op, Sequence[Rule]]
_MOST_ROUNDS = 4
"""Each follows one more level of long helpers."""


class _Checked(NamedTuple):
    graph: Graph
    found: list[Owned]
    read: set[FunctionOutline]
    leaked: set[FunctionOutline | ClassOutline]

    @property
    def has_empty_parameter(self) -> bool:
        return any(
            unwrap(it.inputs[0]).options.uninitialised for it in self.graph.stored if it.inputs
        )


class Checker:
    """Serves one file."""

    def __init__(
        self,
        lowering: Lowering,
        rules: Sequence[Rule],
        settings: Settings,
        *,
        with_low: bool,
        keeps: bool = False,
    ) -> None:
        self._lowering = lowering
        self._module = lowering.checked
        self._settings = settings
        self._rules = rules
        self._with_low = with_low
        self._needed = needs_of(rules)
        self._relevance = Relevance(lowering, vocabulary(self._needed))
        self._alone: dict[FunctionOutline | None, list[Owned]] = {}
        self._kept: dict[FunctionOutline | None, _Checked] | None = {} if keeps else None

    def forget(self, edited: FunctionOutline) -> None:
        """Drop what an edit of one function can change."""
        self._relevance = Relevance(self._lowering, vocabulary(self._needed))
        # Whether a long helper is followed depends on what it calls, too.
        stale = {it for it in self._module.functions if it.contents.mentioned({edited.name})}
        stale.add(edited)
        # And any method may fill a parameter that a constructor makes.
        self._kept = {
            function: each
            for function, each in (self._kept or {}).items()
            if stale.isdisjoint(each.read) and not each.has_empty_parameter
        }
        if edited in self._lowering.shared.read:
            self._alone.clear()

    def graphs(self) -> Iterator[tuple[Graph, list[Owned]]]:
        """Lower and check each function. A private one is judged in its callers here, if any."""
        relevance = self._relevance
        if is_test_file(self._module) and not self._with_low:  # all else is of low confidence there
            needed = needs_of(filter(starts_at_root, self._rules))
            relevance = Relevance(self._lowering, vocabulary(needed))
        seen: set[FunctionOutline | None] = set()
        leaked: set[FunctionOutline | ClassOutline] = set()
        functions = list(callers_first(self._module))
        public = [each for each in functions if not each.is_private]
        for function in (*public, None, *functions[len(public) :]):
            is_judged = function and function.is_private and function in seen
            is_due = not is_judged or function in leaked
            if is_due and relevance.is_candidate(self._module, function):
                checked = (self._kept or {}).get(function) or self._check(function)
                if self._kept is not None:
                    self._kept[function] = checked
                seen.update(frame.function for frame in checked.graph.frames)
                leaked |= checked.leaked
                yield checked.graph, checked.found

    def hazards_alone(self, helper: Frame) -> list[Owned]:
        """Return what is found in a function of another file, when that file is checked."""
        module, function = helper.module, helper.function
        if function not in self._alone:
            shared = self._lowering.shared._replace(checked=module, leaked=set())
            is_own = function is not None and not function.is_private
            graph = self._lowering.lower_in(shared, function) if is_own else Graph()
            found = self._found(Facts(graph, self._settings, names.suggests), module)
            self._alone[function] = [each for each in found if is_reportable(each.owner, module)]
        return self._alone[function]

    def _check(self, function: FunctionOutline | None) -> _Checked:
        """Return the hazards of a function, with those in other files that may be their causes."""
        calls: set[Syntax] = set()
        shared = self._lowering.shared._replace(wanted=Wanted(calls), leaked=set(), read=set())
        for _ in range(_MOST_ROUNDS):
            facts = Facts(self._lowering.lower_in(shared, function), self._settings, names.suggests)
            found = self._found(facts, self._module)
            if (more := calls_that_matter(facts, found, self._relevance)) <= calls:
                break
            calls |= more
        if self._with_low and facts.trait_analysis.guesses:
            # A guess never silences: what shows only without the guesses is left to --strict.
            unguessed = Facts(facts.graph, self._settings, names.suggests_beyond_doubt)
            found += hidden_by_guess(self._found(unguessed, self._module), found, facts)
        return _Checked(facts.graph, found, shared.read, shared.leaked)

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
