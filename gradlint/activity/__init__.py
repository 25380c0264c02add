"""Says whether a gradient passes through an operation: active, open or idle.

A value is *varied* if it depends on something that has a gradient, *useful* if a gradient root
depends on it, and *active* if it is both. Only summaries are read, never graphs.
"""

from __future__ import annotations

from collections.abc import Mapping

from gradlint.activity.audience import Audience
from gradlint.activity.callers import Callers
from gradlint.activity.files import Files, Ref
from gradlint.activity.loads import Loads
from gradlint.activity.search import End, Spot
from gradlint.activity.targets import Targets
from gradlint.activity.useful import Signs, Useful
from gradlint.activity.varied import Varied
from gradlint.reasons import Activity, Why
from gradlint.summary.terms import Form, Span

_MOST_STEPS = 100_000
"""Of one search. Past this the answer stays open."""
_STEPS_IN_A_LIBRARY = {False: 10_000, True: 2000}
"""To show that code is idle, and to show a sure path. Most of a library is open in any case."""


class ActivityAnalysis:
    """Serves the operations of one file."""

    def __init__(self, files: Files, aliases: Mapping[str, str], signs: Signs) -> None:
        self.files = files
        self._signs = signs
        targets = Targets(files, aliases)
        audience = self._audience = Audience(targets)
        self._callers = {it: Callers(Loads(targets, is_sure=it), audience) for it in (True, False)}
        self._varied = Varied(self._callers[False])
        self._searches = {
            (is_sure, reverse): Useful(callers, self._varied, signs, in_reverse_only=reverse)
            for is_sure, callers in self._callers.items()
            for reverse in (True, False)
        }

    def term(self, span: Span) -> Ref | None:
        at = self.files.checked.summary.at.get(span)
        return None if at is None else Ref(self.files.checked, at)

    @property
    def is_library(self) -> bool:
        return self._audience.is_library(self.files.checked)

    def is_varied(self, operation: Ref) -> bool:
        self._start_anew()
        return self._varied.is_met(self._varied.needs([Spot(operation)]))

    def _start_anew(self) -> None:
        for each in self._callers.values():
            each.effort.renew(_STEPS_IN_A_LIBRARY[each.is_sure] if self.is_library else _MOST_STEPS)

    def of(
        self, operation: Ref, *, in_reverse_only: bool, with_path: bool, is_division: bool
    ) -> End:
        """Return where the deciding path ends. Only `with_path` tells active from open."""
        self._start_anew()
        # The next hazard along a chain meets the operand again, and may pass by the operation.
        self._varied.needs(map(Spot, operation.inputs[operation.term.form is Form.CALL :]))
        start = Spot(operation, (), self._varied.needs([Spot(operation)]))
        if not self._varied.is_met(start.needs):
            return End(Why.NO_SOURCE, operation)
        # Most code is idle or open, which the wide search shows soonest.
        wide, sure = (self._searches[is_sure, in_reverse_only] for is_sure in (False, True))
        self._start_anew()
        may_be_utility = is_division and self.is_library and self._audience.has_layers
        signed = start._replace(sign=self._signs.of_division() if may_be_utility else None)
        ends = [End(Why.LEADS_NOWHERE, operation), *wide.ends(wide.arrived(signed))]
        end = next((it for it in ends if it.why.says is not Activity.IDLE), ends[-1])
        if end.why.says is not Activity.IDLE and with_path:
            self._start_anew()
            found = sure.ends(start)
            if found and found[0].why is Why.DIFFERENTIATED:
                return found[0]
        return end._replace(why=Why.MAY_BE_DIFFERENTIATED) if end.why is Why.DIFFERENTIATED else end

    def callers(self, function: Ref) -> list[Ref] | None:
        """Return the calls of a function, if there can be no others.

        Those of a test, an example or a notebook count only if that file may take a gradient.
        """
        self._start_anew()
        found = []
        for why, place, _ in self._callers[False].of(function):
            if place.file.is_aside and place.file.path not in self._audience.root_files:
                continue
            if why is not Why.CALLED:
                return None
            found.append(place)
        return found
