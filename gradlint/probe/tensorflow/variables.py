"""Where each variable was made, and whether the tape ever gave it a gradient."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..stacks import Stack
from ..untrained import Weight
from . import private

_MOST = 10_000


class Variables:
    def __init__(self) -> None:
        self._made: dict[int | None, Stack] = {}
        self._weights: dict[int | None, Weight] = {}
        self._pending: dict[int | None, tuple[Any, float | None]] = {}
        """Those without a gradient so far, with the sum that shows whether they are written."""

    def made(self, handle: Any, stack: Stack) -> None:
        if len(self._made) < _MOST:
            self._made[private.identity(handle)] = stack

    def describe(self, handle: Any) -> tuple[str, Stack]:
        weight = self._weights.get(key := private.identity(handle))
        return weight.name if weight else "", self._made.get(key, ())

    def differentiated(self, sources: Sequence[Any], sizes: Sequence[float | None]) -> None:
        """A size of None stands for no gradient."""
        for variable, size in zip(sources, sizes):
            if not getattr(variable, "trainable", False) or len(self._weights) > _MOST:
                continue
            try:
                key = private.identity(variable.handle)
            except ValueError:  # A distributed variable has one for each replica.
                continue
            if key not in self._weights:
                name = getattr(variable, "path", None) or variable.name.removesuffix(":0")
                made = self._made.get(key, ())
                self._weights[key] = Weight(name, made, is_in_optimizer=True, is_applied=True)
                self._pending[key] = variable, None
            weight = self._weights[key]
            weight.has_gradient |= size is not None
            if size is not None and size != 0:
                weight.has_slope = True
                self._pending.pop(key, None)

    def audit(self) -> None:
        for key, (variable, before) in self._pending.items():
            checksum, weight = float(np.abs(variable.numpy()).sum()), self._weights[key]
            weight.is_excused |= before not in (None, checksum) and not weight.has_gradient
            self._pending[key] = variable, checksum

    def weights(self) -> list[Weight]:
        return list(self._weights.values())
