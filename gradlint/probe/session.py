"""One stretch of watching: a whole process, a `with` block or a test."""

from __future__ import annotations

import os
import traceback
from dataclasses import replace
from typing import Protocol

from .observation import Observation

_MOST_REPORTS = 10


class Stop(SystemExit):
    """Ends the script at a bad step. `except Exception` lets it through."""


class Listener(Protocol):
    def watched(self) -> None: ...
    def observed(self, observation: Observation) -> None: ...
    def warned(self, text: str) -> None: ...
    def failed(self, details: str) -> None: ...


class Session:
    """As a context manager it guards the probe's own work: a fault ends only the watching."""

    def __init__(self, listener: Listener, *, keep_going: bool) -> None:
        self.is_active = True
        self.is_spoiled = False
        """After a report, every step is bad until the weights are restored. Those are no news."""
        self.reports = 0
        self._listener = listener
        self._keep_going = keep_going
        self._has_watched = False
        self._warnings: set[str] = set()

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool | None:
        if not isinstance(error, Exception):
            return None
        self.fail(error)
        return True

    def fail(self, error: Exception) -> None:
        self.is_active = False
        details = traceback.format_exception(type(error), error, error.__traceback__)
        self._listener.failed("".join(details))

    def saw_gradient(self) -> None:
        if not self._has_watched:
            self._has_watched = True
            self._listener.watched()

    def warn(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.add(text)
            self._listener.warned(text)

    def mention(self, observation: Observation) -> None:
        """Pass on what is no reason to stop."""
        rank = os.environ.get("RANK", "")
        self._listener.observed(replace(observation, rank=int(rank) if rank.isdigit() else None))

    def report(self, observation: Observation) -> None:
        """Pass on a bad step, and stop the script."""
        self.mention(observation)
        self.is_spoiled = True
        self.reports += 1
        if not self._keep_going:
            self.is_active = False
            raise Stop(1)
        if self.reports == _MOST_REPORTS:
            self.is_active = False
            self.warn(f"after {_MOST_REPORTS} bad steps, the rest of the run was not watched.")

    def ending(self) -> None:
        """The script is over, so that there is nothing left to stop."""
        self._keep_going = True
