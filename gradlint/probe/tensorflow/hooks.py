"""The places where TensorFlow is patched. Without a watcher, each passes its call straight on."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import tensorflow as tf

from ..stacks import here
from ..watching import active
from . import private
from .compiled import PythonCall, Step, tensors_in

Function = Callable[..., Any]


def install() -> None:
    private.patch(tf.GradientTape, "__enter__", _opening)
    private.patch(tf.GradientTape, "gradient", _differentiating)
    private.patch(private.Function, "__call__", _calling)
    private.patch_concrete_call(_stepping)
    private.patch_gradient_function(_naming_forward)


def _watcher() -> Any:
    watcher = active("tensorflow")
    return None if watcher is None or watcher.is_paused else watcher


def _opening(enter: Function) -> Function:
    def opening(tape: Any) -> Any:
        if watcher := _watcher():
            watcher.tape_opened()
        return enter(tape)

    return opening


def _differentiating(gradient: Function) -> Function:
    def differentiating(tape: Any, target: Any, sources: Any, *rest: Any, **options: Any) -> Any:
        watcher = _watcher()
        if watcher is None:
            return gradient(tape, target, sources, *rest, **options)
        with watcher.differentiating() as is_nested:
            gradients = gradient(tape, target, sources, *rest, **options)
        if not is_nested:  # As it is in `recompute_grad`.
            with watcher.session:
                watcher.differentiated(target, sources, gradients)
        return gradients

    return differentiating


def _naming_forward(derive: Function) -> Function:
    def naming(
        name: Any, attributes: Any, count: Any, inputs: Any, outputs: Any, *rest: Any
    ) -> Any:
        watcher = _watcher()
        if watcher is None:
            return derive(name, attributes, count, inputs, outputs, *rest)
        before, watcher.forward = watcher.forward, (name, inputs, outputs)
        try:
            return derive(name, attributes, count, inputs, outputs, *rest)
        finally:
            watcher.forward = before

    return naming


def _calling(call: Function) -> Function:
    def calling(function: Any, *args: Any, **kwargs: Any) -> Any:
        watcher = _watcher()
        if watcher is None or not tf.executing_eagerly():
            return call(function, *args, **kwargs)
        before, watcher.python_call = watcher.python_call, PythonCall(function, args, kwargs)
        try:
            return call(function, *args, **kwargs)
        finally:
            watcher.python_call = before

    return calling


def _stepping(call: Function) -> Function:
    def stepping(concrete: Any, tensor_inputs: Any, captured_inputs: Any) -> Any:
        again = partial(call, concrete, tensor_inputs, captured_inputs)
        watcher, program = _watcher(), None
        if watcher is None or watcher.is_replaying or not tf.executing_eagerly():
            return again()
        with watcher.session:
            found = watcher.program(concrete)
            if found.trains and not watcher.is_under_tape():
                watcher.window.begin(found, [*tensor_inputs, *captured_inputs])
                program = found
            else:
                watcher.called(concrete, found, [*tensor_inputs, *captured_inputs])
        if program is None:
            return again()
        step = Step(program, again, watcher.python_call, [], here(), watcher.journal.count)
        watcher.is_paused = True
        try:
            result = again()
        except tf.errors.OpError as error:
            watcher.window.raised(step, error)
            raise
        finally:
            watcher.is_paused = False
        with watcher.session:
            step.outputs.extend(tensors_in(result))
            watcher.window.add(step)
        return result

    return stepping
