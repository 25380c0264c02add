"""Searches forward from a value for a place where a gradient is taken, or may be."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Protocol

from gradlint.activity.callers import Callers
from gradlint.activity.calls import callees, constructors, matches
from gradlint.activity.carrier import Carrier
from gradlint.activity.files import Ref
from gradlint.activity.foreign import Behaviour, behaviour_of
from gradlint.activity.loads import MOST_FILES
from gradlint.activity.search import End, Enter, Jump, Moves, Spot, inner
from gradlint.activity.targets import UNKNOWN
from gradlint.activity.varied import Needs, Varied, in_order
from gradlint.frameworks import contracts
from gradlint.reasons import Activity, Why
from gradlint.summary.terms import ANY_NAME, Form

_NOT_IDLE = {each for each in Why if each.says in (Activity.ACTIVE, Activity.OPEN)}
_MAY_BE_FOR_LAYERS = (Why.DIFFERENTIATED, Why.OFFERED, Why.REGISTERED, Why.TOO_COMMON)


class Signs(Protocol):
    """What policy makes of names. A class comes first in `classes`, and then its bases."""

    def after(
        self, earlier: Why | None, functions: Sequence[str], classes: Sequence[str], module: str
    ) -> Why | None: ...

    def of_division(self) -> Why | None: ...

    def is_lasting(self, sign: Why) -> bool: ...


class Useful(Carrier):
    """Each spot carries what it `needs`, so one caller's gradient never meets another's root."""

    def __init__(
        self, callers: Callers, varied: Varied, signs: Signs, *, in_reverse_only: bool
    ) -> None:
        super().__init__(callers.loads, callers.audience)
        self._callers = callers
        self._varied = varied
        self._signs = signs
        self.final = (Why.DIFFERENTIATED,) if self.is_sure else _NOT_IDLE
        self.is_for_final_only = self.is_sure
        self._in_reverse_only = in_reverse_only

    def arrived(self, spot: Spot) -> Spot:
        """Return a spot with the sign that its function gives it. A sure path heeds none."""
        if self.is_sure:
            return spot
        functions, classes, scope = [], [], spot.ref.scope
        while scope.at:
            functions.append(str(scope.term.label))
            if owner := scope.function.owner:
                classes = self.targets.family_names(scope.beside(owner))
            scope = scope.scope
        module = self.targets.files.dotted_name(scope.file)
        return spot._replace(sign=self._signs.after(spot.sign, functions, classes, module))

    def moves(self, spot: Spot) -> Moves:
        if spot.sign and self._signs.is_lasting(spot.sign):  # nothing farther on can change that
            yield End(spot.sign, spot.ref)
            return
        for move in super().moves(spot):
            if isinstance(move, End):
                yield _signed(self._checked(move, spot), spot.sign)
            elif isinstance(move, Jump) and spot.sign in (None, Why.BESIDE_LAYERS):
                yield Jump(self.arrived(move.spot))
            else:
                yield move

    def climb(self, exit_: Spot) -> Moves:
        for move in self._at_callers(exit_):
            yield self.arrived(move) if isinstance(move, Spot) else _signed(move, exit_.sign)

    def _checked(self, end: End, spot: Spot) -> End:
        """Turn an open end round, if it cannot show that a gradient may be taken."""
        if end.why.says is not Activity.OPEN:
            return end
        if end.ref.file.is_aside:
            return end._replace(why=Why.ONLY_IN_TESTS)
        is_on = self._runs_with_gradients(spot.ref.scope)
        return end if is_on else end._replace(why=Why.SWITCHED_OFF_BY_CALLERS)

    def _runs_with_gradients(self, function: Ref) -> bool:
        functions = [function]
        for each in functions:
            for why, place, _ in self._callers.of(each) if each.at else ():
                if why is not Why.CALLED and not why.is_against:
                    return True
                if why is Why.UNUSED:
                    return True
                if why is Why.CALLED and not place.is_off and place.scope not in functions:
                    functions.append(place.scope)
        return not all(each.at for each in functions)

    def stored(self, spot: Spot) -> Moves:
        if self.is_sure or self._runs_with_gradients(spot.ref.scope):
            yield from super().stored(spot._replace(needs=None))
        else:
            yield End(Why.SWITCHED_OFF_BY_CALLERS, spot.ref)

    def at_other(self, spot: Spot, user: Ref) -> Moves:
        form, _, label, *_ = user.term
        is_named = spot.path and isinstance(spot.path[0], str) and label != ANY_NAME
        if form is Form.ARITHMETIC:
            yield End(Why.SWITCHED_OFF, user) if user.is_off else spot.to(user, ())
        elif form is Form.METHOD:
            yield spot.to(user)
        elif form is Form.ATTRIBUTE and (not is_named or spot.path[0] == label):
            yield spot.to(user, spot.path[1:])

    def at_call(self, spot: Spot, call: Ref, position: int) -> Moves:
        for callee in callees(self.targets, call):
            if isinstance(callee, str):
                yield from self._at_foreign(spot, call, position, callee)
            elif callee.term.form is Form.FUNCTION:
                yield from self._into(spot, call, position, callee)
            elif functions := constructors(self.targets, callee):
                for each in functions:
                    yield from self._into(spot, call, position, each)
            else:
                key = call.term.keys[position]
                yield spot.to(call, (None if key == ANY_NAME else key, *spot.path))

    def _into(self, spot: Spot, call: Ref, position: int, function: Ref) -> Moves:
        if not position and call.inputs[0].term.form is not Form.METHOD:
            yield spot.to(call)  # what a wrapped function gives
        for at, parameter, path in matches(self.targets, call, function):
            if at == position:
                yield Enter(call, spot.to(parameter, (*path, *spot.path)))

    def _at_foreign(self, spot: Spot, call: Ref, position: int, path: str) -> Moves:
        found, callee = behaviour_of(call, path), call.inputs[0].term
        if position in found.roots and self._is_hurt_by(found, spot):
            yield End(Why.DIFFERENTIATED, call)
        if position not in found.passed or (found.is_transform and position in found.roots):
            yield End(Why.STOPPED, call)
        elif call.is_off:
            yield End(Why.SWITCHED_OFF, call)
        else:
            is_same = not position and (
                callee.form is not Form.METHOD or callee.label in contracts.RETURN_SELF
            )
            is_same |= path.rpartition(".")[2] in contracts.KEEP_STRUCTURE
            key = call.term.keys[position] if path == "builtins.dict" else found.part
            yield spot.to(
                call,
                (key, *spot.path)
                if key not in (None, ANY_NAME)
                else spot.path
                if is_same and callee.label not in contracts.READ_CONTAINER
                else (),
            )
        if position and not found.is_known and not self.is_sure:
            yield from [] if call.users else [End(Why.HANDED_ON, call)]
            if path == UNKNOWN and callee.form is Form.METHOD:
                yield from self._into_namesakes(spot, call, position)

    def _into_namesakes(self, spot: Spot, call: Ref, position: int) -> Moves:
        """A method of an unknown object may be one of the project's that takes a gradient."""
        files, name = self.targets.files, str(call.inputs[0].term.label)
        paths = set(files.paths_with(name)).intersection(self.audience.root_files)
        if len(paths) > MOST_FILES:
            yield End(Why.TOO_COMMON, call)
            return
        for file in files.nearest_first([*paths], call.file):
            for each in file.named(name, Form.FUNCTION):
                yield from self._into(spot, call, position, each)

    def _is_hurt_by(self, root: Behaviour, spot: Spot) -> bool:
        is_aux = root.has_aux and inner(spot.path, 0) is None
        return not is_aux and not (root.is_forward and self._in_reverse_only)

    def through(self, call: Ref, exit_: Spot) -> Iterator[Spot | End]:
        yield End(Why.SWITCHED_OFF, call) if call.is_off else exit_.to(call)

    def _at_callers(self, exit_: Spot) -> Iterator[Spot | End]:
        function, needs = exit_.ref.scope, exit_.needs
        outer = needs and frozenset(each for each in needs if each.scope != function)
        for end in self._callers.of(function):
            why, place, _ = end
            if why is Why.CALLED and place.term.form is Form.CALL and not place.is_off:
                passed = self._passed(place, function, needs)
                is_met = self._varied.is_met(passed)
                yield (
                    exit_._replace(ref=place, needs=passed)
                    if is_met
                    else End(Why.NO_GRADIENT_PASSED, place)
                )
            elif why is Why.CALLED or why is Why.WRAPPED:
                # A loop such as `scan` passes each part of its state to the next round.
                path = exit_.path[:1] if why is Why.WRAPPED else exit_.path
                left = exit_._replace(path=path, needs=None if outer != needs else needs)
                yield from self.through(place, left)
            elif why is Why.DIFFERENTIATED:
                yield (found := self._at_transform(exit_, place))
                # It is a constant there, and the gradient that is made of it may be trained.
                yield from [exit_.to(place, ())] if found.why is Why.NO_GRADIENT_PASSED else []
            elif why.is_against or (place.file.is_aside and why not in (Why.OFFERED, Why.PUBLIC)):
                yield end._replace(why=why if why.is_against else Why.ONLY_IN_TESTS)
            elif (
                function.term.label == contracts.STEP_WITH_LOGS
                and inner(exit_.path, "loss") is None
            ):
                yield End(Why.NOT_FOR_TRAINING, function)
            else:
                yield end

    def _passed(self, call: Ref, function: Ref, needs: Needs) -> Needs:
        """Restate what a function's result needs in the terms of one caller."""
        if needs is None:
            return None
        own = [Spot(each) for each in in_order(needs) if each.scope == function]
        passed = self._varied.needs(it for each in own for it in self._varied.arguments(call, each))
        return None if passed is None else passed | {it for it in needs if it.scope != function}

    def _at_transform(self, exit_: Spot, place: Ref) -> End:
        function = exit_.ref.scope
        if place.term.form is not Form.CALL:  # a trainer's hook, or a decorator
            is_loss = all(inner(exit_.path, key) is not None for key in (0, "loss"))
            is_loss &= not (self._in_reverse_only and function.function.is_decorated("jacfwd"))
            return End(Why.DIFFERENTIATED if is_loss else Why.STOPPED, place)
        paths = (each for each in callees(self.targets, place) if isinstance(each, str))
        root = behaviour_of(place, next(paths, UNKNOWN))
        if not self._is_hurt_by(root, exit_):
            return End(Why.STOPPED, place)
        signature = function.function
        skipped = bool(signature.owner) and not signature.is_decorated("staticmethod")
        variables = signature.parameters[skipped:][root.variable or 0 :][:1]
        is_varied = (
            exit_.needs is None
            or root.variable is None
            or not variables
            or function.beside(variables[0]) in exit_.needs
        )
        return End(Why.DIFFERENTIATED if is_varied else Why.NO_GRADIENT_PASSED, place)


def _signed(end: End, sign: Why | None) -> End:
    is_answered = sign is Why.BESIDE_LAYERS and end.why in _MAY_BE_FOR_LAYERS
    return end._replace(why=sign) if sign and not (end.why.is_against or is_answered) else end
