"""Generates programs, holds each to the properties, and counts what comes of it."""

from __future__ import annotations

import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from differential_outcomes import Excuse, Outcome, Property
from hypothesis import HealthCheck, Phase, given, seed, settings
from program_strategies import Program, programs
from program_styles import PLAIN, write
from program_terms import Term, simpler
from program_vocabulary import Vocabulary

from gradlint import Settings

Check = Callable[[Program], Iterable[Outcome]]


def generate(vocabulary: Vocabulary, count: int, random_seed: int = 0) -> list[Program]:
    """Return `count` programs that all compute different things."""
    found: dict[Term, Program] = {}

    class Enough(BaseException):
        """Passes through Hypothesis, which cannot count distinct programs itself."""

    @seed(random_seed)
    @settings(
        max_examples=20 * count,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(programs(vocabulary))
    def collect(program: Program) -> None:
        found.setdefault(program.term, program)
        if len(found) == count:
            raise Enough

    with suppress(Enough):
        collect()
    return list(found.values())


def check_by_running(program: Program) -> Iterator[Outcome]:
    """Hold a program to the four properties that need its framework."""
    import numpy as np
    from framework_runners import runner_for
    from property_fixes import beyond_repair, check_fixes
    from property_ranges import RangeCheck
    from property_safety import check_safety
    from property_triggers import check_trigger
    from traced_program import NO_ROWS, Trace

    runner = runner_for(program.framework)
    options = Settings(fix_style=program.fix_style, target_versions={runner.name: runner.version})
    with np.errstate(all="ignore"):
        trace = Trace(write(program.term, program.framework, program.style), runner, options)
        ranges = RangeCheck(trace)
        outcomes = [*ranges.outcomes(), *check_safety(trace, ranges)]
        if trace.findings:
            # A trigger names variables, and only in the plain style has each just one value.
            text = write(program.term, program.framework)
            plain = trace if text == trace.text else Trace(text, runner, options)
            triggers = undefined = NO_ROWS
            for index, finding in enumerate(plain.findings):
                outcome, rows = check_trigger(plain, index)
                outcomes.append(outcome)
                triggers, undefined = triggers | rows, undefined | beyond_repair(plain, finding)
            outcomes += check_fixes(trace, triggers & ~undefined)
    return iter(outcomes)


def _outcomes(check: Check, program: Program) -> list[Outcome]:
    try:
        return [*check(program), Outcome(Property.COMPLETION)]
    except Exception:  # as a fault, it is reduced to a small program like any other
        return [Outcome(Property.COMPLETION, fault=traceback.format_exc(limit=-3))]


@dataclass
class Tally:
    checks: Counter[Property] = field(default_factory=Counter)
    excused: Counter[tuple[Property, Excuse]] = field(default_factory=Counter)
    faults: dict[tuple[Property, Program], Check] = field(default_factory=dict)

    def add(self, program: Program, check: Check) -> None:
        for outcome in _outcomes(check, program):
            self.checks[outcome.property] += 1
            if outcome.excuse:
                self.excused[outcome.property, outcome.excuse] += 1
            if outcome.fault:
                self.faults[outcome.property, program] = check

    def reports(self, most: int) -> list[str]:
        """Describe some faults, each by the smallest program that still shows one."""
        faults = list(self.faults.items())[:most]
        return list(dict.fromkeys(_report(*fault, check) for fault, check in faults))


def _report(property_: Property, program: Program, check: Check) -> str:
    def fault_in(candidate: Program) -> str | None:
        found = (each.fault for each in _outcomes(check, candidate) if each.property is property_)
        return next(filter(None, found), None)

    while True:
        smaller = [program._replace(style=PLAIN)] * (program.style != PLAIN)
        smaller += [program._replace(term=each) for each in dict.fromkeys(simpler(program.term))]
        better = next(filter(fault_in, smaller), None)
        if better is None:
            text = write(program.term, program.framework, program.style)
            return f"Not so that {property_}:\n{text}{fault_in(program)}"
        program = better
