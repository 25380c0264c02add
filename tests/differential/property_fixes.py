"""A fix is finite at the trigger, keeps ordinary values, and is idempotent."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from differential_outcomes import Excuse, Outcome, Property
from promise import broken_promises
from property_ranges import underflows
from property_safety import at_singular_point, is_judged_safe, overflows
from sample_inputs import IS_GENERIC, SAMPLES, describe
from traced_program import NO_ROWS, Seen, Trace, load, not_finite

from gradlint import Family, fix_source
from gradlint.analysis.search import reachable
from gradlint.analysis.traits import data_inputs
from gradlint.driver.fixing import FixError
from gradlint.driver.registry import load_rules
from gradlint.ir.nodes import Node
from gradlint.ops import SELECTIONS, Op
from gradlint.policy.placement import Owned
from gradlint.rulebook.repairs import GuardByMask

_NEAR = 1e-3


def beyond_repair(trace: Trace, finding: Owned) -> np.ndarray:
    """Return the rows for which no fix is owed, as the result really is undefined there.

    They have a singular element that the mask keeps, or one outside the domain by more
    than a rounding error.
    """
    rows, kept = NO_ROWS, _kept(trace, finding)
    for node in (finding.operation, *finding.hazard.covers):
        singularity, singular = trace.facts.singularity(node), at_singular_point(node, trace)
        seen = trace.of(node)
        if singularity is None or singular is None or seen is None:
            continue
        operand = trace.operand(node, singularity.position)
        undefined = singular if _is_guarded_by_mask(finding) else np.False_
        if operand is not None and singularity.family not in (Family.NORM, Family.EXPONENTIAL):
            distance = np.min([np.abs(operand - at) for at in singularity.points or (0,)], axis=0)
            outside = np.isnan(seen.value) | ((operand < 0) & (node.op is Op.XLOGY))
            overshoot = 1e-6 if singularity.family is Family.EDGE else 0.0
            is_rounding = distance <= (
                1e-4 if "rounds below" in str(finding.hazard.message) else overshoot
            )
            undefined = undefined | (outside & (~is_rounding | _is_guarded_by_mask(finding)))
        rows = rows | (undefined & kept).any(axis=1)
        if operand is not None and singularity.family is Family.ROOT:
            rows = rows | (singular.any(axis=1) & _divides_by_infinity(singularity.operand, trace))
    return rows


def _divides_by_infinity(node: Node, trace: Trace) -> np.ndarray:
    """Such a quotient is 0 only until the earlier hazard is fixed, and may be negative then."""
    divisor = trace.operand(node, 1) if node.op is Op.DIV else None
    return NO_ROWS if divisor is None else np.isinf(divisor).any(axis=1)


def _kept(trace: Trace, finding: Owned) -> np.ndarray:
    repair = finding.hazard.repair
    if isinstance(repair, GuardByMask) and (condition := trace.of(repair.condition)):
        return (condition.value != 0) == repair.keep_when
    return ~NO_ROWS[:, None]


def _is_guarded_by_mask(finding: Owned) -> bool:
    return isinstance(finding.hazard.repair, GuardByMask)


def check_fixes(before: Trace, triggers: np.ndarray) -> Iterator[Outcome]:
    """Apply every fix, safe or not. `triggers` holds the rows that confirmed the findings."""
    settings = replace(before.settings, unsafe_fixes=True)
    try:
        text = fix_source(before.text, settings)
    except FixError as error:
        yield Outcome(Property.FIXES, fault=str(error))
        return
    if text == before.text:
        return
    try:
        after = Trace(text, before.runner, settings)
    except Exception as error:
        yield Outcome(Property.FIXES, fault=f"raises {error!r:.200}, as\n{text}")
        return
    fault = _changed_values(before, after) or _reported_again(before, after)
    fault = fault or _broken_promise(before)
    if fault is None and fix_source(text, settings) != text:
        fault = "changes again"
    outcome = Outcome(Property.FIXES, fault=fault) if fault else _finite(before, after, triggers)
    yield outcome._replace(fault=outcome.fault and f"{outcome.fault}, as\n{text}")


def _broken_promise(before: Trace) -> str | None:
    """Run the safe fixes alone at other scales and dtypes."""
    text = fix_source(before.text, replace(before.settings, unsafe_fixes=False))
    if text == before.text:
        return None
    has_epsilon = text.count("1e-12") > before.text.count("1e-12")
    functions = load(before.text), load(text)
    arguments = tuple(SAMPLES[:, IS_GENERIC].astype(float).tolist())
    faults = broken_promises(before.runner.name, *functions, [arguments], has_epsilon)
    return next(faults, None)


def _reported_again(before: Trace, after: Trace) -> str | None:
    """The fix loop ends when no fix is left, so look for findings that it left without one."""
    old = [each.rule.code for each in before.findings]
    new = [each.rule.code for each in after.findings]
    return f"leaves {new} of {old}" if Counter(old) <= Counter(new) else None


def _changed_values(before: Trace, after: Trace) -> str | None:
    old, new = before.result.value, after.result.value
    if (old.shape, old.dtype) != (new.shape, new.dtype):
        return f"turns {old.dtype}{old.shape} into {new.dtype}{new.shape}"
    ordinary = IS_GENERIC[:, None] & np.isfinite(old) & ~_near_a_fixed_point(before)[:, None]
    changed = (ordinary & ~np.isclose(new, old, rtol=1e-3, atol=1e-4)).any(axis=1)
    return f"changes the value at {describe(changed)}" if changed.any() else None


def _near_a_fixed_point(trace: Trace) -> np.ndarray:
    """Return the rows that are not ordinary: a reported operation is singular there, or nearly.

    What a mask discards is ordinary, since guarding it must change nothing.
    """
    rows = NO_ROWS
    for finding in trace.findings:
        for node in (finding.operation, *finding.hazard.covers):
            singularity = trace.facts.singularity(node)
            if singularity is None or _is_guarded_by_mask(finding):
                continue
            seen = trace.of(node)
            is_norm = singularity.family is Family.NORM and seen
            operand = seen.value if is_norm else trace.operand(node, singularity.position)
            if operand is None:
                continue
            near = (operand < singularity.domain.low) | (operand > singularity.domain.high)
            for point in singularity.points:
                near |= np.abs(operand - point) < _NEAR
            rows = rows | near.any(axis=1) | (not_finite(seen.value) if seen else NO_ROWS)
    return rows


def _unreported(trace: Trace) -> list[Node]:
    """Return the operations that may be singular, and for which no rule has default evidence."""
    facts, reported = trace.facts, set()
    for node in facts.graph.nodes:
        for rule in load_rules():
            for hazard in rule.check(node, facts) if node.op in rule.operations else ():
                if not any(reason.is_doubt for reason in hazard.reasons):
                    reported.update((hazard.operation or hazard.node, *hazard.covers))
    # The evidence for an operand that is selected from two values speaks of only one of them.
    shown = {node for each in trace.findings for node in (each.operation, *each.hazard.covers)}
    reported = {n for n in reported if n in shown or all(i.op not in SELECTIONS for i in n.inputs)}
    return [n for n in facts.graph.nodes if n not in reported and not is_judged_safe(n, facts)]


def _is_another_hazard(seen: Seen, before: Trace, after: Trace) -> bool:
    left = {node for each in after.findings for node in (each.operation, *each.hazard.covers)}
    kinds = {node.op for node in _unreported(before)}
    return any(
        node.op in kinds or not left.isdisjoint(reachable(node, data_inputs))
        for node in seen.nodes
        if not is_judged_safe(node, after.facts)
    )


def _after_underflow(seen: Seen, trace: Trace) -> np.ndarray:
    earlier = filter(None, map(trace.of, reachable(seen.nodes[-1], data_inputs)))
    return np.any([underflows(each).any(axis=1) for each in earlier], axis=0)


def _finite(before: Trace, after: Trace, triggers: np.ndarray) -> Outcome:
    left, excuse = triggers & after.result.is_broken, None
    for seen in after.operations() if left.any() else ():
        spoiled = np.any([not_finite(each.value) for each in seen.operands], axis=0)
        starts = seen.starts_nan | (not_finite(seen.value) & ~spoiled)
        if not (left & starts).any():
            continue
        if _is_another_hazard(seen, before, after):
            left, excuse = left & ~starts, Excuse.OTHER_HAZARD
        elif (large := left & starts & overflows(seen, after)).any():
            left, excuse = left & ~large, excuse or Excuse.OVERFLOW
        elif (small := left & starts & _after_underflow(seen, after)).any():
            left, excuse = left & ~small, excuse or Excuse.UNDERFLOW
    if left.any():
        return Outcome(Property.FIXES, fault=f"is still broken at {describe(left)}")
    # Only an epsilon that is added can be folded away.
    if after.text.count("+ 1e-") > before.text.count("+ 1e-"):
        for compiler in after.runner.compilers[:1]:
            broken = after.runner.run(load(after.text), compiler).is_broken
            left = triggers & broken & ~after.result.is_broken
            # Compiled code rounds otherwise, and may meet a hazard that the eager run passed by.
            if left.any() and any(
                _is_another_hazard(each, before, after) for each in after.operations()
            ):
                excuse = Excuse.OTHER_HAZARD
            elif left.any():
                return Outcome(Property.FIXES, fault=f"is broken by {compiler} at {describe(left)}")
    return Outcome(Property.FIXES, excuse)
