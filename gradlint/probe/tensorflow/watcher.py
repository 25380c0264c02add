"""Records eager operations, and looks at what each tape returns."""

from __future__ import annotations

import math
import weakref
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from heapq import merge
from typing import Any

import tensorflow as tf

from .. import untrained
from ..journal import Entry, Journal
from ..observation import Observation, Phase
from ..replaying import DIFFERS, why_not
from ..session import Session, Stop
from ..stacks import Stack, here, locals_of, site, stack_of
from ..updates import Failure, Updates, is_about_nan
from . import diagnosis, private
from .compiled import WRITING, Program, PythonCall, Step, sizes_of, tensors_in
from .elements import array
from .variables import Variables
from .window import Window

_MOST_TAPED = 200_000
_MOST_CALLS = 16


class _Captured(list[Observation]):
    """Listens to a replay."""

    observed = list.append

    def watched(self) -> None: ...
    def warned(self, text: str) -> None: ...
    def failed(self, details: str) -> None: ...


class Watcher:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.updates = Updates(session)
        self.journal = Journal()
        self.variables = Variables()
        self.window = Window(self)
        self.is_paused = False
        self.is_replaying = False
        self.forward: Any = None
        """The operation whose derivative is being computed."""
        self.python_call: PythonCall | None = None
        self.last_update: Stack = ()
        self.compiled_steps = 0
        self._taped: list[Entry] = []
        """All that ran under the tapes of this step, whatever its size."""
        self._outer: Stack | None = None
        self._is_differentiating = False
        self._is_spent = False
        self._calls: list[tuple[PythonCall, Any, Stack]] = []
        self._programs: weakref.WeakKeyDictionary[Any, Program] = weakref.WeakKeyDictionary()
        self._traced: weakref.WeakKeyDictionary[Any, set[str]] = weakref.WeakKeyDictionary()
        self._optimizers: weakref.WeakSet[Any] = weakref.WeakSet()
        self._has_optimizer = self._scales_loss = False
        self._evaluations: Counter[object] = Counter()
        self._taken: Stack = ()
        private.add_callback(self._record)

    def close(self) -> None:
        private.remove_callback(self._record)

    @contextmanager
    def paused(self, is_paused: bool = True) -> Iterator[None]:
        before, self.is_paused = self.is_paused, is_paused
        try:
            yield
        finally:
            self.is_paused = before

    @contextmanager
    def recording(self, outer: Stack) -> Iterator[list[Entry]]:
        """Record a call that is run again eagerly. `outer` is the stack of the first time."""
        before = self._taped, self._outer, self.is_replaying
        self._taped, self._outer, self.is_replaying = [], outer, True
        try:
            with self.paused(False):
                yield self._taped
        finally:
            self._taped, self._outer, self.is_replaying = before

    def _stack(self) -> Stack:
        return here(until=PythonCall.run_eagerly.__code__) + (self._outer or ())

    def _record(
        self,
        name: Any,
        inputs: Any,
        attributes: Any,
        outputs: Any,
        op_name: Any = None,
        graph: Any = None,
    ) -> None:
        if graph is not None or self.is_paused or not self.session.is_active:
            return
        with self.session:
            name = name.decode() if isinstance(name, bytes) else name
            if not outputs:
                if WRITING.match(name):
                    self.window.written(inputs[:1])
                    self.last_update = self._stack() if self._evaluations else ()
                return
            stack = () if self.forward else self._stack()
            if name == "VarHandleOp":
                self.variables.made(outputs[0], stack)
            operation = name, attributes, self.forward
            if self.is_replaying or self.is_under_tape():
                if len(self._taped) < _MOST_TAPED:
                    self._taped.append(self.journal.entry(stack, operation, inputs, outputs, 0))
            else:
                size = 4 * sum(map(private.element_count, (*inputs, *outputs)))
                self.journal.add(self.journal.entry(stack, operation, inputs, outputs, size))

    def tape_opened(self) -> None:
        if self._is_spent and not self.is_replaying and not private.is_recording():
            self._taped, self._is_spent = [], False
            self.journal.turn()

    @contextmanager
    def differentiating(self) -> Iterator[bool]:
        """Yield whether another gradient is already being taken."""
        before, self._is_differentiating = self._is_differentiating, True
        try:
            yield before
        finally:
            self._is_differentiating = before

    def is_under_tape(self) -> bool:
        return self._is_differentiating or bool(private.is_recording())

    def differentiated(self, target: Any, sources: Any, gradients: Any) -> None:
        sources, gradients = tf.nest.flatten(sources), tf.nest.flatten(gradients)
        values = [it.values if isinstance(it, tf.IndexedSlices) else it for it in gradients]
        present = [each for each in values if isinstance(each, tf.Tensor)]
        losses = [each for each in tf.nest.flatten(target) if isinstance(each, tf.Tensor)]
        if not tf.executing_eagerly():
            names = self._traced.setdefault(tf.compat.v1.get_default_graph(), set())
            names.update(
                it.name for it in (*losses, *present) if type(it) is not private.EagerTensor
            )
            self.variables.differentiated(sources, [None if it is None else 1.0 for it in values])
            return
        # A gradient that is differentiated in turn is a value like any other.
        if private.is_recording() and not any(hasattr(each, "trainable") for each in sources):
            return
        self.session.saw_gradient()
        with self.paused():
            sizes = sizes_of([*losses, *present])
            by_identity = dict(zip(map(id, present), sizes[len(losses) :]))
            self.variables.differentiated(sources, [by_identity.get(id(each)) for each in values])
            if not self._evaluations:
                self.variables.audit()
        stack = self._stack()
        self._taken, self._is_spent = self._taken or stack, True
        self.updates.gradients = self._evaluations[site(stack)]
        self._evaluations[site(stack)] += 1
        spoiled = [it for it, size in zip((*losses, *present), sizes) if not math.isfinite(size)]
        if not spoiled:
            self.updates.sound(sum(sizes[: len(losses)]), math.hypot(*by_identity.values()))
            self._calls = self._calls[-_MOST_CALLS:]
            return
        has_bad_loss = not all(map(math.isfinite, sizes[: len(losses)]))
        suspects = [each for each in losses if has_bad_loss] or spoiled
        weights = {
            id(variable)
            for variable, each in zip(sources, values)
            if not math.isfinite(by_identity.get(id(each), 0))
        }
        failure = Failure(
            self._diagnosis(suspects, "forward" if has_bad_loss else "backward", stack), weights
        )
        if not self._scales_loss or self.session.is_spoiled:
            self.updates.failed(failure, is_for_optimizer=self._has_optimizer)
        elif has_bad_loss or self.updates.can_afford(lambda: _is_singular(failure.observation)):
            self.updates.report(failure, self.step_or(0))
        else:
            self.updates.overflowed(failure)

    def _diagnosis(self, tensors: Sequence[Any], phase: Phase, stack: Stack) -> Any:
        entries = list(merge(self.journal, self._taped, key=lambda each: each.number))
        return partial(diagnosis.diagnose, self, entries, list(self._calls), tensors, phase, stack)

    def keras_optimizer_made(self, optimizer: Any, *, scales_loss: bool) -> None:
        self._optimizers.add(optimizer)
        self._has_optimizer = True
        self._scales_loss |= scales_loss

    @contextmanager
    def keras_update(self, optimizer: Any, gradients: Any, variables: Any) -> Iterator[None]:
        self._optimizers.add(optimizer)
        self._has_optimizer = True
        if not tf.executing_eagerly():
            yield
            return
        step = 0
        with self.session:
            if not self.is_replaying:
                self.window.check()
                self.window.written([getattr(each, "handle", None) for each in variables[:1]])
            with self.paused():
                step = int(optimizer.iterations.numpy())
                is_bad = lambda: not all(map(math.isfinite, sizes_of(_floating(gradients))))  # noqa: E731
                self.updates.updating(step, set(map(id, variables)), is_bad)
            self.last_update = self._stack()
        with self.paused():
            yield
        self.updates.updated(optimizer, step + 1)

    def step_or(self, count: int) -> int:
        """Return the updates of the optimizer that has made the most, if there is one."""
        with self.paused():
            return max((int(each.iterations.numpy()) for each in self._optimizers), default=count)

    def program(self, concrete: Any) -> Program:
        program = self._programs.get(concrete)
        if program is None:
            program = Program(concrete, self._traced.get(concrete.graph, set()))
            self._programs[concrete] = program
            if program.trains:
                self._taken = self._taken or here()
                with self.paused():
                    self.variables.audit()
        return program

    def called(self, concrete: Any, program: Program, inputs: Any) -> None:
        """A compiled function that takes no gradient is about to run."""
        if program.writes:
            self.window.written(inputs)
        if self.python_call:
            self._calls = [
                *self._calls[-_MOST_CALLS:],
                (self.python_call, concrete.variables, here()),
            ]

    def replayed(self, step: Step, weights: Sequence[Any]) -> tuple[Observation | None, str]:
        """Run a compiled step eagerly. Return what went wrong, or else why that is not known."""
        assert step.python
        seen, real = _Captured(), (self.updates, self.journal, self._evaluations)
        self.updates, self._evaluations = Updates(Session(seen, keep_going=False)), Counter()
        self.updates.growth, self.journal = real[0].growth, real[1].until(step.journal_count)
        with self.recording(step.stack):
            try:
                step.python.run_eagerly()
                self.updates.finish()
                spoiled = (diagnosis.of_update(self, each, step.stack) for each in weights)
                if not seen and (found := next(filter(None, spoiled), None)):
                    seen.append(self.updates.dated(found, self.step_or(1)))
            except Stop:
                pass
            except Exception as error:
                if not (found := self._raised(error)):
                    return None, why_not(error)
                seen.append(found)
            finally:
                self.updates, self.journal, self._evaluations = real
        found = next((each for each in seen if each.outcome != "skipped"), None)
        if found and (found.outcome == "last" or not self._optimizers):
            count = self.step_or(found.step + step.program.calls)
            found = replace(found, step=count, growth=self.updates.growth.before(count))
        return found, DIFFERS

    def _raised(self, error: BaseException) -> Observation | None:
        if not is_about_nan(error):
            return None
        with self.paused():
            tensors = [each for each in locals_of(error) if array(each) is not None]
            found = next(
                (it for it in tensors if bool(tf.reduce_any(tf.math.is_nan(tf.abs(it))))), None
            )
        if found is None:
            return None
        observation = self._diagnosis([found], "forward", stack_of(error))()
        return self.updates.dated(
            observation, self.step_or(max(self._evaluations.values(), default=0))
        )

    def finish(self, error: BaseException | None) -> None:
        self.window.check()
        self.updates.finish()
        if self.session.is_spoiled:
            return
        steps = self.compiled_steps + max(self._evaluations.values(), default=0)
        if error is not None:
            if is_about_nan(error) and (found := self.window.last_words or self._raised(error)):
                self.session.mention(replace(found, outcome="harmful"))
        elif steps >= untrained.FEWEST_STEPS and not self.session.reports:
            with self.paused():
                self.variables.audit()
            for each in untrained.observations(
                self.variables.weights(), self.step_or(steps), self._taken
            ):
                self.session.mention(each)


def _floating(gradients: Any) -> list[Any]:
    return [each for each in tensors_in(list(gradients)) if each.dtype.is_floating]


def _is_singular(observation: Observation) -> bool:
    return observation.birth is not None and not observation.birth.is_overflow
