"""Turns a bad output of a JAX step into an observation, by a replay."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import jax

from ..journal import Entry
from ..observation import Observation, Phase
from ..origins import Origin, is_bad
from ..replaying import DIFFERS, quietly, why_not
from ..stacks import Stack, here, live_frames, name_of, user_frames
from . import marks, private
from .interpreter import BadMark, Interpreter, Value, array

Run = Callable[[Interpreter], Sequence[Value]]


class Suspect(NamedTuple):
    """A call with an output that is not finite."""

    run: Run
    """Does it again in an interpreter, and returns its outputs."""
    stack: Stack
    bad_losses: Sequence[int]
    bad_state: Sequence[int]
    evaluations: Counter[int]
    """The gradients that were taken before it."""
    keys: Sequence[int]
    earlier: Iterable[Entry]


class Verdict(NamedTuple):
    observation: Observation | None
    """None if what is not finite is harmless."""
    sizes: Sequence[tuple[int, int, float]] = ()


def of_jaxpr(closed: Any, inputs: Sequence[Any], names: Sequence[str], stack: Stack) -> Run:
    def run(interpreter: Interpreter) -> Sequence[Value]:
        named = zip(inputs, names or [""] * len(inputs))
        values = [interpreter.entered(it, stack, name or it) for it, name in named]
        typed = [
            each._replace(value=jax.numpy.asarray(each.value, aval.dtype))
            if not isinstance(each.value, jax.Array)
            else each
            for each, aval in zip(values, closed.in_avals)
        ]
        return interpreter.run(closed, typed, stack)

    return run


def of_function(function: Callable[[], Any], stack: Stack) -> Run:
    def run(interpreter: Interpreter) -> Sequence[Value]:
        try:
            closed = jax.make_jaxpr(function)()
        except jax.errors.JAXTypeError:  # Python branches on a value.
            return _eagerly(interpreter, function, stack)
        except jax.errors.JAXIndexError:  # A shape depends on a value.
            return _eagerly(interpreter, function, stack)
        return interpreter.run(closed, [], stack)

    return run


def _eagerly(interpreter: Interpreter, function: Callable[[], Any], outer: Stack) -> list[Value]:
    def evaluate(primitive: Any, inputs: Any, params: dict[str, Any]) -> list[Any]:
        stack = private.forward_stack() or here()
        codes = [code for code, _ in stack]
        stack = stack[: codes.index(_eagerly.__code__)] if _eagerly.__code__ in codes else stack
        values = [interpreter.constant(each, stack + outer) for each in inputs]
        results = interpreter.apply(primitive, values, params, stack + outer)
        for each in results:
            interpreter.taints.add(each.value, array(each.value), each.taint)
        return [each.value for each in results]

    with private.evaluating_by(evaluate):
        results = jax.tree_util.tree_leaves(function())
    return [interpreter.constant(each, outer) for each in results]


def diagnose(suspect: Suspect) -> Verdict:
    interpreter = Interpreter()
    key = min(suspect.keys, default=0)
    phase: Phase = "forward" if suspect.bad_losses else "backward"
    unknown = Observation(phase, suspect.evaluations[key], user_frames(suspect.stack))
    try:
        with quietly():
            _explain_earlier(interpreter, suspect.earlier)
            earlier = len(interpreter.tracker.origins)
            interpreter.evaluations, interpreter.sizes = suspect.evaluations.copy(), []
            outputs = suspect.run(interpreter)
    except BadMark as mark:
        step = interpreter.evaluations[mark.key]
        phase = "forward" if mark.role == marks.LOSS else "backward"
        found = Observation(phase, step, user_frames(marks.taken[mark.key]))
        if mark.origin is None:
            return Verdict(replace(found, unknown=DIFFERS))
        is_earlier = any(each is mark.origin for each in interpreter.tracker.origins[:earlier])
        return Verdict(_explained(interpreter, mark.origin, found, is_earlier), interpreter.sizes)
    except Exception as error:
        return Verdict(replace(unknown, unknown=why_not(error)))
    if any(outputs[at].taint is None for at in (*suspect.bad_losses, *suspect.bad_state)):
        return Verdict(replace(unknown, unknown=DIFFERS))
    origin = interpreter.blame([outputs[at] for at in suspect.bad_state])
    if origin is None or origin.kind != "born":  # A best loss so far may start as infinity.
        return Verdict(None)
    step = max(interpreter.evaluations[key] - 1, 0)
    update = Observation("update", step, user_frames(marks.taken[key]), origin.birth())
    return Verdict(update, interpreter.sizes)


def _explained(
    interpreter: Interpreter, origin: Origin, observation: Observation, is_earlier: bool
) -> Observation:
    is_weight = any(each is origin for each in interpreter.in_weights)
    if origin.holder is not None:
        name = (
            origin.holder
            if isinstance(origin.holder, str)
            else name_of(origin.holder, live_frames())
        )
        return replace(observation, phase="data", birth=origin.birth(name and f"`{name}`"))
    birth = origin.birth()
    if is_earlier and is_weight and observation.step:
        return replace(observation, phase="update", step=observation.step - 1, birth=birth)
    if observation.phase == "backward" and not is_earlier:
        is_result = any(each is origin for each in interpreter.in_results)
        birth = replace(birth, of_derivative=not is_result)
    return replace(observation, birth=birth)


def _explain_earlier(interpreter: Interpreter, entries: Iterable[Entry]) -> None:
    """Find the origins of the bad arrays that eager operations and other compiled calls made."""
    interpreter.stops_at_marks = False
    for entry in entries:
        with suppress(Exception):  # Its arguments may have been donated.
            outputs = jax.tree_util.tree_leaves(entry.outputs)
            if not any(is_bad(array(each)) for each in outputs):
                continue
            if isinstance(entry.operation, private.ClosedJaxpr):
                closed, inputs = entry.operation, entry.inputs
            else:
                args, kwargs = entry.inputs
                closed, inputs = jax.make_jaxpr(lambda: entry.operation(*args, **kwargs))(), []  # noqa: B023
            interpreter.visits.clear()
            for output, again in zip(
                outputs, of_jaxpr(closed, inputs, (), entry.stack)(interpreter)
            ):
                if is_bad(values := array(output)):
                    interpreter.taints.add(output, values, again.taint)
    interpreter.visits.clear()
    interpreter.stops_at_marks = True


def diagnose_array(
    value: Any, earlier: Iterable[Entry], step: int, stack: Stack
) -> Observation | None:
    """Explain an array that the script raised about."""
    interpreter = Interpreter()
    with quietly():
        _explain_earlier(interpreter, earlier)
    origin = interpreter.blame([interpreter.constant(value, stack)])
    if origin is None or origin.kind == "mask":
        return None
    return _explained(interpreter, origin, Observation("forward", step, user_frames(stack)), True)
