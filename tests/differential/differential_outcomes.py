"""What one check can come to: agreement, a disagreement of a known class, or a fault."""

from __future__ import annotations

from enum import Enum, StrEnum
from typing import NamedTuple


class Property(StrEnum):
    COMPLETION = "the checks come to an end without an exception"
    RANGES = "every value lies in its range"
    SAFETY = "an operation judged safe has a finite gradient"
    TRIGGERS = "a default finding is broken at its trigger"
    FIXES = "a fix is finite there, keeps ordinary values and is idempotent"
    INVARIANCE = "the style of the code does not change the verdict"


class Excuse(Enum):
    """The disagreements that the model allows. A check gives one only on evidence."""

    ROUNDING = "rounding: within 4 parts in a million of the range, and of the same sign"
    UNDERFLOW = "underflow: 0 from operands whose exact result is too small for float32"
    OVERFLOW = "overflow: off every singular point, with a step too large for float32"
    DOWNSTREAM = "an earlier value of that sample is infinite or NaN, or left its range"
    NEGATIVE_LOG = "a logarithm of a negative number, which is NaN in the forward pass already"
    UNREACHED = "no sample gets through the earlier steps to the trigger; broken when it is forced"
    ZERO_COTANGENT = "later steps send back exactly 0, which TensorFlow forgives unless under XLA"
    INFINITE_VALUE = (
        "the value is infinite, and an earlier norm or selection drops the NaN gradient"
    )
    REPLACED = "the samples meet the trigger only where a mask or clamp has put in constants"
    CONSTANT = "the earlier steps make the operand one constant, whatever the inputs"
    HELPER_FIRST = "a helper shows the hazard by itself, so its rule wins over the caller's"
    OTHER_HAZARD = "another operation, with no default finding or no fix, is singular there too"


class Outcome(NamedTuple):
    property: Property
    excuse: Excuse | None = None
    fault: str | None = None
