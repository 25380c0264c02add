"""Finds where a function is called, by following it as a value from its definition."""

from __future__ import annotations

from collections.abc import Iterator

from gradlint.activity.audience import Audience
from gradlint.activity.calls import callees, constructors, matches
from gradlint.activity.carrier import Carrier
from gradlint.activity.files import Ref
from gradlint.activity.foreign import behaviour_of
from gradlint.activity.loads import Loads
from gradlint.activity.search import End, Enter, Moves, Spot, inner
from gradlint.activity.targets import hands_back, is_property
from gradlint.frameworks import contracts, framework_of
from gradlint.frameworks.python import NUMPY
from gradlint.reasons import Why
from gradlint.summary.terms import Form

_MOST_STEPS = 2000
"""Who calls a function that travels farther than this is left open."""


class Callers(Carrier):
    """Its ends are where a function is called, differentiated, or handed to unknown code."""

    def __init__(self, loads: Loads, audience: Audience) -> None:
        super().__init__(loads, audience)
        self._found: dict[Ref, list[End]] = {}

    def of(self, function: Ref) -> Iterator[End]:
        """Yield each way into a function, the cheapest to find first."""
        if self.audience.is_root(function):
            yield End(Why.DIFFERENTIATED, function)
        if not self.is_sure and (why := self.audience.for_outsiders(function)):
            yield End(why, function)
        if function not in self._found:
            self._found[function] = []  # so that a function that returns itself ends the search
            self._found[function] = [*dict.fromkeys(self._uses(function))]
        yield from self._found[function]
        own = (each.ref for each in self._found[function] if not each.ref.file.is_aside)
        if not self.is_sure and all(each.scope == function for each in own):
            yield End(self.audience.without_callers(function), function)

    def _followed(self, value: Ref) -> list[End]:
        return self.ends(Spot(value), _MOST_STEPS)

    def _uses(self, function: Ref) -> Iterator[End]:
        name, owner = str(function.term.label), function.beside(function.function.owner)
        if is_property(function):
            for store in (each for each in function.users if each.term.form is Form.STORE):
                loads, are_all = self.loads.of(store)
                yield from (End(Why.CALLED, each) for each in loads)
                yield from [] if are_all else [End(Why.TOO_COMMON, function)]
        elif owner.at and (name == "__init__" or name in contracts.FORWARD_METHODS):
            yield from self._uses_of_class(function, owner, name)
        else:
            yield from self._followed(function)

    def _uses_of_class(self, method: Ref, owner: Ref, name: str) -> Iterator[End]:
        """Nobody spells `forward` or `__init__` but the class's own family."""
        subclasses = self.targets.subclasses(owner)
        yield from [End(Why.TOO_COMMON, method)] if subclasses is None else []
        for each in (owner, *(subclasses or ())):
            for end in self._followed(each) if method in self.targets.functions(each, name) else ():
                is_built = end.why is Why.CALLED and name != "__init__"
                yield from self._followed(end.ref) if is_built else [end]
        for each in (*self.targets.lineage(owner), *(subclasses or ())):
            own = [it for it in each.file.summary.functions.values() if it.owner == each.at]
            receivers = [each.beside(first) for it in own for first in it.parameters[:1]]
            for callee in (*each.file.named(name, Form.METHOD), *receivers):
                calls = (it for it in callee.users if it.term.form is Form.CALL)
                for call in (it for it in calls if it.inputs[0] == callee):
                    yield from [End(Why.CALLED, call)] * (method in callees(self.targets, call))

    def at_other(self, spot: Spot, user: Ref) -> Moves:
        form, _, label, *_ = user.term
        if form is Form.ATTRIBUTE and spot.path[:1] == (label,):
            yield spot.to(user, inner(spot.path, label))
        elif form in (Form.ATTRIBUTE, Form.METHOD) and label in contracts.THE_LAYER_ITSELF:
            yield spot.to(user)
        elif form is Form.METHOD and label in contracts.RETURN_SELF:
            yield spot.to(user.users[0], ())
        elif form is Form.METHOD and label in contracts.FITTING_METHODS:
            is_own = any(isinstance(each, Ref) for each in self.targets.of(user))
            yield from [] if is_own else [End(Why.HANDED_ON, user.users[0])]

    def at_call(self, spot: Spot, call: Ref, position: int) -> Moves:
        if position and call.inputs[0].term.label in contracts.OPTIMIZER_MAKERS:
            yield End(Why.NOT_FOR_TRAINING, call)
            return
        for callee in callees(self.targets, call) if position else ():
            if isinstance(callee, str):
                yield from self._at_foreign(spot, call, position, callee)
                continue
            is_class = callee.term.form is Form.CLASS
            functions = constructors(self.targets, callee) if is_class else [callee]
            yield from [] if functions else [End(Why.HANDED_ON, call)]
            for each in functions:
                for at, parameter, path in matches(self.targets, call, each):
                    if at == position:
                        yield Enter(call, spot.to(parameter, (*path, *spot.path)))
        yield from [] if position else [End(Why.CALLED, call)]

    def _at_foreign(self, spot: Spot, call: Ref, position: int, path: str) -> Moves:
        found = behaviour_of(call, path)
        is_stored = call.inputs[0].term.label in contracts.CONTAINER_METHODS
        if position in found.roots:
            yield End(Why.DIFFERENTIATED, call)
        elif framework_of(path) is NUMPY:  # as in `table.pipe(f)`, which passes it no tensor
            yield End(Why.NOT_FOR_TRAINING, call)
        elif hands_back(call, position, path):
            yield spot.to(call, ())
        elif position in found.passed and not is_stored:
            yield End(Why.WRAPPED if found.is_known else Why.HANDED_ON, call)

    def through(self, call: Ref, exit_: Spot) -> Moves:
        yield exit_.to(call)

    def climb(self, exit_: Spot) -> Moves:
        for end in self.of(exit_.ref.scope):
            if end.why is Why.CALLED:
                yield exit_.to(end.ref)
            elif not end.why.is_against:
                is_call = end.why in (Why.WRAPPED, Why.DIFFERENTIATED)
                yield End(Why.HANDED_ON, end.ref) if is_call else end
                if not (self.is_sure or end.ref.file.is_aside):
                    return
