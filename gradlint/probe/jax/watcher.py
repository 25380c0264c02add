"""Checks the outputs of each call that takes a gradient."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import tree_leaves

from .. import untrained
from ..growth import Growth
from ..journal import Journal
from ..observation import Observation
from ..pace import MOST_STEPS, Pace
from ..replaying import DIFFERS, quietly
from ..session import Session
from ..stacks import Stack, here, locals_of, stack_of, user_frames
from ..updates import is_about_nan
from . import diagnosis, marks
from .diagnosis import Suspect
from .window import Program, Step, Window, is_deleted


@jax.jit  # type: ignore[untyped-decorator]
def _mean_magnitudes(arrays: list[Any]) -> Any:
    """A sum keeps a NaN, which a maximum need not."""
    return jnp.stack(
        [jnp.abs(each).astype(jnp.float32).sum() / max(each.size, 1) for each in arrays]
    )


def _sizes(arrays: Sequence[Any]) -> list[float]:
    if not arrays:
        return []
    try:
        sizes: list[float] = np.asarray(_mean_magnitudes(list(arrays))).tolist()
    except ValueError:  # They are on different devices.
        sizes = [float(_mean_magnitudes([each])[0]) for each in arrays]
    return [
        size if math.isfinite(size) or not jnp.isfinite(each).all() else float(np.finfo("f").max)
        for size, each in zip(sizes, arrays)
    ]


@jax.jit  # type: ignore[untyped-decorator]
def _are_finite(arrays: list[Any]) -> Any:
    return jnp.isfinite(jnp.stack(arrays)).all()


def _has_finite_losses(steps: Sequence[Step]) -> bool:
    """Check many at once. The list is padded, since each length of it would be compiled anew."""
    for program in {step.program for step in steps}:
        for place, index in enumerate(program.plan.losses):
            losses = [step.losses[place] for step in steps if step.program is program]
            if index in program.harmless or any(each.is_deleted() for each in losses):
                continue
            if not _are_finite(losses + losses[:1] * (MOST_STEPS - len(losses))):
                return False
    return True


def _mean_size(loss: Any) -> float:
    if not getattr(loss, "is_fully_addressable", True):
        return _sizes([loss])[0]
    values = np.asarray(loss)
    return (
        abs(float(values))
        if not values.ndim
        else float(np.abs(values.astype(float)).sum() / max(values.size, 1))
    )


class Watcher:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.is_busy = False
        """Whether the operations that run are no steps of their own, nor worth a record."""
        self.has_guard = False
        """Whether the optimizer skips or repairs bad gradients."""
        self.journal = Journal()
        self.window = Window()
        self.weights: dict[str, untrained.Weight] = {}
        """Only Keras says which arrays are meant to be trained."""
        self.updates = 0
        self._pace = Pace()
        self._evaluations: Counter[int] = Counter()
        self._growth: dict[int, Growth] = {}
        self._has_mentioned = False

    def close(self) -> None:
        pass

    @contextmanager
    def busy(self) -> Iterator[None]:
        was_busy, self.is_busy = self.is_busy, True
        try:
            yield
        finally:
            self.is_busy = was_busy

    def note(self, operation: Any, inputs: Any, outputs: Any) -> None:
        with self.session:
            arrays = tree_leaves((inputs, outputs))
            size = 4 * sum([math.prod(getattr(each, "shape", ())) for each in arrays])
            self.journal.add(self.journal.entry(here(), operation, inputs, outputs, size))

    def stepped(self, program: Program, inputs: list[Any], fresh: list[int], result: Any) -> None:
        outputs = tree_leaves(result)
        losses = [outputs[index] for index in program.plan.losses]
        caller, stack = sys._getframe(2), program.stack
        if not self.window.steps or stack[:1] != ((caller.f_code, caller.f_lasti),):
            stack = program.stack = here(skip=2)
        step = Step(program, inputs, losses, stack, self.journal.count)
        self.window.add(step, outputs)
        if self._pace.is_due() or self.window.is_full:
            self.check()
        else:
            self.window.keep(step, fresh)

    def check(self) -> None:
        window, self.window = self.window, Window()
        if not window.steps:
            return
        self.session.saw_gradient()
        with self.busy():
            state = {it: self._state(it, outputs) for it, outputs in window.latest.items()}
            last = window.steps[-1]
            losses = self._losses(last.program, last.losses)
            sizes = [size for each in (*state.values(), losses) for size in each.values()]
            if all(map(math.isfinite, sizes)) and _has_finite_losses(window.steps[:-1]):
                self.session.is_spoiled = False
            elif not self.session.is_spoiled:
                with quietly():
                    self._search(window)
                window.steps = []
            if window.steps:
                for program, count in Counter(each.program for each in window.steps[:-1]).items():
                    for key, each in program.plan.evaluations.items():
                        self._evaluations[key] += count * each
                self._count(last.program, losses, state[last.program])
        self.journal.turn()
        self._pace.checked()

    def _state(self, program: Program, outputs: list[Any]) -> dict[int, float]:
        left_out = program.harmless.union(program.plan.gradients if self.has_guard else ())
        indices = [
            index
            for index in program.plan.state
            if index not in left_out and not is_deleted(outputs[index])
        ]
        return dict(zip(indices, _sizes([outputs[index] for index in indices])))

    def _losses(self, program: Program, losses: list[Any]) -> dict[int, float]:
        return {
            index: _mean_size(loss)
            for index, loss in zip(program.plan.losses, losses)
            if index not in program.harmless and not is_deleted(loss)
        }

    def _count(self, program: Program, losses: dict[int, float], state: dict[int, float]) -> None:
        name = "gradient" if program.plan.gradients else "state"
        for key, count in program.plan.evaluations.items():
            self._grew(key, next(iter(losses.values()), math.nan), name, state)
            self._evaluations[key] += count

    def _grew(self, key: int, loss: float, name: str, state: dict[int, float]) -> None:
        growth = self._growth.get(key) or self._growth.setdefault(key, Growth())
        growth.add(self._evaluations[key], "loss", loss)
        growth.add(self._evaluations[key], name, max(state.values(), default=math.nan))

    def _search(self, window: Window) -> None:
        """Find the first bad step of some, and count them all."""
        before, is_explained = self._evaluations.copy(), False
        for step, leaves, outputs in window.again():
            program = step.program
            losses = self._losses(program, [outputs[index] for index in program.plan.losses])
            state = self._state(program, outputs)
            if (_bad(losses) or _bad(state)) and not self.session.is_spoiled:
                is_explained = True
                inputs, names = program.inputs(leaves), program.names(leaves)
                run = diagnosis.of_jaxpr(program.jaxpr, inputs, names, step.stack)
                keys = list(program.plan.evaluations)
                if not self._judge(run, step.stack, losses, state, keys, step.journal_count):
                    program.harmless.update(_bad(losses), _bad(state))
            self._count(program, losses, state)
        if not is_explained:  # A callback or the hardware gave other numbers this time.
            first = (self._losses(each.program, each.losses) for each in window.steps)
            place = next((at for at, each in enumerate(first) if _bad(each)), None)
            steps = window.steps[: None if place is None else place + 1]
            key = min(steps[-1].program.plan.evaluations)
            count = before[key] + sum(each.program.plan.evaluations[key] for each in steps[:-1])
            frames = user_frames(steps[-1].stack)
            self.session.report(
                Observation(
                    "backward" if place is None else "forward", count, frames, unknown=DIFFERS
                )
            )

    def evaluated(
        self,
        again: Callable[[], Any],
        losses: Sequence[Any],
        state: Sequence[Any],
        counts: Counter[int],
    ) -> None:
        """Check a call that was not compiled. `again` returns the losses, and then the state."""
        self.check()
        self.session.saw_gradient()
        with self.busy():
            arrays = dict(enumerate([*losses, *state]))
            arrays = {index: each for index, each in arrays.items() if marks.is_floating(each)}
            sizes = dict(zip(arrays, _sizes(list(arrays.values()))))
            of_losses = {index: size for index, size in sizes.items() if index < len(losses)}
            of_state = {index: size for index, size in sizes.items() if index >= len(losses)}
            if not _bad(sizes):
                self.session.is_spoiled = False
            elif not self.session.is_spoiled:
                stack = here()
                run = diagnosis.of_function(again, stack)
                judged = {} if self.has_guard else of_state
                self._judge(run, stack, of_losses, judged, list(counts), self.journal.count)
            for key, count in counts.items():
                self._grew(key, next(iter(of_losses.values()), math.nan), "gradient", of_state)
                self._evaluations[key] += count
        self.journal.turn()

    def _judge(
        self,
        run: diagnosis.Run,
        stack: Stack,
        losses: dict[int, float],
        state: dict[int, float],
        keys: Sequence[int],
        journal_count: int,
    ) -> bool:
        """Return whether what is not finite is harmful."""
        is_skipped = self.has_guard and not _bad(state)
        if is_skipped and self._has_mentioned:
            return False
        earlier = self.journal.until(journal_count)
        suspect = Suspect(run, stack, _bad(losses), _bad(state), self._evaluations, keys, earlier)
        observation, sizes = diagnosis.diagnose(suspect)
        if observation is None:
            return False
        key = sizes[-1][0] if sizes else min(keys)
        growth = self._growth.setdefault(key, Growth())
        for _, step, size in (each for each in sizes if each[0] == key):
            growth.add(step, "loss", size)
        observation = replace(observation, growth=growth.before(observation.step))
        if is_skipped:
            self._has_mentioned = True
            self.session.mention(replace(observation, outcome="skipped"))
        else:
            self.session.report(observation)
        return not is_skipped

    def finish(self, error: BaseException | None) -> None:
        self.check()
        if error is None and self.updates >= untrained.FEWEST_STEPS and not self.session.reports:
            for each in untrained.observations(self.weights.values(), self.updates, ()):
                self.session.mention(each)
        if self.session.is_spoiled or error is None or not is_about_nan(error):
            return
        with self.busy():
            for value in locals_of(error):
                is_array = isinstance(value, jax.Array) and not isinstance(value, jax.core.Tracer)
                if (
                    is_array
                    and marks.is_floating(value)
                    and not is_deleted(value)
                    and jnp.isnan(value).any()
                ):
                    step = max(self._evaluations.values(), default=0)
                    found = diagnosis.diagnose_array(value, self.journal, step, stack_of(error))
                    if found:
                        self.session.mention(found)
                        return


def _bad(sizes: dict[int, float]) -> list[int]:
    return [index for index, size in sizes.items() if not math.isfinite(size)]
