"""Decides in which function a hazard is reported, and gathers the reasons that weigh it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gradlint.finding import Confidence, Place
from gradlint.ir.nodes import Frame, Node, Syntax
from gradlint.ops import ROOTS, Op
from gradlint.outline.module import Module
from gradlint.policy.confidence import RANKS, is_shown, occurrence_of, verdict
from gradlint.reasons import Activity, Occurrence, Reason, Site, Why
from gradlint.rulebook.facts import Facts
from gradlint.rulebook.hazard import Hazard
from gradlint.rulebook.rule import Rule, needs_of


class Owned(NamedTuple):
    """A hazard, with the call in which all of its evidence can be seen."""

    rule: Rule
    hazard: Hazard
    owner: Frame
    facts: Facts
    reasons: Sequence[Reason]
    """For and against the singular value."""
    activity: Reason
    """At first only what the graph shows."""
    path: Sequence[tuple[Site | Place, str]] = ()
    """The calls from the operation up to where its gradient is taken, if that is known."""
    is_on_gradient_path: bool = True
    """False for a hazard that is the lack of such a path, or that lies in an optimizer."""

    @property
    def confidence(self) -> Confidence | None:
        return verdict(self.reasons, self.activity, self.hazard.confidence)

    @property
    def operation(self) -> Node:
        return self.hazard.operation or self.hazard.node

    @property
    def operations(self) -> tuple[Node, ...]:
        return (self.operation, *self.hazard.covers)

    @property
    def is_low(self) -> bool:
        return self.confidence is None or not is_shown(self.confidence, strict=False)

    @property
    def is_likely(self) -> bool:
        """Whether the singular value is believed to occur, whoever takes the gradient."""
        stated = self.hazard.confidence
        return occurrence_of(self.reasons, stated) >= Occurrence.ORDINARY and stated != "low"

    @property
    def is_ordinary_division(self) -> bool:
        """Whether it is a bare quotient, of which nothing in the code expects the divisor's 0."""
        is_division = self.hazard.node.op is Op.DIV and self.operation is self.hazard.node
        return is_division and occurrence_of(self.reasons) is Occurrence.ORDINARY

    @property
    def merit(self) -> tuple[int, ...]:
        """Of several views of one hazard, that with the most is reported."""
        is_idle = self.activity.says is Activity.IDLE
        return RANKS[self.confidence], self.is_likely, not is_idle, bool(self.path)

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
    reasons = [each for each in hazard.reasons if isinstance(each.says, Occurrence)]
    if occurrence_of(reasons) is Occurrence.RULED_OUT:
        return None
    stated = next((each for each in hazard.reasons if isinstance(each.says, Activity)), None)
    if stated or starts_at_root(rule):
        activity = stated or Why.DIFFERENTIATED.at(operation)
        return Owned(rule, hazard, owner, facts, reasons, activity, is_on_gradient_path=False)
    subject = hazard.poisons or hazard.node
    reasons += filter(None, [facts.traits(subject).presumed])
    root = facts.flow.root(subject)
    path = _path_to(root.node, owner) if root else []
    return Owned(rule, hazard, owner, facts, reasons, facts.flow.demand(subject), path)


def _path_to(root: Node, frame: Frame) -> list[tuple[Site, str]]:
    calls = [
        (Site(it.caller, it.call), "called here") for it in frame.stack() if it.caller and it.call
    ]
    end = Site(root.frame, root.syntax)
    return [*(each for each in calls if each[0] != end), (end, "and differentiated here")]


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
