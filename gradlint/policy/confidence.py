"""The one place where reasons become a confidence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gradlint.finding import Confidence
from gradlint.ir.reasons import Demand, Occurrence, Reason

_HIGH, _MEDIUM, _LOW = Confidence.HIGH, Confidence.MEDIUM, Confidence.LOW
# The columns are those of `Demand`: root, unknown, signs of inference, never.
_TABLE = {
    Occurrence.MADE: (_HIGH, _HIGH, _LOW, _LOW),
    Occurrence.ORDINARY: (_HIGH, _MEDIUM, _LOW, _LOW),
    Occurrence.UNLIKELY: (_LOW, _LOW, _LOW, None),
    Occurrence.RULED_OUT: (None, None, None, None),
}
_PRECEDENCE = (Demand.ROOT, Demand.INFERENCE, Demand.NEVER, Demand.UNKNOWN)
_RANK = {_LOW: 0, _MEDIUM: 1, _HIGH: 2}

CERTAIN = _HIGH
"""Of a finding about the text itself, such as a syntax error."""


class Verdict(NamedTuple):
    confidence: Confidence
    reasons: Sequence[Reason]

    @property
    def rank(self) -> int:
        return _RANK[self.confidence]

    @property
    def is_default(self) -> bool:
        return is_shown(self.confidence, strict=False)


def verdict(reasons: Sequence[Reason], stated: Confidence | None = None) -> Verdict | None:
    """Weigh the reasons for a hazard. A confidence that its rule states is the most it can get."""
    says = [each.says for each in reasons]
    unexplained = Occurrence.MADE if stated else Occurrence.ORDINARY
    occurrence = min((each for each in says if isinstance(each, Occurrence)), default=unexplained)
    demand = next((each for each in _PRECEDENCE if each in says), Demand.UNKNOWN)
    confidence = _TABLE[occurrence][list(Demand).index(demand)]
    if confidence is None:
        return None
    return Verdict(min(confidence, stated or confidence, key=_RANK.__getitem__), reasons)


def is_shown(confidence: Confidence, *, strict: bool) -> bool:
    return strict or confidence is not _LOW
