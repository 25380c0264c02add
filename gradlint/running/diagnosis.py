"""Turns the observations of a run into findings: one for each cause."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from gradlint.config.selection import selected_codes
from gradlint.driver.registry import load_catalogue
from gradlint.driver.suppression import Suppressions
from gradlint.finding import Finding, Observed, Place, Position, Step
from gradlint.policy.confidence import CERTAIN
from gradlint.probe.observation import Birth, Frame, Observation, Untrained
from gradlint.running import wording
from gradlint.running.code import Code, Program, contains
from gradlint.running.explaining import Explainer
from gradlint.running.matching import Sighting
from gradlint.settings import Settings
from gradlint.source import Source

_VALUE, _DATA, _DIVERGENCE, _UNTRAINED = "GRD601", "GRD602", "GRD603", "GRD604"
_MOST_CALLS = 6
_NEEDS_POSITIVE = re.compile(r"^(r?sqrt|log|log2|log10|pow|power)$", re.IGNORECASE)
_NOWHERE = Place("-", None, Position(1, 1), Position(1, 1))
_REACHES = {
    "forward": ", which reaches the loss",
    "backward": ". The loss is finite, but the gradient is not",
    "update": ", which reaches the weights",
}
# What was seen, and what to do about it.
_CAUSES = {
    "no gradient": ("no gradient reached {}", "Connect {} to the loss, or freeze {}."),
    "zero gradient": (
        "the gradient that reached {} was exactly 0",
        "Look for a factor of 0, a dead activation or a saturated clamp behind {}.",
    ),
    "no optimizer": (
        "no optimizer had {}",
        "Make the optimizer last, keep layers in a list that registers them, or freeze {}.",
    ),
    "cleared": (
        "there was no gradient left for {} when the optimizer stepped",
        "Call `zero_grad()` after `step()`, or before `backward()`.",
    ),
    "made anew": ("each step made {} anew", "Make {} once, in `__init__`."),
    "no update": ("the optimizer never stepped for {}", "Call its `step()`, or freeze {}."),
}


class Diagnoser:
    def __init__(
        self,
        program: Program,
        settings_of: Callable[[Source], Settings],
        unsaved: Sequence[Source] = (),
    ) -> None:
        self._program = program
        self._settings_of = settings_of
        self._explainer = Explainer(settings_of, unsaved)

    def findings(self, observations: Iterable[Observation]) -> list[Finding]:
        observations = sorted(observations, key=lambda each: (each.step, each.rank or 0))
        # An innocent rank gets the bad gradient from the others, and finds no birth of its own.
        explained = {each.step for each in observations if each.birth and each.rank is not None}
        merged: dict[tuple[str, Place], Finding] = {}
        for observation in observations:
            is_ranked = observation.rank is not None and observation.step in explained
            if is_ranked and observation.unknown and not observation.birth:
                continue
            finding = self.finding(observation)
            if observation.untrained and self._is_silenced(finding):
                continue
            first = merged.setdefault(key := (finding.code, finding.operation), finding)
            if first.observed and observation.rank is not None:
                ranks = tuple(sorted({*first.observed.ranks, observation.rank}))
                merged[key] = replace(first, observed=first.observed._replace(ranks=ranks))
        return list(merged.values())

    def finding(self, observation: Observation) -> Finding:
        if observation.untrained:
            return self._untrained(observation, observation.untrained)
        birth, is_divergence = observation.birth, wording.has_diverged(observation)
        if birth is None:
            return (
                self._divergence(observation, []) if is_divergence else self._unknown(observation)
            )
        calls = self._codes(birth.calls or observation.taken)
        born = calls[0]
        values = wording.values(observation, birth, born)
        sighting = Sighting(observation.phase, birth, calls, self._codes(birth.uses), values)
        finding = self._explainer.finding(sighting, is_diverging=is_divergence)
        if finding is None and is_divergence:
            return self._divergence(observation, calls)
        finding = finding or _undescribed(observation, birth, born)
        steps = [
            Step("the infinity is written here", it.place)
            for it in self._codes(birth.mask[:1])
            if birth.mask
        ]
        if not contains(finding.place, born.place) and born.syntax:
            steps.append(Step(f"the {birth.spread.value} is born here", born.place))
        return replace(
            finding,
            confidence=CERTAIN,
            operation=finding.operation
            if _shares_a_line(finding.operation, born.place)
            else born.place,
            trace=_joined(finding, [*steps, *_callers(calls)]),
            observed=Observed(observation.phase, observation.step, values),
        )

    def _codes(self, frames: Sequence[Frame]) -> list[Code]:
        return [self._program.code(each) for each in frames] or [Code(_NOWHERE)]

    def _unknown(self, observation: Observation) -> Finding:
        calls = self._codes(observation.taken)
        what = {"forward": "loss", "backward": "gradient"}.get(observation.phase, "update")
        message = (
            f"The {what} of this step is not finite. "
            f"The operation is unknown, because {observation.unknown}."
        )
        observed = Observed(observation.phase, observation.step, "the operands are unknown")
        return _own(_VALUE, message, calls[0].place, "somewhere in here", _callers(calls), observed)

    def _divergence(self, observation: Observation, born: Sequence[Code]) -> Finding:
        calls = self._codes(observation.taken)
        steps = [Step("the first overflow is here", each.place) for each in born[:1]]
        message = (
            "Training diverged: the values grew until they overflowed. "
            "Lower the learning rate, clip the gradients, or scale the inputs and targets."
        )
        observed = Observed("diverges", observation.step, wording.growth(observation))
        label = "the gradient is taken here"
        return _own(
            _DIVERGENCE, message, calls[0].place, label, [*steps, *_callers(calls)], observed
        )

    def _untrained(self, observation: Observation, untrained: Untrained) -> Finding:
        made, *others = self._codes(untrained.made or observation.taken[:1])
        steps = [Step("and here", each.place) for each in others[:_MOST_CALLS]]
        cut = self._codes(untrained.cut)[0].place if untrained.cut else None
        steps += [Step("the gradient is cut here", cut)] if cut else []
        is_one = len(untrained.names) == 1
        seen, advice = (
            it.replace("{}", "it" if is_one else "them") for it in _CAUSES[untrained.cause]
        )
        subject = f"{wording.parameters(untrained)} {'was' if is_one else 'were'}"
        message = f"{subject} never trained. {advice}"
        observed = Observed("untrained", observation.step, seen)
        label = "first seen here" if untrained.made else "the gradient is taken here"
        finding = _own(_UNTRAINED, message, made.place, label, steps, observed)
        return replace(finding, operation=cut or made.place)

    def _is_silenced(self, finding: Finding) -> bool:
        """Only a finding that did not stop the script can be left unsaid."""
        for place in (finding.place, finding.operation):
            if source := self._program.source(place.filename):
                if finding.code not in selected_codes(self._settings_of(source), load_catalogue()):
                    return True
                if Suppressions(source).silences(replace(finding, place=place)):
                    return True
        return False


def _undescribed(observation: Observation, birth: Birth, born: Code) -> Finding:
    value = birth.spread.value
    if observation.phase == "data":
        message = (
            f"The data held {value} when it entered the framework. "
            "Repair or drop those values where they are read."
        )
        return _own(_DATA, message, born.place, "it comes in here")
    if birth.name or not birth.operation:
        weight = birth.name or "a weight"
        if observation.phase == "update":
            message = f"The update wrote {value} into {weight}, from a finite gradient."
            is_half = birth.spread.dtype == "float16"
            message += " In float16 an optimizer's epsilon and squares round to 0." * is_half
            return _own(_VALUE, message, born.place, "the update is made here")
        message = (
            f"Before any update, {weight} held {value}. Check how it is initialised or loaded."
        )
        return _own(_VALUE, message, born.place, "it gets its values here")
    expression = wording.expression(birth, born)
    if observation.unknown:
        message = (
            f"{born.quote() or 'This'} already held {value}. "
            f"It was born there or earlier: {observation.unknown}."
        )
        return _own(_VALUE, message, born.place, f"the {value} is first seen here")
    subject = f"The derivative of {expression}" if birth.of_derivative else expression
    event, advice = f"{'is' if birth.of_derivative else 'gives'} {value}", ""
    if birth.mask:
        event = "turns an infinite mask into NaN"
        advice = " Leave each row of a softmax one element, and keep the mask out of products."
    elif birth.is_overflow:
        event = f"overflows {birth.spread.dtype}"
        advice = " Scale or clamp its operands, or compute it in a wider type."
    elif any(0 in each.shape for each in birth.operands):
        advice = " Skip it when nothing is selected."
    elif birth.operands and birth.operands[0].high < 0 and _NEEDS_POSITIVE.search(birth.operation):
        advice = " Keep the operand positive, with `softplus`, `exp` or a floor."
    message = f"{subject} {event}{_REACHES.get(observation.phase, '')}.{advice}"
    return _own(_VALUE, message, born.place, f"the {value} is born here")


def _own(
    code: str,
    message: str,
    place: Place,
    label: str,
    steps: Sequence[Step] = (),
    observed: Observed | None = None,
) -> Finding:
    finding = Finding(
        code=code,
        name=load_catalogue()[code],
        confidence=CERTAIN,
        message=message,
        place=place,
        operation=place,
        label=label,
        observed=observed,
    )
    return replace(finding, trace=_joined(finding, steps))


def _callers(calls: Sequence[Code]) -> list[Step]:
    return [Step("called from here", each.place) for each in calls[1 : _MOST_CALLS + 1]]


def _joined(finding: Finding, steps: Sequence[Step]) -> tuple[Step, ...]:
    """Add steps to a finding's trace, with one for each place."""
    by_place: dict[Place, Step] = {}
    for step in (*finding.trace, *steps):
        by_place.setdefault(step.place, step)
    return tuple(step for place, step in by_place.items() if place not in (finding.place, _NOWHERE))


def _shares_a_line(first: Place, second: Place) -> bool:
    return first.filename == second.filename and first.location.row == second.location.row
