"""Judges a hazard again in each caller, with the calls that lead to it followed.

So the questions for a caller are the ordinary ones: does a gradient come back to the operation,
and does the rule still find its hazard there? While a caller leaves both open, its own are asked.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gradlint.callers.lookup import Lookup, Unit, Unsearchable
from gradlint.frameworks.contracts import FORWARD_METHODS
from gradlint.ir.nodes import Frame, Node
from gradlint.ir.reasons import Basis, Demand, Occurrence, Reason, Site
from gradlint.lower.following import Wanted
from gradlint.lower.lowering import Lowering
from gradlint.lower.objects.classes import method_alone
from gradlint.outline.custom_gradients import has_custom_gradient
from gradlint.outline.definitions import FunctionOutline
from gradlint.policy import names
from gradlint.policy.callers import Answer, with_answers
from gradlint.policy.context import context_of
from gradlint.policy.placement import Owned
from gradlint.rulebook.facts import Facts
from gradlint.settings import Settings

_MOST_CALLERS = 48
_MOST_TO_RAISE = 3
"""Once a caller leaves a hazard open, or shows signs of inference, more can only raise it."""
_DEEPEST = 8

Chain = tuple[Unit, ...]
"""The function with the hazard, one that calls it, and so on."""


class _Seen(NamedTuple):
    facts: Facts
    calls: list[Frame]
    """Those of the function whose callers were sought."""
    is_leaked: bool


@dataclass
class _Search:
    """The state of the inquiry into one hazard."""

    owned: Owned
    callers_left: int = _MOST_CALLERS
    asked: set[tuple[Unit, Unit]] = field(default_factory=set)
    postponed: list[tuple[Chain, Answer]] = field(default_factory=list)

    def hurry(self) -> None:
        self.callers_left = min(self.callers_left, _MOST_TO_RAISE)

    def spend(self) -> None:
        self.callers_left -= 1
        if self.callers_left < 0:
            raise Unsearchable("there are too many callers to ask")


class Inquiry:
    """Serves the hazards of one file."""

    def __init__(self, lowering: Lowering, settings: Settings) -> None:
        self._lowering = lowering
        self._settings = settings
        self._lookup = Lookup(lowering)
        self._twins: list[tuple[Node, Facts]] = []
        self._seen: dict[tuple[Chain, frozenset[FunctionOutline]], _Seen] = {}

    @property
    def sought(self) -> set[str]:
        return self._lookup.sought

    def settle(self, owned: Owned) -> Owned | None:
        """Return the hazard with what its callers say, or None if they silence it."""
        module, function = owned.owner.module, owned.owner.function
        if function is None:
            return owned
        start = Unit(module, function, self._lookup.class_of(module, function))
        self._twins = []
        settled = with_answers(owned, self._answers(_Search(owned), start))
        return settled and settled._replace(in_callers=self._twins)

    def _answers(self, search: _Search, start: Unit) -> Iterator[Answer]:
        for answer in self._follow(search, (start,), Answer(search.owned.demand)):
            yield answer
            if answer.reason.says is Demand.UNKNOWN:
                search.hurry()
        search.hurry()
        for chain, fallback in search.postponed:
            yield from self._climb(search, chain, fallback)

    def _follow(self, search: _Search, chain: Chain, fallback: Answer) -> Iterator[Answer]:
        if fallback.reason.says is Demand.INFERENCE:
            search.postponed.append((chain, fallback))
        else:
            yield from self._climb(search, chain, fallback)

    def _climb(self, search: _Search, chain: Chain, fallback: Answer) -> Iterator[Answer]:
        """Ask depth first, as one open end settles it. `fallback` stands if nobody calls."""
        is_called = False
        try:
            if len(chain) > _DEEPEST or search.callers_left <= 0:
                raise Unsearchable("there are too many callers to ask")
            for caller in self._lookup.callers(chain[-1]):
                if any(each.function is caller.function is not None for each in chain):
                    continue
                search.spend()
                for answer, onward in self._ask(search.owned, (*chain, caller)):
                    is_called = True
                    if onward is None:
                        yield answer
                    elif (chain[-1], onward) not in search.asked:
                        search.asked.add((chain[-1], onward))
                        yield from self._follow(search, (*chain, onward), answer)
        except Unsearchable as obstacle:
            yield fallback.left_open(str(obstacle))
        else:
            yield from () if is_called else (fallback,)

    def _ask(self, owned: Owned, chain: Chain) -> Iterator[tuple[Answer, Unit | None]]:
        """Yield an answer for each call in the last unit, and where to go on if it is open."""
        module, function, _ = caller = chain[-1]
        if function and has_custom_gradient(module, function):
            text = "the caller has a gradient of its own"
            yield (
                Answer(Reason(Demand.NEVER, Site(Frame(module, function), function.syntax), text)),
                None,
            )
            return
        facts, calls, is_leaked = self._lower(chain, _helpers(owned))
        if is_leaked:
            site = Site(Frame(module, function), function.syntax) if function else owned.operation
            yield Answer(Reason(Demand.UNKNOWN, site, "this hands the layer to unknown code")), None
        is_exported = any(map(self._lookup.is_exported, chain[:-1])) if calls else False
        for call in calls:
            top = [*call.stack()][-1]
            onward = caller if top.function is function else Unit(top.module, top.function)
            for answer in self._judge(owned, call, facts, trusts_values=not is_exported):
                yield answer, onward if answer.is_open else None

    def _judge(
        self, owned: Owned, call: Frame, facts: Facts, *, trusts_values: bool
    ) -> Iterator[Answer]:
        assert call.caller is not None and call.call is not None
        site = Site(call.caller, call.call)
        *_, outermost = (Site(it.caller, it.call) for it in call.stack() if it.caller and it.call)
        twins = [
            each
            for each in facts.graph.nodes
            if _is_twin(each, owned.hazard.node)
            and call in each.frame.stack()
            and any(frame.function is owned.owner.function for frame in each.frame.stack())
        ]
        is_entered = any(
            each.function is owned.owner.function and call in each.stack()
            for each in facts.graph.frames
        )
        # A closure that is only returned or stored is not entered, and may still be called.
        if not twins and not is_entered and _is_closure(owned.owner):
            yield Answer(Reason(Demand.UNKNOWN, site, "this makes the closure, and hands it on"))
        elif not twins and trusts_values:
            text = "this call does not lead to the operation"
            yield Answer(Reason(Occurrence.UNLIKELY, site, text, Basis.CALLERS))
        for node in twins:
            self._twins.append((node, facts))
            demand = context_of(node, node.frame, facts.flow.demand(node), facts.graph)
            doubt = None if demand.says is Demand.NEVER else _doubt(owned, node, facts, site)
            if doubt and trusts_values:
                yield Answer(doubt)
            elif demand.says is Demand.ROOT and (
                doubt or any(each.is_guessed for each in node.frame.stack())
            ):
                yield Answer(
                    Reason(Demand.UNKNOWN, site, "this may call it, and differentiates the result"),
                    is_final=True,
                )
            elif demand.says is Demand.NEVER:
                yield Answer(demand._replace(site=outermost) if demand.site is node else demand)
            else:
                yield Answer(demand, node.frame)

    def _lower(self, chain: Chain, helpers: frozenset[FunctionOutline]) -> _Seen:
        if (chain, helpers) not in self._seen:
            *called, caller = chain
            _, callee, class_ = called[-1]
            assert callee is not None
            shared = self._lowering.shared
            functions = {each for it in called if it.function for each in it.function.lineage()}
            is_named = callee.name not in FORWARD_METHODS
            methods = {
                it.function.name: replace(
                    method_alone(shared.heap, it.class_, it.function), module=it.module
                )
                for it in called
                if it.class_ and it.function and it.function.name not in FORWARD_METHODS
            }
            wanted = Wanted(functions=functions | helpers, methods=methods)
            shared = shared._replace(checked=caller.module, wanted=wanted, leaked=set())
            graph = self._lowering.lower_in(shared, caller.function, caller.class_)
            calls = [each for each in graph.frames if each.function is callee and each.caller]
            is_leaked = not is_named and class_ is not None and class_.outline in shared.leaked
            self._seen[chain, helpers] = _Seen(
                Facts(graph, self._settings, names.suggests), calls, is_leaked
            )
        return self._seen[chain, helpers]


def _helpers(owned: Owned) -> frozenset[FunctionOutline]:
    """Return the functions that hold the hazard's parts. A caller sees them from further away."""
    nodes = (owned.operation, owned.hazard.node, *(node for node, _ in owned.hazard.evidence))
    frames = (frame for node in nodes for frame in node.frame.stack())
    return frozenset(it.function for it in frames if it.function and it.caller)


def _is_twin(node: Node, original: Node) -> bool:
    return node.syntax is original.syntax and node.op is original.op


def _is_closure(frame: Frame) -> bool:
    return frame.function is not None and [*frame.function.lineage()][-1] is not frame.function


def _doubt(owned: Owned, node: Node, facts: Facts, call: Site) -> Reason | None:
    """Return why the values of one call do not make the hazard, if they do not."""
    doubts = [
        next((each for each in hazard.reasons if each.is_doubt), None)
        for hazard in owned.rule.check(node, facts)
    ]
    if not all(doubts):
        return None
    if not doubts and not facts.traits(node).has_gradient:
        return Reason(
            Occurrence.UNLIKELY, call, "this passes nothing that has a gradient", Basis.CALLERS
        )
    found = next(iter(doubts), None)
    return found or Reason(
        Occurrence.UNLIKELY, call, "this passes no singular value", Basis.CALLERS
    )
