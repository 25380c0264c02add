"""Floating-point formats: what each can hold, and how it rounds."""

from __future__ import annotations

import math
from typing import NamedTuple

TINY = 1e-300
"""Stands for "above zero, by an unknown amount"."""


class FloatFormat(NamedTuple):
    bits: int
    """Of precision."""
    smallest: float
    """The least positive value that every framework keeps."""
    largest: float
    margin: float
    """A round number that survives being taken from 1."""
    floor: float | None = None
    """What to floor an operand at, where the usual epsilon is 0."""

    @property
    def largest_exponent(self) -> int:
        """The last whole number whose `exp` is finite."""
        return int(math.log(self.largest))


FLOAT16 = FloatFormat(11, 2.0**-24, 65504.0, margin=1e-3, floor=1e-4)
FLOAT32 = FloatFormat(24, 2.0**-126, 3.403e38, margin=1e-7)
FLOAT64 = FloatFormat(53, 2.0**-1022, 1.797e308, margin=1e-7)
FORMATS = {
    "float16": FLOAT16,
    "bfloat16": FloatFormat(8, 2.0**-126, 3.39e38, margin=1e-2),
    "float32": FLOAT32,
    "float64": FLOAT64,
}


def format_of(dtype: str | None) -> FloatFormat:
    """Return the format of a tensor, which is float32 unless stated."""
    return FORMATS.get(dtype or "", FLOAT32)


def round_to(value: float, dtype: str | None) -> float:
    """Return what a number becomes in a tensor."""
    format_ = format_of(dtype)
    if format_ is FLOAT64 or value == 0 or abs(value) == TINY or not math.isfinite(value):
        return value
    if abs(value) > format_.largest:
        return math.copysign(math.inf, value)
    if abs(value) < format_.smallest:
        rounds_up = format_ is FLOAT16 and abs(value) > format_.smallest / 2  # the others flush
        return math.copysign(format_.smallest, value) if rounds_up else 0.0
    mantissa, exponent = math.frexp(value)
    return math.ldexp(round(mantissa * 2**format_.bits), exponent - format_.bits)
