"""Decides whether a bad gradient reaches the weights, where the optimizer can be seen.

A script may skip such a step or repair the gradient, as a loss scaler does. So the failure is held
until the optimizer is about to use it.
"""

from __future__ import annotations

import re
import time
import traceback
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

from .growth import Growth
from .observation import Observation
from .session import Session

_ABOUT_NAN = re.compile(
    r"(?<![a-z])(is_?)?(nans?|infs?)(?![a-z])|finit|invalid values|between 0 and 1|numerics",
    re.IGNORECASE,
)
# Replays of steps that may turn out harmless get some seconds, and a share of the run.
_FREE_SECONDS = 3.0
_SHARE = 0.02
_HOPELESS = 40
"""So many bad gradients with no update in between are no passing overflow."""


class Failure:
    """A gradient evaluation whose loss or gradient was not finite."""

    def __init__(self, diagnose: Callable[[], Observation], spoiled: Collection[int]) -> None:
        self._diagnose = diagnose
        self.spoiled = spoiled
        """The identities of the weights whose gradients are bad."""

    @cached_property
    def observation(self) -> Observation:
        return self._diagnose()


class Updates:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.growth = Growth()
        self.gradients = 0
        self.counts: WeakKeyDictionary[object, int] = WeakKeyDictionary()
        """The updates that each optimizer has made."""
        self.step = 0
        """The count of the one that came last."""
        self.has_optimizer = False
        self.held: Failure | None = None
        self._failures = 0
        self._has_mentioned = False
        self._start = time.monotonic()
        self._spent = 0.0

    @property
    def current(self) -> int:
        return self.step if self.has_optimizer else self.gradients

    def sound(self, loss: float | None, gradient: float) -> None:
        self.session.is_spoiled = False
        if loss is not None:
            self.growth.add(self.current, "loss", loss)
        self.growth.add(self.current, "gradient", gradient)
        self.gradients += 1

    def failed(self, failure: Failure, *, is_for_optimizer: bool) -> None:
        if self.session.is_spoiled:
            pass
        elif not is_for_optimizer or self._failures >= _HOPELESS:
            self.report(failure, self.current)
        else:
            self._failures += 1
            self.held = self.held or failure
        self.gradients += 1

    def overflowed(self, failure: Failure) -> None:
        """A loss scaler will skip this step, and try a lower scale."""
        self._failures += 1
        if self._failures >= _HOPELESS:
            self.report(failure, self.step)

    def can_afford(self, work: Callable[[], bool]) -> bool:
        """Do a replay if there is time for one, and return its answer."""
        start = time.monotonic()
        if self._spent > _FREE_SECONDS + _SHARE * (start - self._start):
            return False
        try:
            return work()
        finally:
            self._spent += time.monotonic() - start

    def updating(self, step: int, weights: Collection[int], is_bad: Callable[[], bool]) -> None:
        """An optimizer is about to change `weights`. `is_bad` looks at its gradients."""
        self._failures = 0
        failure = self.held
        if failure is None:
            return
        if not failure.spoiled or is_bad():
            self.report(failure, step)
        elif any(each in weights for each in failure.spoiled):
            self._let_go(failure, step)

    def updated(self, optimizer: object, count: int) -> None:
        self.has_optimizer = True
        self.step = self.counts[optimizer] = count

    def report(self, failure: Failure, step: int) -> None:
        self.held, self._failures = None, 0
        self.session.report(self.dated(failure.observation, step))

    def finish(self) -> None:
        """Pass on a failure after which the script made no update."""
        if failure := self.held:
            observation = self.dated(failure.observation, self.current)
            is_stuck = self._failures > 2
            self.session.mention(replace(observation, outcome="harmful" if is_stuck else "last"))
            self.session.is_spoiled = True

    def _let_go(self, failure: Failure, step: int) -> None:
        self.held = None
        if not self._has_mentioned:
            self._has_mentioned = True
            self.session.mention(replace(self.dated(failure.observation, step), outcome="skipped"))

    def dated(self, observation: Observation, step: int) -> Observation:
        # What an update spoils shows in the step after it.
        step = max(step - (observation.phase == "update"), 0)
        return replace(observation, step=step, growth=self.growth.before(step))


def is_about_nan(error: BaseException | None) -> bool:
    """Whether an exception, or the line that raised it, speaks of values that are not finite."""
    if not isinstance(error, Exception):
        return False
    lines = [each.line or "" for each in traceback.extract_tb(error.__traceback__)[-1:]]
    is_check = isinstance(error, AssertionError)
    return any(map(_ABOUT_NAN.search, [str(error), *(lines if is_check else ())]))
