"""Carries a value forward through variables, containers and attributes."""

from __future__ import annotations

from gradlint.activity.audience import Audience
from gradlint.activity.files import Ref
from gradlint.activity.loads import Loads
from gradlint.activity.search import End, Jump, Leave, Moves, Search, Spot, inner
from gradlint.reasons import Why
from gradlint.summary.terms import Form


class Carrier(Search):
    """What following a function and following a gradient have in common."""

    def __init__(self, loads: Loads, audience: Audience) -> None:
        super().__init__(loads.effort)
        self.loads = loads
        self.targets = loads.targets
        self.is_sure = loads.is_sure
        self.audience = audience

    def at_call(self, spot: Spot, call: Ref, position: int) -> Moves:
        raise NotImplementedError

    def at_other(self, spot: Spot, user: Ref) -> Moves:
        raise NotImplementedError

    def moves(self, spot: Spot) -> Moves:
        ref, path, *_ = spot
        for user in dict.fromkeys(ref.users):
            form, inputs, label, keys, *_ = user.term
            positions = [at for at, each in enumerate(inputs) if each == ref.at]
            if form is Form.CALL:
                yield from (move for at in positions for move in self.at_call(spot, user, at))
            elif form is Form.PACK:
                yield from (spot.to(user, (keys[at], *path)) for at in positions)
            elif form is Form.ITEM:
                yield from [] if (rest := inner(path, label)) is None else [spot.to(user, rest)]
            elif form is Form.EITHER or form is Form.VARIABLE:
                yield spot.to(user)
            elif form is Form.RETURN:
                yield Leave(spot.to(user))
            elif form not in (Form.STORE, Form.PARAMETER, Form.ESCAPE):
                yield from self.at_other(spot, user)
            elif not positions[0]:  # the other input of these is an owner or an annotation
                yield End(Why.HANDED_ON, user) if form is Form.ESCAPE else spot.to(user)
        if ref.term.form in (Form.STORE, Form.VARIABLE) and ref.term.label:
            yield from self.stored(spot)

    def stored(self, spot: Spot) -> Moves:
        ref = spot.ref
        loads, are_all = self.loads.of(ref)
        if not are_all and not self.is_sure:
            yield End(Why.TOO_COMMON, ref)
        yield from (Jump(spot.to(each)) for each in loads)
        is_definition = any(it.term.form in (Form.FUNCTION, Form.CLASS) for it in ref.inputs[:1])
        if not (loads or ref.users or is_definition) and self.audience.is_library(ref.file):
            yield End(Why.LEFT_FOR_OUTSIDERS, ref)
