"""What a name can suggest. The analysis asks for a role, and only policy knows the words."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum

from gradlint.ir.nodes import Node


class Role(StrEnum):
    """Each value completes the sentence "The name suggests ..."."""

    EPSILON = "a small positive number"
    DATA = "targets, indices or sequence lengths, which have no gradient"
    MASK = "a mask"

    POSITIVE = "a scale or a rate, which nobody sets to 0"

    LOG_PROBABILITY = "a log-probability"
    EXPONENT = "an exponent that is an option"

    LOSS = "a loss"
    PENALTY = "a loss or a penalty"
    GRADIENT = "a gradient"


Guesser = Callable[[Node, Role], bool]
"""Whether what the author calls a value suggests a role."""
