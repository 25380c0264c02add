"""Weighs what the callers of a function say of a hazard in it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from gradlint.frameworks.contracts import FORWARD_METHODS
from gradlint.ir.nodes import Frame
from gradlint.ir.reasons import Basis, Demand, Occurrence, Reason
from gradlint.policy.confidence import verdict
from gradlint.policy.context import is_test_file
from gradlint.policy.placement import Owned, path_to


class Answer(NamedTuple):
    """What one call says: of the demand, or that its values do not make the hazard."""

    reason: Reason
    frame: Frame | None = None
    """The call of the hazard's own function."""
    is_final: bool = False

    @property
    def is_open(self) -> bool:
        return not self.is_final and self.reason.says in (Demand.UNKNOWN, Demand.INFERENCE)

    def left_open(self, obstacle: str) -> Answer:
        text = "; ".join(filter(None, (self.reason.text, obstacle)))
        return self._replace(reason=self.reason._replace(text=text))


def is_worth_asking(owned: Owned) -> bool:
    """Whether callers can move a hazard into the default report, or out of it."""
    # A private helper may have other callers than the one that it was seen in.
    is_open = owned.demand.says is not (Demand.ROOT) and (
        owned.demand.says is not Demand.NEVER or owned.owner.caller is not None
    )
    return is_open and owned.is_likely and not is_test_file(owned.owner.module)


def _outweighs(call: Frame | None, own: Reason) -> bool:
    """Only a layer that calls a function overrules the sign of inference in its name."""
    if own.says is not Demand.INFERENCE:
        return True
    top = [*call.stack()][-1].function if call else None
    return own.basis is Basis.GUESSED and top is not None and top.name in FORWARD_METHODS


def with_answers(owned: Owned, answers: Iterable[Answer]) -> Owned | None:
    """One caller that confirms a hazard is enough. It is cleared only if all refute it."""
    own = [each for each in owned.verdict.reasons if isinstance(each.says, Occurrence)]
    heard: list[Reason] = []
    for reason, frame, _ in answers:
        if reason.says is Demand.ROOT and frame:
            weighed = verdict([*own, reason], owned.hazard.confidence)
            return weighed and owned._replace(verdict=weighed, path=path_to(reason, frame))
        if reason.says is not Demand.UNKNOWN or _outweighs(frame, owned.demand):
            heard.append(reason)
    still_open = [each for each in heard if each.says is Demand.UNKNOWN]
    if any(isinstance(each.says, Occurrence) for each in heard):  # a caller that may differentiate
        heard = [owned.demand, *(it._replace(says=Occurrence.UNLIKELY) for it in heard)]
    said = dict.fromkeys(still_open[:1] or heard or [owned.demand])
    weighed = verdict([*own, *said], owned.hazard.confidence)
    return weighed and owned._replace(verdict=weighed)
