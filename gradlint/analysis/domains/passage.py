"""Whether a gradient that comes back to a value goes on to the inputs."""

from __future__ import annotations

from typing import NamedTuple

from gradlint.reasons import Reason


class Passage(NamedTuple):
    flows: bool = True
    """False where a selection has put a constant in the value's place."""
    stop: Reason | None = None
    """None goes on where the value is 0. PyTorch's `sqrt(relu(x))` is finite for that reason."""

    def join(self, other: Passage) -> Passage:
        """Return what holds for a value that is one of two."""
        return Passage(self.flows or other.flows, other.stop and self.stop)


OPEN = Passage()
