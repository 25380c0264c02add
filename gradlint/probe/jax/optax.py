"""The Optax transformations that keep a bad gradient from the weights."""

from __future__ import annotations

from functools import wraps
from typing import Any

import optax

from ..watching import active


def _noting(guard: Any) -> Any:
    @wraps(guard)
    def noting(*args: Any, **kwargs: Any) -> Any:
        if watcher := active("jax"):
            watcher.has_guard = True
        return guard(*args, **kwargs)

    return noting


optax.apply_if_finite, optax.zero_nans = _noting(optax.apply_if_finite), _noting(optax.zero_nans)
