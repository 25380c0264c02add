"""What a name can suggest. The analysis asks for a role, and only policy knows the words."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum

from gradlint.ir.nodes import Node


class Role(StrEnum):
    """Each value completes the sentence "The name suggests ..."."""

    EPSILON = "a small positive number"
    GUARDED = "a value that is already kept off 0"
    DATA = "targets, indices or sequence lengths, which have no gradient"
    MASK = "a mask"
    WEIGHT = "a learned weight"

    ACTIVATION = "a dense activation, which is never all zeros"
    PADDING = "a padding mask, which keeps at least one element"
    SAMPLE_WEIGHTS = "the weights of samples, which can all be 0"
    SQUARES = "a sum of squares"
    VARIANCE = "a variance"
    COVARIANCE = "a covariance"
    PRESCRIBED = "a parameter of a model, and no statistic of the data"
    POSITIVE = "a scale or a rate, which nobody sets to 0"
    COUNT = "a count"
    DIRECTION = "a direction or a distribution, which is never all zeros"
    DIAGONAL = "the diagonal of a factor or a covariance, which is positive"
    SOLUTION = "the result of a solver"
    TOLERANCE = "a solver's tolerance"
    THRESHOLD = "a threshold"
    RANK = "an order statistic"
    MAXIMUM = "a maximum, which shifts the operand"
    BOUNDED = "a log-probability or a similarity, which is bounded above"
    LOG_PROBABILITY = "a log-probability"
    PER_SAMPLE = "one number for each sample"
    FOREGROUND = "the positive samples, of which there may be none"
    MATRIX = "a matrix"
    EXPONENT = "an exponent that is an option"

    GRADIENTS = "the gradients of all weights, whose norm is logged or clipped by"
    LOSS = "a loss"
    IN_LOSS = "a function that computes a loss"
    PENALTY = "a loss or a penalty"


Guesser = Callable[[Node, Role], bool]
"""Whether what the author calls a value suggests a role."""
