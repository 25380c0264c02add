"""Looks at each loss and gradient, with one read from the device."""

from __future__ import annotations

import inspect
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from .. import untrained
from ..observation import Observation
from ..session import Session
from ..stacks import Stack, here, is_users, locals_of, stack_of
from ..updates import Failure, Updates, is_about_nan
from . import private
from .parameters import Parameters, weights_of
from .private import is_compiling
from .tape import Call, Kind, Tape, Value, ancestry, kind_of, tensors_in

_EARLY = 2
"""In so many steps, it is noted where gradients are cut."""
_PLAIN_TYPES = {Tensor, torch.nn.Parameter}


class ReachedBackward(BaseException):
    """Ends the replay of a compiled step where it starts to take the gradient."""


class _Mode(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if is_compiling():
            return function(*args, **kwargs)
        kind = kind_of(function)
        is_plain = kind.is_recorded and (not types or _PLAIN_TYPES.issuperset(types))
        if not is_plain or (kind.name == "grad" and not kwargs.get("create_graph")):
            return function(*args, **kwargs)
        call = self._watcher.begin(function, kind, args, kwargs)
        result = function(*args, **kwargs)
        if call is not None:
            self._watcher.end(call, args, result)
        return result


class _Aside:
    """Stops the recording for a while. It gives whether there was one."""

    def __init__(self, mode: _Mode) -> None:
        self._mode = mode

    def __enter__(self) -> bool:
        self._was_recording = private.remove_mode(self._mode)
        return self._was_recording

    def __exit__(self, *_: object) -> None:
        if self._was_recording:
            private.add_mode(self._mode)


class _UntilThreadEnds:
    """Takes the mode off as Python lets a thread go.

    PyTorch would drop it a moment later, and abort the process if Python is exiting by then.
    """

    def __init__(self, mode: _Mode) -> None:
        self._mode = mode
        self._thread = threading.get_ident()

    def __del__(self) -> None:
        if threading.get_ident() == self._thread:  # A fork drops those of all other threads.
            private.remove_mode(self._mode)


class Watcher:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.tape = Tape()
        self.updates = Updates(session)
        self.parameters = Parameters(self.tape)
        self.is_replaying = False
        self.replays_step = False
        self.has_transformed = False
        """Whether the opaque call that is running has used `torch.func.grad`."""
        self.scales_loss = False
        self.compiled_step: Call | None = None
        self._mode = _Mode(self)
        self._stepping: list[Any] = []
        self._threads = {threading.get_ident()}
        self._of_thread = threading.local()
        self._has_keras_optimizer = False
        self._keras_calls: WeakKeyDictionary[Any, int] = WeakKeyDictionary()
        self._unused: Failure | None = None
        self._taken: Stack = ()
        self._record_this_thread()

    def close(self) -> None:
        private.remove_mode(self._mode)

    def aside(self) -> _Aside:
        return _Aside(self._mode)

    def begin(self, function: Any, kind: Kind, args: Any, kwargs: Any) -> Call | None:
        if self.session.is_active and private.is_plain() and not torch.is_inference_mode_enabled():
            try:
                return self.tape.begin(function, kind, args, kwargs)
            except Exception as error:
                self.session.fail(error)
        return None

    def end(self, call: Call, args: Any, result: Any) -> None:
        try:
            is_varied = self.tape.end(call, args, result)
            if self.tape.generation < _EARLY:
                self.parameters.used(call, args, is_cut=not is_varied and _can_cut(call, result))
        except Exception as error:
            self.session.fail(error)

    def run_opaque(self, name: str, function: Any, again: Any, args: Any, kwargs: Any) -> Any:
        """Call something that must not see the mode. A replay calls `again` in its place."""
        with self.aside() as is_recording:
            kind = Kind(name, is_random=True, is_opaque=True)
            call = self.begin(again, kind, args, kwargs) if is_recording else None
            if call is None:
                self.has_transformed |= name.startswith("grad")
                return function(*args, **kwargs)
            outer, self.compiled_step = self.compiled_step, call if name == "compile" else None
            self.has_transformed = False
            try:
                result = function(*args, **kwargs)
            finally:
                self.compiled_step = outer
            self.end(call, args, result)
            if self.has_transformed or name.startswith("grad"):
                with self.session:
                    self._transformed(list(tensors_in(result)))
            return result

    def _transformed(self, results: list[Any]) -> None:
        """Look at what `torch.func.grad` gave, unless that is differentiated in turn."""
        from .diagnosis import Evaluation, diagnose

        results = [each for each in results if each.is_floating_point()]
        if any(each.requires_grad for each in results):
            return
        self.session.saw_gradient()
        sizes = _norms(results)
        spoiled = [self.tape.value_of(it) for it, size in zip(results, sizes) if _is_bad(it, size)]
        if not spoiled:
            self.updates.sound(None, math.hypot(*sizes))
            return
        evaluation = Evaluation(spoiled, (), (), True, here())

        def observe() -> Observation:
            found = diagnose(self, evaluation)
            is_backward = found.phase == "forward" and found.birth and found.birth.of_derivative
            return replace(found, phase="backward") if is_backward else found

        self.updates.failed(Failure(observe, ()), is_for_optimizer=False)

    def in_replay(self, roots: Sequence[Any], *, is_final: bool) -> None:
        """A replay is about to take a gradient. That of a compiled step is the replay's to take."""
        if is_final and self.replays_step:
            self.replays_step = False
            raise ReachedBackward(*roots)

    def batch_loaded(self, batch: Any, number: int) -> None:
        stack = here()
        with self.aside():
            for part, value in _parts(batch):
                if type(value) is Tensor and value.is_floating_point() and not value.is_inference():
                    self.tape.value_of(value).label = f"{part}batch {number} of the loader", stack

    def differentiated(
        self, roots: Sequence[Any], seeds: Any, inputs: Any, results: Any, *, is_retained: bool
    ) -> None:
        """`results` are those of `grad`, and None after `backward`."""
        if self._stepping or threading.get_ident() not in self._threads:
            self._stepping = []  # A step that raised has not come to its end.
            self._threads.add(threading.get_ident())
            self._record_this_thread()
        with self.aside():
            roots = [each for each in roots if isinstance(each, Tensor)]
            values = [self.tape.value_of(each) for each in roots]
            if results is None:
                inputs = [it for it in inputs if isinstance(it, Tensor) and it.is_leaf]
                inputs = inputs or self.parameters.leaves(roots, self.updates.gradients)
                results = [each.grad for each in inputs]
            pairs = [pair for pair in zip(inputs, results) if pair[1] is not None]
            self._judge(roots, values, seeds, pairs)
            if not is_retained and self.updates.held is None:
                for call in ancestry(values):
                    call.release()
        self.tape.generation += 1
        self.tape.has_written = False

    def _judge(
        self, roots: list[Any], values: list[Value], seeds: Any, pairs: list[tuple[Any, Any]]
    ) -> None:
        self.session.saw_gradient()
        self._taken = self._taken or here()
        sizes = _norms([*roots, *(gradient for _, gradient in pairs)])
        losses, slopes = sizes[: len(roots)], sizes[len(roots) :]
        self.parameters.differentiated([leaf for leaf, _ in pairs], slopes, self.updates.gradients)
        if not self.updates.has_optimizer:
            self.parameters.audit(self.updates.gradients)
        # A norm overflows long before the values do.
        is_doubtful = not math.isfinite(sum(sizes))
        has_bad_loss = is_doubtful and any(map(_is_bad, roots, losses))
        doubtful = zip(pairs, slopes) if is_doubtful else ()
        spoiled = [leaf for (leaf, it), size in doubtful if _is_bad(it, size)]
        if has_bad_loss or spoiled:
            self._failed(values, seeds, spoiled, has_bad_loss)
        elif self.scales_loss:
            self.updates.sound(None, math.nan)
        else:
            self.updates.sound(sum(losses), math.hypot(*slopes))

    def _failed(
        self, roots: list[Value], seeds: Any, spoiled: list[Any], has_bad_loss: bool
    ) -> None:
        from .diagnosis import Evaluation, diagnose, is_singular

        updates, step = self.updates, self.compiled_step
        if step is not None:
            step.stack, step.varied, step.autocast = _outside(here()), True, []
        # A replay may make a tensor anew, or use the one that there is.
        targets = [each for each in spoiled if each.is_leaf]
        targets += [self.tape.value_of(each) for each in spoiled if type(each) is Tensor]
        evaluation = Evaluation(roots, seeds, targets, has_bad_loss, here(), step)
        failure = Failure(
            lambda: self._or_earlier(diagnose(self, evaluation)),
            set(map(id, spoiled)),
        )
        owned = set(map(id, self.parameters.trainable()))
        has_optimizer = (bool(owned) or self._has_keras_optimizer) and step is None
        if updates.held and any(_is_bad(each, math.nan) for each in spoiled):
            updates.report(updates.held, max(updates.step, updates.gradients - 1))
        elif self.session.is_spoiled:
            updates.gradients += 1
        elif self.scales_loss and (
            has_bad_loss or updates.can_afford(lambda: is_singular(self, evaluation))
        ):
            updates.report(failure, updates.step)
        elif self.scales_loss:
            updates.overflowed(failure)
        elif owned and spoiled and owned.isdisjoint(failure.spoiled) and not has_bad_loss:
            # The gradient of an input may never be used. If it is, this is where it went bad.
            updates.can_afford(lambda: bool(failure.observation))
            self._unused = failure
        else:
            updates.failed(failure, is_for_optimizer=has_optimizer)

    def _or_earlier(self, observation: Observation) -> Observation:
        earlier, self._unused = self._unused, None
        if earlier and observation.phase in ("data", "update") and "observation" in vars(earlier):
            return earlier.observation
        return observation

    def before_step(self, optimizer: Any, closure: Any) -> Any:
        """Return the closure that the optimizer should get."""
        self.parameters.add_optimizer(optimizer)
        self._stepping.append(optimizer)
        if len(self._stepping) > 1:
            return closure
        stack = here()
        self._pause(optimizer)
        if closure is None:
            self._updating(optimizer, stack)
            return None

        def watched_closure(*args: Any, **kwargs: Any) -> Any:
            stepping, self._stepping = self._stepping, []
            self._record_this_thread()
            loss = closure(*args, **kwargs)
            if self.session.is_active:
                with self.session:
                    self._updating(optimizer, stack)
            self._stepping = stepping
            self._pause(optimizer)
            return loss

        return watched_closure

    def after_step(self, optimizer: Any) -> None:
        if self._stepping:
            self._stepping.pop()
        if not self._stepping:
            self._record_this_thread()
            if not _is_skipping(optimizer):
                self.updates.updated(optimizer, self.updates.counts.get(optimizer, 0) + 1)

    def _pause(self, optimizer: Any) -> None:
        """The script's own optimizer is recorded like the rest of its code."""
        if not _is_users(type(optimizer).step):
            private.remove_mode(self._mode)

    def _updating(self, optimizer: Any, stack: Stack) -> None:
        if _is_skipping(optimizer):
            return
        with self.aside():
            weights, step = weights_of(optimizer), self.updates.counts.get(optimizer, 0)
            gradients = (each.grad for each in weights)
            self._before_update(step, weights, gradients)
            self.parameters.updating(optimizer, weights, self.updates.gradients, stack)

    def _before_update(self, step: int, weights: Sequence[Any], gradients: Any) -> None:
        self.tape.last_read = None
        owned = set(map(id, weights)) if self.updates.held else ()
        try:
            self.updates.updating(step, owned, lambda: any(_is_bad(it) for it in gradients))
        except BaseException:
            self._stepping = []
            raise

    def keras_optimizer_made(self, optimizer: Any, *, scales_loss: bool) -> None:
        self._has_keras_optimizer = True
        self.scales_loss |= scales_loss

    @contextmanager
    def keras_update(self, optimizer: Any, gradients: Any, variables: Any) -> Iterator[None]:
        if is_compiling():
            yield
            return
        with self.aside():
            step, calls = self.updates.counts.get(optimizer, 0), self._keras_calls
            with self.session:
                weights = [each.value for each in variables]
                self._before_update(step, weights, gradients)
                self.parameters.updating(optimizer, weights, self.updates.gradients, here())
            yield
            calls[optimizer] = calls.get(optimizer, 0) + 1
            inner = getattr(optimizer, "inner_optimizer", optimizer)
            accumulated = getattr(inner, "gradient_accumulation_steps", None) or 1
            self.updates.updated(optimizer, calls[optimizer] // accumulated)

    def _record_this_thread(self) -> None:
        if self.compiled_step is None and not private.has_mode(self._mode):
            private.add_mode(self._mode)
            is_main = threading.get_ident() == threading.main_thread().ident
            if not is_main and not hasattr(self._of_thread, "remover"):
                self._of_thread.remover = _UntilThreadEnds(self._mode)

    def finish(self, error: BaseException | None) -> None:
        with self.aside():
            self.updates.finish()
            if self.session.is_spoiled:
                return
            if observation := self._last_words(error):
                self.session.mention(self.updates.dated(observation, self.updates.current))
            elif error is None and not self.session.reports:
                self._report_untrained()

    def _last_words(self, error: BaseException | None) -> Observation | None:
        """Diagnose what the script raised about, a loss that it gave up on, or its last update."""
        read = self.tape.last_read
        suspects = self._in_traceback(error) if is_about_nan(error) else []
        weights = [
            each for each in self.parameters.trainable() if self.parameters.last_update(each)
        ]
        spoiled = [each for each in weights if _is_bad(each)]
        if not (suspects or spoiled or (read is not None and read.call and read.call.args)):
            return None
        from .diagnosis import Evaluation, diagnose, diagnose_weight

        taken = stack_of(error) if error else self._taken
        if suspects:
            return diagnose(self, Evaluation(suspects[:1], (), (), True, taken))
        if spoiled:
            return diagnose_weight(self, spoiled[0], taken)
        if read is None or ((known := read.tensor()) is not None and not _is_bad(known)):
            return None
        observation = diagnose(self, Evaluation([read], (), (), True, taken))
        return replace(observation, outcome="last") if observation.birth else None

    def _in_traceback(self, error: Any) -> list[Value]:
        """Return the bad tensors that the frames hold, those with a NaN and a gradient first."""
        plain = (it for it in locals_of(error) if type(it) is Tensor and not it.is_inference())
        ranked = [(bool(it.isnan().any()), it.requires_grad, it) for it in plain if _is_bad(it)]
        ranked.sort(key=lambda each: each[:2], reverse=True)
        return [self.tape.value_of(each[2]) for each in ranked if any(each[:2])]

    def _report_untrained(self) -> None:
        self.parameters.audit(self.updates.gradients, is_last=True)
        if self.updates.has_optimizer or self.parameters.saw_optimizer:
            weights = self.parameters.weights()
            for each in untrained.observations(weights, self.updates.step, self._taken):
                self.session.mention(each)


def _norms(tensors: list[Any]) -> list[float]:
    """Return the size of each tensor. This is the one place that waits for the device."""
    tensors = [it if type(it) is Tensor and not it.is_sparse else _local(it) for it in tensors]
    if not tensors or tensors[0].is_meta:
        return [0.0] * len(tensors)
    norms = private.norms([it.detach() if it.requires_grad else it for it in tensors])
    if not tensors[0].is_cpu:  # A model may be spread over devices.
        norms = [each.to(tensors[0].device) for each in norms]
    sizes: list[float] = torch.stack(norms).tolist()
    return sizes


def _local(tensor: Any) -> Any:
    """Return the values that this process holds of a sparse or a sharded tensor."""
    if tensor.is_sparse:
        return tensor.coalesce().values()
    return tensor.to_local() if hasattr(tensor, "to_local") else tensor.as_subclass(Tensor)


def _is_bad(tensor: Any, size: float = math.nan) -> bool:
    if tensor is None or math.isfinite(size) or tensor.is_meta or tensor.is_nested:
        return False
    return not _local(tensor.detach()).isfinite().all().item()


def _can_cut(call: Call, result: Any) -> bool:
    """Whether a result without a gradient still carries values, as a shape or a test does not."""
    if isinstance(result, Tensor):
        return result.dtype is not torch.bool and not call.kind.is_factory
    return call.kind.is_read


@cache
def _is_users(step: Any) -> bool:
    code = getattr(inspect.unwrap(step), "__code__", None)
    return code is not None and is_users(code.co_filename)


def _is_skipping(optimizer: Any) -> bool:
    """A fused optimizer is called even for the steps that its scaler skips."""
    found = getattr(optimizer, "found_inf", None)
    return found is not None and found.is_cpu and bool(found)


def _parts(batch: Any) -> list[tuple[str, Any]]:
    if isinstance(batch, dict):
        return [(f"item {key!r} in ", value) for key, value in batch.items()]
    if isinstance(batch, (list, tuple)):
        return [(f"item {index} in ", value) for index, value in enumerate(batch[:16])]
    return [("", batch)]


def _outside(stack: Stack) -> Stack:
    """Return the part of a stack that led to the compiled call."""
    codes = [code for code, _ in stack]
    return stack[codes.index(Watcher.run_opaque.__code__) :]
