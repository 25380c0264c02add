"""Turns bad tensors into an observation, from the record of the operations that made them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import tensorflow as tf

from .. import facts
from ..journal import Entry
from ..observation import Birth, Observation, Phase
from ..origins import Origin
from ..replaying import quietly, why_not
from ..stacks import Stack, live_frames, name_of, user_frames
from .compiled import PythonCall, tensors_in
from .elements import COMPILED, Elements, Read, array

if TYPE_CHECKING:
    from .watcher import Watcher

_COMPILED = "it is in a `tf.function` that did not fail when it was run again eagerly"


def diagnose(
    watcher: Watcher,
    entries: Sequence[Entry],
    calls: Sequence[tuple[PythonCall, Any, Stack]],
    tensors: Sequence[Any],
    phase: Phase,
    stack: Stack,
) -> Observation:
    """`calls` are those of `tf.function`s among the entries, with their variables."""
    observation = Observation(phase, 0, user_frames(stack))
    with watcher.paused():
        try:
            origin = Elements(entries).blame(tensors, stack)
        except Exception as error:
            return replace(observation, unknown=why_not(error))
        assert origin
        if origin.where.name == COMPILED and origin.holder is None:
            inner = _inside(watcher, calls, phase)
            if inner is None:
                return replace(
                    observation, taken=user_frames(origin.where.stack), unknown=_COMPILED
                )
            origin = inner
        if isinstance(origin.holder, Read):
            return of_variable(watcher, origin.holder.handle, origin.birth(), observation)
        if origin.holder is not None:
            name = name_of(origin.holder, live_frames()) or _array_name(array(origin.holder))
            return replace(observation, phase="data", birth=origin.birth(name and f"`{name}`"))
        return replace(observation, birth=origin.birth())


def of_variable(
    watcher: Watcher, handle: Any, birth: Birth, observation: Observation
) -> Observation:
    name, made = watcher.variables.describe(handle)
    birth = replace(birth, name=name and f"`{name}`", operation="", uses=[])
    if watcher.last_update:
        return replace(
            observation,
            phase="update",
            birth=replace(birth, calls=user_frames(watcher.last_update)),
        )
    return replace(observation, birth=replace(birth, calls=user_frames(made) or birth.calls))


def of_update(watcher: Watcher, variable: Any, stack: Stack) -> Observation | None:
    values = array(variable.read_value())
    if np.isfinite(values).all():
        return None
    birth = Birth([], "", facts.spread(values, ~np.isfinite(values), variable.dtype.name))
    observation = Observation("update", 0, user_frames(stack))
    return of_variable(
        watcher, variable.handle, replace(birth, calls=observation.taken), observation
    )


def _inside(
    watcher: Watcher, calls: Sequence[tuple[PythonCall, Any, Stack]], phase: Phase
) -> Origin | None:
    """Run each compiled call of the step again eagerly, with a gradient of its own."""
    for call, variables, stack in reversed(calls):
        values = [each.read_value() for each in variables]
        origin = None
        with suppress(Exception), quietly(), watcher.recording(stack) as entries:
            inputs = [
                each for each in tensors_in((call.args, call.kwargs)) if each.dtype.is_floating
            ]
            with tf.GradientTape() as tape:
                tape.watch(inputs)
                found = [each for each in tensors_in(call.run_eagerly()) if each.dtype.is_floating]
            if phase == "backward":
                with watcher.differentiating():
                    found += tensors_in(tape.gradient(found, [*inputs, *tape.watched_variables()]))
            with watcher.paused():
                origin = Elements(entries).blame(found, stack)
        for variable, value in zip(variables, values):
            variable.assign(value)
        if origin and origin.kind != "mask":
            return origin
    return None


def _array_name(values: Any) -> str:
    """TensorFlow copies a NumPy array as it takes it."""
    names = (
        name_of(held, [frame])
        for frame in live_frames()
        for held in list(frame.f_locals.values())
        if isinstance(held, np.ndarray) and held.dtype.kind == "f"
        if np.array_equal(np.isfinite(held), np.isfinite(values))
    )
    return next(filter(None, names), "")
