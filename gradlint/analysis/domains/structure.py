"""What keeps a value off its singular point, where no range can say so."""

from __future__ import annotations

from typing import NamedTuple

from gradlint.reasons import Reason


class Structure(NamedTuple):
    guard: Reason | None = None
    """The author keeps every element off the point. `x + eps` has any range, and a guard."""
    nonzero_element: Reason | None = None
    """Some element is not 0, as after `if mask.any()`. So their norm or count is not."""

    def join(self, other: Structure) -> Structure:
        """Return what holds for a value that is one of two."""
        return Structure(other.guard and self.guard, other.nonzero_element and self.nonzero_element)


UNSTRUCTURED = Structure()
