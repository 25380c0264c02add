"""Searches backward from a value for something that has a gradient."""

from __future__ import annotations

from collections.abc import Iterable

from gradlint.activity.callers import Callers
from gradlint.activity.calls import callees, constructors, is_record, matches
from gradlint.activity.files import Ref
from gradlint.activity.foreign import behaviour_of, is_without_gradient
from gradlint.activity.search import End, Enter, Jump, Leave, Moves, Search, Spot, inner
from gradlint.activity.targets import UNKNOWN, class_of_receiver, hands_back
from gradlint.frameworks import contracts
from gradlint.reasons import Why
from gradlint.summary.terms import SLICE, Form

Needs = frozenset[Ref] | None
"""Parameters of which one must have a gradient. None if there is one whatever is passed."""
_LOCAL: Needs = frozenset()
"""Marks a search that ends at the parameters of the function that it starts in."""


class Varied(Search):
    final = (Why.VARIED,)
    has_ends_in_callees = False

    def __init__(self, callers: Callers) -> None:
        super().__init__(callers.effort)
        self._callers = callers
        self._targets = callers.targets

    def needs(self, values: Iterable[Spot]) -> Needs:
        ends = [end for it in values for end in self.ends(it._replace(needs=_LOCAL))]
        return (
            None if any(it.why is Why.VARIED for it in ends) else frozenset(it.ref for it in ends)
        )

    def is_met(self, needs: Needs) -> bool:
        return needs is None or any(self.ends(Spot(each)) for each in in_order(needs))

    def moves(self, spot: Spot) -> Moves:
        ref, path, *_ = spot
        form, _, label, keys, *_ = ref.term
        if form is Form.PARAMETER:
            yield Leave(spot)
        elif form is Form.WATCHED:
            yield End(Why.VARIED, ref)
        elif form is Form.CALL:
            yield from () if ref.is_off else self._of_call(spot)
        elif form is Form.ATTRIBUTE:
            yield from self._of_attribute(spot)
        elif form is Form.METHOD:
            yield spot.to(ref.inputs[0])
        elif form is Form.FUNCTION:  # a property, or what `scan(step, ...)` gives
            yield from (spot.to(ref.beside(each)) for each in ref.function.results)
        elif form is Form.CLASS:
            yield End(Why.VARIED, ref)
        elif form is Form.ITEM:
            yield spot.to(ref.inputs[0], (None, *path[1:]) if label == SLICE else (label, *path))
        elif form is Form.PACK and _is_to_be_filled(ref):
            yield End(Why.VARIED, ref)
        elif form is Form.PACK:
            rests = (inner(path, key) for key in keys)
            yield from (
                spot.to(it, rest)
                for it, rest in zip(ref.inputs, rests, strict=True)
                if rest is not None
            )
        elif form is Form.ARITHMETIC:
            yield from () if ref.is_off else (spot.to(each, ()) for each in ref.inputs)
        elif form is not Form.FIELD:
            yield from map(spot.to, ref.inputs[: 1 if form is Form.STORE else None])

    def _of_attribute(self, spot: Spot) -> Moves:
        ref, path, *_ = spot
        members = [*self._targets.members(ref)]
        stores = [each for each in members if isinstance(each, Ref)]
        yield from (Jump(Spot(each, path)) for each in stores)
        values = [each.inputs[0] for each in stores if each.term.form is Form.STORE]
        forms = {it.term.form for each in values for it in (each, *each.inputs)}
        is_foreign = any(
            isinstance(it, str) and (it == UNKNOWN or "()" in it) and not is_without_gradient(it)
            for it in members
        )
        if Form.FIELD in forms or is_foreign:
            owner = ref.inputs[0]
            is_unseen = owner.term.form is Form.MODULE or (
                not stores and owner.term.form is Form.PARAMETER and class_of_receiver(owner)
            )
            yield End(Why.VARIED, ref) if is_unseen else spot.to(owner, (ref.term.label, *path))
        elif values and all(each.term.form is Form.LITERAL and each.at for each in values):
            yield End(Why.VARIED, ref)  # it starts as None, so other code sets it

    def _of_call(self, spot: Spot) -> Moves:
        call, path, *_ = spot
        for callee in callees(self._targets, call):
            if isinstance(callee, str):
                found = behaviour_of(call, callee)
                kept = [it for at, it in enumerate(call.inputs) if hands_back(call, at, callee)]
                if kept and callee.rpartition(".")[2] in contracts.WRAPPERS:
                    yield from (spot.to(each, ()) for each in kept)
                elif inner(path, found.part) is not None:
                    yield from [End(Why.VARIED, call)] if found.is_source else ()
                    yield from (spot.to(call.inputs[at], ()) for at in sorted(found.passed))
            elif callee.term.form is Form.FUNCTION:
                yield from (
                    Enter(call, spot.to(callee.beside(it))) for it in callee.function.results
                )
            else:
                yield from self._of_object(spot, callee)

    def _of_object(self, spot: Spot, class_: Ref) -> Moves:
        call, path, *_ = spot
        name = path[0] if path and isinstance(path[0], str) else ""
        stores = [each for each in self._targets.in_class(class_, name) if isinstance(each, Ref)]
        yield from (Jump(Spot(each, path[1:])) for each in stores)
        bases = self._targets.foreign_bases(class_)
        is_plain = is_record(self._targets, class_) and (
            stores or not bases or "NamedTuple" in bases[0]
        )
        if is_plain or (stores and not constructors(self._targets, class_)):
            for key, each in list(zip(call.term.keys, call.inputs, strict=True))[1:]:
                yield from (
                    []
                    if (rest := inner(path, None if key == "*" else key)) is None
                    else [spot.to(each, rest)]
                )
        elif not stores and not any(map(is_without_gradient, bases)):
            yield End(Why.VARIED, call)

    def through(self, call: Ref, exit_: Spot) -> Moves:
        yield from self.arguments(call, exit_)

    def arguments(self, call: Ref, parameter: Spot) -> list[Spot]:
        """Return what a call passes for a parameter, or else its default."""
        ref, path, *_ = parameter
        passed = [
            parameter.to(call.inputs[at], path[len(within) :])
            for at, each, within in matches(self._targets, call, ref.scope)
            if each == ref
        ]
        return passed or [parameter.to(each) for each in ref.inputs[:1]]

    def climb(self, exit_: Spot) -> Moves:
        parameter = exit_.ref
        if exit_.needs == _LOCAL:
            yield End(Why.CALLED, parameter)
            return
        for why, place, _ in self._callers.of(parameter.scope):
            if why is Why.CALLED:
                yield from self.arguments(place, exit_)
            elif not _is_data(parameter):
                yield End(Why.VARIED, parameter)


def in_order(refs: Iterable[Ref]) -> list[Ref]:
    return sorted(refs, key=lambda each: (each.file.path, each.at))


def _is_to_be_filled(container: Ref) -> bool:
    """As after `found = []` and `collect(model, found)`."""
    users = [] if container.term.inputs else container.users
    return len(users) > 1 and any(each.term.form is Form.CALL for each in users)


def _is_data(parameter: Ref) -> bool:
    """Whether even unseen callers pass no gradient: it is a setting, or a trainer's batch."""
    is_setting = any(each.at and each.term.form is Form.LITERAL for each in parameter.inputs[:1])
    is_batch = parameter.scope.term.label == contracts.BATCH_HOOK
    return is_setting or (is_batch and not class_of_receiver(parameter))
