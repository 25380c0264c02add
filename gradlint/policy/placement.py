"""Decides in which function a hazard is reported, and gathers the reasons that weigh it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gradlint.analysis.search import search
from gradlint.ir.nodes import Frame, Node, Syntax
from gradlint.ir.reasons import Demand, Occurrence, Reason, Site
from gradlint.ops import ROOTS, Op
from gradlint.outline.module import Module
from gradlint.policy.confidence import Verdict, verdict
from gradlint.policy.context import context_of
from gradlint.rulebook.facts import Facts
from gradlint.rulebook.hazard import Hazard
from gradlint.rulebook.rule import Rule, needs_of


class Owned(NamedTuple):
    """A hazard, with the call in which all of its evidence can be seen."""

    rule: Rule
    hazard: Hazard
    owner: Frame
    verdict: Verdict
    facts: Facts
    path: Sequence[tuple[Site, str]] = ()
    """The calls from the operation up to where its gradient is taken, if that is known."""
    in_callers: Sequence[tuple[Node, Facts]] = ()
    """The same node in each caller that was asked."""

    @property
    def demand(self) -> Reason:
        return next(each for each in self.verdict.reasons if isinstance(each.says, Demand))

    @property
    def operation(self) -> Node:
        return self.hazard.operation or self.hazard.node

    @property
    def operations(self) -> tuple[Node, ...]:
        return (self.operation, *self.hazard.covers)

    @property
    def is_low(self) -> bool:
        return not self.verdict.is_default

    @property
    def is_likely(self) -> bool:
        """Whether the singular value is believed to occur, whoever takes the gradient."""
        says = (each.says for each in self.verdict.reasons if isinstance(each.says, Occurrence))
        return all(each >= Occurrence.ORDINARY for each in says) and self.hazard.confidence != "low"

    @property
    def merit(self) -> tuple[int, ...]:
        """Of several views of one hazard, that with the most is reported."""
        return (
            self.verdict.rank,
            self.is_likely,
            self.demand.says is not Demand.NEVER,
            bool(self.path),
        )

    def site(self, node: Node) -> Syntax:
        """Return the owner's code for a node: its own, or the call that leads to it."""
        for frame in node.frame.stack():
            if frame.caller is self.owner and frame.call is not None:
                return frame.call
        return node.syntax


def starts_at_root(rule: Rule) -> bool:
    """Whether a rule looks only where a gradient is taken, so that no sign of inference counts."""
    return needs_of([rule]) <= ROOTS


def own(rule: Rule, hazard: Hazard, facts: Facts) -> Owned | None:
    operation = hazard.operation or hazard.node
    stack = list(operation.frame.stack())
    if hazard.node.frame not in stack and stack[-1] not in hazard.node.frame.stack():
        stack = list(hazard.node.frame.stack())
    needed = (hazard.node, *(node for node, _ in hazard.evidence))
    owner = stack[max(_first_holder(node, stack) for node in needed)]
    if operation.chosen_for is owner and owner.caller is not None:
        owner = owner.caller
    path: list[tuple[Site, str]] = []
    reasons = [each for each in hazard.reasons if isinstance(each.says, Occurrence)]
    if stated := next((each for each in hazard.reasons if isinstance(each.says, Demand)), None):
        demand = context_of(operation, owner, stated, facts.graph)
    elif starts_at_root(rule):
        demand = Reason(Demand.ROOT, operation, "a gradient is taken here")
    else:
        demand = context_of(operation, owner, facts.flow.demand(hazard.node), facts.graph)
        path = path_to(demand, owner) if demand.says is Demand.ROOT else []
    weighed = verdict([*reasons, demand], hazard.confidence)
    return weighed and Owned(rule, hazard, owner, weighed, facts, path)


def path_to(root: Reason, frame: Frame) -> list[tuple[Site, str]]:
    calls = [
        (Site(it.caller, it.call), "called here") for it in frame.stack() if it.caller and it.call
    ]
    end = Site(root.site.frame, root.site.syntax)
    return [*(each for each in calls if each[0] != end), (end, "and differentiated here")]


def hidden_by_guess(unguessed: list[Owned], found: Sequence[Owned], facts: Facts) -> list[Owned]:
    """Return the hazards that show only when no name is read, each doubted by the nearest guess."""
    known = {node for each in found for node in each.operations}
    return [
        each._replace(verdict=weighed)
        for each in unguessed
        if known.isdisjoint(each.operations)
        and (guess := next(_guesses_around(each.hazard.node, facts), None))
        and (weighed := verdict([*each.verdict.reasons, guess._replace(says=Occurrence.UNLIKELY)]))
    ]


def _guesses_around(node: Node, facts: Facts) -> Iterator[Reason]:
    guesses = facts.trait_analysis.guesses
    around = search(node, lambda at: (*at.inputs, *facts.users(at))).nodes
    yield from (guesses[each] for each in around if each in guesses)
    yield from guesses.values()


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


def is_reportable(owner: Frame, checked: Module) -> bool:
    """Whether this call is the only chance to report: a public function is also checked alone."""
    is_private = owner.function is not None and owner.function.is_private
    return owner.module is checked and (owner.caller is None or owner.is_callback or is_private)
