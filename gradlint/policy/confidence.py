"""The one place where reasons become a verdict."""

from __future__ import annotations

from collections.abc import Sequence

from gradlint.finding import Confidence
from gradlint.reasons import Activity, Occurrence, Reason

_HIGH, _MEDIUM, _LOW = Confidence.HIGH, Confidence.MEDIUM, Confidence.LOW
# The columns are those of `Activity`: active, open, open with a sign against it, idle.
_TABLE = {
    Occurrence.OBSERVED: (_HIGH, _HIGH, _HIGH, _HIGH),
    Occurrence.MADE: (_HIGH, _MEDIUM, _LOW, _LOW),
    Occurrence.ORDINARY: (_MEDIUM, _MEDIUM, _LOW, _LOW),
    Occurrence.UNLIKELY: (_LOW, _LOW, _LOW, None),
    Occurrence.RULED_OUT: (None, None, None, None),
}
RANKS = {None: -1, _LOW: 0, _MEDIUM: 1, _HIGH: 2}

LOWEST = _LOW
CERTAIN = _HIGH
"""Of a finding about the text itself, such as a syntax error."""


def occurrence_of(reasons: Sequence[Reason], stated: Confidence | None = None) -> Occurrence:
    """An argument is as strong as its weakest link, unless a run has settled it."""
    said = [each.says for each in reasons if isinstance(each.says, Occurrence)]
    unexplained = Occurrence.MADE if stated else Occurrence.ORDINARY
    return Occurrence.OBSERVED if Occurrence.OBSERVED in said else min(said, default=unexplained)


def verdict(
    reasons: Sequence[Reason], activity: Reason, stated: Confidence | None = None
) -> Confidence | None:
    """Return the confidence of a hazard, or None if it is silent.

    A rule that states a confidence and gives no reasons gets that one, unless the code is idle.
    """
    assert isinstance(activity.says, Activity)
    occurrence = occurrence_of(reasons, stated)
    column = Activity.ACTIVE if stated and activity.says is Activity.OPEN else activity.says
    confidence = _TABLE[occurrence][list(Activity).index(column)]
    is_capped = stated and occurrence is not Occurrence.OBSERVED
    return min(confidence, stated, key=RANKS.__getitem__) if is_capped else confidence


def is_shown(confidence: Confidence, *, strict: bool) -> bool:
    return strict or confidence is not _LOW
