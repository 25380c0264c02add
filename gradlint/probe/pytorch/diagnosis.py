"""Turns a bad loss or gradient into an observation, by a replay."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from .. import facts
from ..observation import Birth, Observation, Phase
from ..origins import Origin
from ..replaying import DIFFERS, why_not
from ..stacks import Stack, live_frames, name_of, user_frames
from . import hooks
from .elements import array, dtype_name
from .replay import Replay
from .tape import Call, Value, ancestry
from .watcher import ReachedBackward, Watcher

_ENTRIES = ("tensor", "as_tensor", "asarray", "new_tensor", "__new__")
_TOO_OLD = "the record does not reach further back"
_IN_BACKWARD = "an optimizer steps inside the backward pass, and uses up the gradients"


@dataclass
class Evaluation:
    """One call of `backward` or `grad`."""

    roots: Sequence[Value]
    seeds: Sequence[Any]
    spoiled: Sequence[Any]
    """What got a bad gradient: tensors that are leaves, and a `Value` for any other."""
    has_bad_loss: bool
    stack: Stack
    step: Call | None = None
    """The compiled function that took the gradient, if one did."""


def diagnose(watcher: Watcher, evaluation: Evaluation) -> Observation:
    phase: Phase = "forward" if evaluation.has_bad_loss else "backward"
    observation = Observation(phase, 0, user_frames(evaluation.stack))
    try:
        with _replay(watcher) as replay:
            origin = _origin(watcher, replay, evaluation)
        if origin is not None:
            return _explained(watcher, replay, origin, observation)
        reason = DIFFERS
    except Exception as error:
        reason = why_not(error)
    calls = [evaluation.step] if evaluation.step else ancestry(evaluation.roots)
    unseen = [each for each in calls if each.kind.name == "compile"]
    taken = user_frames(unseen[0].stack) if unseen else observation.taken
    return replace(observation, taken=taken, unknown=reason)


def diagnose_weight(watcher: Watcher, weight: Any, taken: Stack) -> Observation:
    values = array(weight)
    birth = Birth([], "", facts.spread(values, ~np.isfinite(values), dtype_name(weight)))
    return _of_weight(watcher, weight, birth, Observation("update", 0, user_frames(taken)))


def is_singular(watcher: Watcher, evaluation: Evaluation) -> bool:
    """Whether the gradient is bad even for a loss scale of 0. Then no scaler can help."""
    try:
        with _replay(watcher) as replay:
            origin = _origin(watcher, replay, evaluation, scale=0.0)
    except Exception:
        return False
    return origin is not None and not (origin.is_overflow and origin.spread.dtype == "float16")


@contextmanager
def _replay(watcher: Watcher) -> Iterator[Replay]:
    replay = Replay(hooks.run_backward.__code__)
    watcher.is_replaying = True
    try:
        with watcher.aside(), replay.running():
            yield replay
    finally:
        watcher.is_replaying = watcher.replays_step = False


def _origin(
    watcher: Watcher, replay: Replay, evaluation: Evaluation, scale: float = 1.0
) -> Origin | None:
    roots = _roots_of_step(watcher, replay, evaluation.step) if evaluation.step else None
    roots = roots or replay.tensors(evaluation.roots)
    if evaluation.has_bad_loss:
        return replay.blame(roots)
    targets = [
        replay.tensors([each])[0] if isinstance(each, Value) else each
        for each in evaluation.spoiled
    ]
    seeds = [each * scale for each in evaluation.seeds]
    gradients = hooks.run_backward(
        tuple(roots), tuple(seeds), False, False, tuple(targets), True, accumulate_grad=False
    )
    return replay.blame(gradients)


def _roots_of_step(watcher: Watcher, replay: Replay, step: Call) -> list[Any]:
    replay.tensors(step.inputs)
    watcher.replays_step = True
    try:
        replay.run(step)
    except ReachedBackward as reached:
        return list(reached.args)
    return []


def _explained(
    watcher: Watcher, replay: Replay, origin: Origin, observation: Observation
) -> Observation:
    holder = origin.holder
    if holder is None:
        return replace(observation, birth=origin.birth())
    tensor = holder() if isinstance(holder, Value) else holder
    if id(tensor) in watcher.tape.writers or watcher.parameters.is_weight(tensor):
        return _of_weight(watcher, tensor, origin.birth(), observation)
    value = holder if isinstance(holder, Value) else watcher.tape.known(holder)
    if value is not None and value is not holder and value.call and value.call.args:
        # Compiled code read it from an attribute or a global.
        with _replay(watcher) as earlier:
            if found := earlier.blame(earlier.tensors([value])):
                return _explained(watcher, earlier, found, observation)
    maker = value.call if value is not None else None
    if maker and maker.kind.name not in _ENTRIES:
        birth = replace(origin.birth(), calls=user_frames(maker.stack))
        birth = replace(birth, operation=maker.kind.name.strip("_"))
        return replace(observation, birth=birth, unknown=_TOO_OLD)
    if value is not None and value.varied and not (tensor is not None and tensor.is_leaf):
        reason = "it comes from code that cannot be watched, such as an extension or another thread"
        return replace(observation, unknown=reason)
    return replace(observation, phase="data", birth=_of_data(replay, origin, tensor))


def _of_data(replay: Replay, origin: Origin, entered: Any) -> Birth:
    birth = origin.birth()
    found = replay.first_holder(origin)
    if found is None:
        return replace(birth, name=_quoted(name_of(entered, live_frames())))
    value, tensor, user = found
    values = array(tensor)
    name = _quoted(name_of(value(), live_frames())) if value() is not None else ""
    stack = user.stack if user else origin.where.stack
    if value.label:
        label, stack = value.label
        name = f"{name} ({label})" if name else label
    spread = facts.spread(values, ~np.isfinite(values), dtype_name(tensor))
    return replace(birth, calls=user_frames(stack), spread=spread, name=name)


def _of_weight(
    watcher: Watcher, weight: Any, birth: Birth, observation: Observation
) -> Observation:
    name, made = watcher.parameters.describe(weight)
    birth = replace(birth, name=_quoted(name or name_of(weight, live_frames())), uses=[])
    writer = watcher.tape.writers.get(id(weight))
    stack = watcher.parameters.last_update(weight) or (writer and writer.stack)
    if not stack or not watcher.updates.gradients:
        stack = (writer and writer.stack) or made
        return replace(observation, birth=replace(birth, calls=user_frames(stack) or birth.calls))
    if any(code is hooks.run_backward.__code__ for code, _ in stack):
        return replace(observation, phase="update", unknown=_IN_BACKWARD)
    update = replace(observation, phase="update", birth=replace(birth, calls=user_frames(stack)))
    causes = [*(writer.inputs if writer else ()), *watcher.parameters.edited_gradient(weight)]
    for value in causes:
        if (tensor := value.tensor()) is None or not torch.isfinite(tensor).all():
            try:
                with _replay(watcher) as earlier:
                    found = earlier.blame(earlier.tensors([value]))
            except Exception:
                continue
            if found and found.holder is None:
                return replace(update, birth=found.birth())
    return update


def _quoted(name: str) -> str:
    return name and f"`{name}`"
