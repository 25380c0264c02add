"""What the replays of all frameworks share."""

from __future__ import annotations

import io
import random
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

DIFFERS = "the step did not fail when it was run again, one operation at a time"


class CannotReplay(Exception):
    """Its text completes "The operation is unknown, because"."""


def why_not(error: Exception) -> str:
    if isinstance(error, CannotReplay):
        return str(error)
    # The text of another exception may quote a tensor.
    return f"running the step again raised {type(error).__name__}"


@contextmanager
def quietly() -> Iterator[None]:
    """Keep the script's Python from printing, or using up random numbers, when it is run again."""
    numpy = sys.modules.get("numpy")
    states = random.getstate(), numpy and numpy.random.get_state()
    try:
        with warnings.catch_warnings(), redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore")
            yield
    finally:
        random.setstate(states[0])
        if numpy:
            numpy.random.set_state(states[1])
