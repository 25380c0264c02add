"""Runs recorded calls again, with their gradients, and leaves no trace of that."""

from __future__ import annotations

import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch

from ..origins import Origin, Where
from ..replaying import CannotReplay, quietly
from . import private
from .elements import Elements, is_bad, operand
from .tape import Call, Value, random_state, substituted, tensors_in

_LOST = "the step was not recorded in full"


class Replay:
    def __init__(self, backward_limit: Any) -> None:
        self.elements = Elements(Replay.run.__code__, backward_limit)
        self._tensors: dict[int, Any] = {}
        self._results: dict[int, list[Any]] = {}
        self._failure: Exception | None = None
        self._seen: list[tuple[Value, Call | None]] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        state = random_state()
        try:
            with ExitStack() as stack:
                stack.enter_context(private.uncompiled())
                stack.enter_context(quietly())
                for device in ("cpu", "cuda"):
                    stack.enter_context(torch.autocast(device, enabled=False))
                stack.enter_context(torch.enable_grad())
                stack.enter_context(self.elements)
                yield
        finally:
            self.elements.restore()
            _set_random_state(state)

    def tensors(self, values: Sequence[Value]) -> list[Any]:
        """Make some values again, from the nearest ones that are known to be finite."""
        for call in _calls_behind(values):
            if id(call) not in self._results:
                try:
                    self._results[id(call)] = self.run(call)
                except Exception as error:  # Its result may still be at hand.
                    self._failure = self._failure or error
                    self._results[id(call)] = []
        return [self._tensor(value, None) for value in values]

    def run(self, call: Call) -> list[Any]:
        def tensor(value: Any) -> Any:
            if not isinstance(value, Value):
                if (parameter := value()) is None:
                    raise CannotReplay(_LOST)
                return parameter
            found = self._tensor(value, call)
            if value is call.target:
                self._tensors[id(call)] = found = self._tensors.get(id(call), found.clone())
            return found

        args, kwargs = substituted((call.args, call.kwargs), weakref.ref, tensor)
        given = [
            self._tensor(each, call) if isinstance(each, Value) else argument
            for each, argument in zip(call.args, args)
        ]
        operands = None if call.kind.is_opaque else lambda: list(map(operand, given))
        self.elements.call = Where(call.stack, call.kind.name.strip("_"), operands)
        if call.random:
            _set_random_state(call.random)
            if generator := kwargs.get("generator"):
                kwargs["generator"] = torch.Generator(generator.device).set_state(call.random[2])
        with ExitStack() as stack:
            stack.enter_context(torch.set_grad_enabled(call.varied))
            for device, dtype in call.autocast:
                stack.enter_context(torch.autocast(device, dtype, cache_enabled=False))
            result = call.function(*args, **kwargs)
        return [self._tensors[id(call)]] if call.target is not None else list(tensors_in(result))

    def blame(self, tensors: Sequence[Any]) -> Origin | None:
        with private.unobserved():
            return self.elements.blame([each for each in tensors if each is not None])

    def first_holder(self, origin: Origin) -> tuple[Value, Any, Call | None] | None:
        """Return the batch in which some data came, or else the form in which the model met it."""
        holders = [
            (value, self._tensors[id(value)], user)
            for value, user in self._seen
            if not value.varied and self.blame([self._tensors[id(value)]]) is origin
        ]
        labelled = [each for each in holders if each[0].label]
        met = [each for each in holders if each[2] is None or each[2].varied]
        return next(iter(labelled + met), None)

    def _tensor(self, value: Value, user: Call | None) -> Any:
        if id(value) not in self._tensors:
            with private.unobserved():
                self._tensors[id(value)] = self._find(value, user)
        self._seen.append((value, user))
        return self._tensors[id(value)]

    def _find(self, value: Value, user: Call | None) -> Any:
        known = value.tensor()
        with suppress(KeyError, IndexError):
            again = self._results[id(value.call)][value.index]
            if known is None or not known.is_leaf or (is_bad(known) and is_bad(again)):
                return again
        if known is None:
            # A running mean has moved on since, but its present value will mostly do.
            known = value() if value.kept is None else value.kept
            if known is None:
                raise self._failure or CannotReplay(_LOST)
            known = known.detach().nan_to_num(1.0, 1.0, 1.0)
        if value.varied and not (known.is_leaf and known.requires_grad):
            if self._failure and value.call and value.call.args is not None:
                raise self._failure
            known = known.detach().requires_grad_()
        elif not value.varied:
            known = known.detach()
        is_filled = value.call is not None and value.call.kind.name.endswith(("full", "full_like"))
        self.elements.admit(
            known, value, Where(user.stack if user else (), ""), is_filled=is_filled
        )
        return known


def _calls_behind(values: Sequence[Value]) -> list[Call]:
    calls: dict[int, Call] = {}
    pending = list(values)
    with private.unobserved():
        while pending:
            value = pending.pop()
            call, known = value.call, value.tensor()
            if call is None or call.args is None or id(call) in calls:
                continue
            if known is None or (value.varied and not known.is_leaf) or is_bad(known):
                calls[id(call)] = call
                pending += call.inputs
    return sorted(calls.values(), key=lambda call: call.number)


def _set_random_state(state: tuple[Any, Any, Any]) -> None:
    torch.set_rng_state(state[0])
    if state[1] is not None:
        torch.cuda.set_rng_state(state[1])
