"""How large the loss and the gradient were, at first and lately."""

from __future__ import annotations

import math
from collections import deque

_RECENT = 80


class Growth:
    def __init__(self) -> None:
        self._first: dict[str, list[float]] = {}
        self._recent: dict[str, deque[list[float]]] = {}

    def add(self, step: int, name: str, size: float) -> None:
        if not math.isfinite(size):
            return
        if name in self._first:
            self._recent[name].append([step, size])
        else:
            self._first[name], self._recent[name] = [step, size], deque(maxlen=_RECENT)

    def before(self, step: int) -> dict[str, list[list[float]]]:
        return {
            name: [pair for pair in (first, *self._recent[name]) if pair[0] <= step]
            for name, first in self._first.items()
        }
