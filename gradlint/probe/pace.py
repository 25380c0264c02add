"""How often a compiled step is checked. A check can cost more than a very fast step does."""

from __future__ import annotations

from time import monotonic

_SECONDS = 0.25
MOST_STEPS = 64


class Pace:
    def __init__(self) -> None:
        self._allowed = 1
        self._steps = 0
        self._since = monotonic()

    def is_due(self) -> bool:
        """Count a step, and say whether it is time to check."""
        self._steps += 1
        return self._steps >= self._allowed or monotonic() - self._since > _SECONDS

    def checked(self) -> None:
        """A check waits for the device, so only now is the time of the steps known."""
        now = monotonic()
        fitting = int(self._steps * _SECONDS / max(now - self._since, 1e-6))
        self._allowed = max(1, min(fitting, 2 * self._allowed, MOST_STEPS))
        self._steps, self._since = 0, now
