"""Checks compiled steps, a few at a time, and runs the first bad one again eagerly."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from time import monotonic
from typing import TYPE_CHECKING, Any

import tensorflow as tf

from ..observation import Observation
from ..pace import Pace
from ..replaying import DIFFERS, quietly
from ..stacks import user_frames
from ..updates import is_about_nan
from . import private
from .compiled import Program, Step, bad, tensors_in

if TYPE_CHECKING:
    from .watcher import Watcher

_SECONDS_FOR_DRAWS = 10.0
"""A step that draws random numbers may fail with other ones too, if it is tried often enough."""
_READS_DATA = "the compiled step reads its own data, and cannot be run again on the same batch"


class Window:
    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._pace = Pace()
        self._steps: list[Step] = []
        self._before: dict[Program, list[Any]] = {}
        self._after: dict[Program, list[Any]] = {}
        self._handles: set[int | None] = set()
        self._is_stale = False
        self.last_words: Observation | None = None

    def written(self, handles: Sequence[Any]) -> None:
        """Something else than a step may have changed a variable, so no later step follows on."""
        self._is_stale |= not self._handles.isdisjoint(map(private.identity, handles))

    def begin(self, program: Program, captured: Sequence[Any]) -> None:
        if self._is_stale:
            self.check()
            self._before, self._after, self._is_stale = {}, {}, False
        if program not in self._before:
            with self._watcher.paused():
                self._before[program] = self._after.get(program) or program.read()[0]
            self._after = {}
            self._handles.update(private.identity(it) for it in captured if it.dtype == tf.resource)

    def add(self, step: Step) -> None:
        self._steps.append(step)
        if self._pace.is_due() or not step.program.is_repeatable:
            self.check()

    def raised(self, step: Step, error: Exception) -> None:
        """Diagnose a step that an assertion about its numbers ended. The script gets the error."""
        watcher, program = self._watcher, step.program
        if not is_about_nan(error) or step.python is None or program.reads_data:
            return
        with watcher.session, watcher.paused():
            found = {each: each.read()[0] for each in self._before}
            try:  # The step may have made a part of its update.
                for each, values in reversed(self._before.items()):
                    each.restore(values)
                for earlier in self._steps:
                    earlier.again()
                self.check()
                with quietly():
                    self.last_words = watcher.replayed(step, [])[0]
            finally:
                self._is_stale = True
                for each, values in found.items():
                    each.restore(values)

    def check(self) -> None:
        steps, before = self._steps, self._before
        if not steps:
            return
        self._steps, self._before = [], {}
        watcher = self._watcher
        watcher.session.saw_gradient()
        with watcher.paused():
            read = {program: program.read() for program in before}
            self._after = {program: values for program, (values, _) in read.items()}
            outputs = [step.program.output_sizes(step.outputs) for step in steps]
            if not any(map(bad, [*outputs, *(sizes for _, sizes in read.values())])):
                watcher.session.is_spoiled = False
            elif not watcher.session.is_spoiled:
                try:
                    self._search(steps, before, {**outputs[0], **read[steps[0].program][1]})
                finally:
                    for program, values in self._after.items():
                        program.restore(values)
                steps = []
            for step, sizes in zip(steps, outputs):
                self._count(step, {**sizes, **(read[step.program][1] if step is steps[-1] else {})})
        watcher.journal.turn()
        self._pace.checked()

    def _count(self, step: Step, sizes: dict[int, float]) -> None:
        program, growth = step.program, self._watcher.updates.growth
        scalars = [at for at in sizes if at < 0 and not step.outputs[~at].shape.rank]
        loss = next(
            (at for at in scalars if at in program.results),
            scalars[0] if len(scalars) == 1 else None,
        )
        growth.add(program.calls, "loss", math.nan if loss is None else sizes[loss])
        weights = [
            size for at, size in sizes.items() if at >= 0 and program.variables[at].trainable
        ]
        growth.add(program.calls, "weights", max(weights, default=math.nan))
        program.calls += 1
        self._watcher.compiled_steps += 1

    def _search(
        self, steps: list[Step], before: dict[Program, list[Any]], sizes: dict[int, float]
    ) -> None:
        for program, values in reversed(before.items()):
            program.restore(values)
        is_found = False
        for step in steps:
            program = step.program
            values = program.read()[0]
            if len(steps) > 1:
                outputs = tensors_in(step.again())
                after, sizes = program.read()
                sizes.update(program.output_sizes(outputs))
            if bad(sizes) and not self._watcher.session.is_spoiled:
                is_found = True
                self._judge(step, values, bad(sizes))
                if len(steps) > 1:
                    program.restore(after)
            self._count(step, sizes)
        if not is_found:
            self._report_unknown(steps[-1], DIFFERS, is_loss=False)

    def _judge(self, step: Step, values: list[Any], spoiled: list[int]) -> None:
        program, watcher = step.program, self._watcher
        weights = [
            program.variables[at] for at in spoiled if at >= 0 and program.variables[at].trainable
        ]
        tensors = [program.variables[at] if at >= 0 else step.outputs[~at] for at in spoiled]
        reason = _READS_DATA if program.reads_data else DIFFERS
        is_harmful = bool(weights or program.results.intersection(spoiled))
        deadline = monotonic() + _SECONDS_FOR_DRAWS * (is_harmful and not program.is_repeatable)
        while step.python is not None and not program.reads_data:
            program.restore(values)
            with quietly():
                observation, reason = watcher.replayed(step, weights)
            if observation is None:
                if reason == DIFFERS and monotonic() < deadline:
                    continue
                break
            # The script may check its gradients before it applies them.
            if observation.outcome == "last" and not any(each.shape.rank for each in tensors):
                watcher.session.mention(replace(observation, outcome="skipped"))
                program.harmless.update(spoiled)
            else:
                watcher.session.report(replace(observation, outcome="harmful"))
            return
        if is_harmful:
            program.restore(values)
            self._report_unknown(step, reason, is_loss=any(not it.shape.rank for it in tensors))
        else:
            program.harmless.update(spoiled)

    def _report_unknown(self, step: Step, reason: str, *, is_loss: bool) -> None:
        watcher = self._watcher
        observation = Observation(
            "forward" if is_loss else "backward", 0, user_frames(step.stack), unknown=reason
        )
        watcher.session.report(
            watcher.updates.dated(observation, watcher.step_or(step.program.calls))
        )
