"""A default finding is broken at its own trigger."""

from __future__ import annotations

import numpy as np
from differential_outcomes import Excuse, Outcome, Property
from property_safety import at_singular_point
from traced_program import NO_ROWS, Seen, Trace, load, not_finite
from trigger_clauses import CLAMPS, UnreadableTrigger, clauses, triggered, value_of

from gradlint.analysis.search import reachable
from gradlint.analysis.traits import data_inputs
from gradlint.ops import SELECTIONS, Op
from gradlint.policy.placement import Owned


def check_trigger(trace: Trace, index: int) -> tuple[Outcome, np.ndarray]:
    """Check one finding of a program in the plain style. Also return the rows at its trigger."""
    finding = trace.findings[index]
    try:
        rows = _at_trigger(trace, finding)
        if (rows & _as_claimed(trace, finding)).any():
            return Outcome(Property.TRIGGERS), rows
        if excuse := _excuse(trace, index, rows):
            return Outcome(Property.TRIGGERS, excuse), rows
        reason = "is not broken there"
    except UnreadableTrigger as error:
        reason = str(error)
    fault = f"{finding.rule.code} {reason}: {finding.hazard.message}"
    return Outcome(Property.TRIGGERS, fault=fault), NO_ROWS


def _excuse(trace: Trace, index: int, rows: np.ndarray) -> Excuse | None:
    finding = trace.findings[index]
    if _has_constant_operand(trace, finding):
        return Excuse.CONSTANT
    if not rows.any():
        return _when_forced(trace, index)
    if (_gets_zero(trace, finding) & rows).any():
        after_relu = finding.operation.inputs[0].op is Op.RELU  # which drops the NaN under XLA
        if after_relu or (rows & _broken(trace, "XLA")).any():
            return Excuse.ZERO_COTANGENT
    if (rows & _is_infinite(trace, finding)).any():
        return Excuse.INFINITE_VALUE
    if (rows & _logs_a_rounding_error(trace, finding)).any():
        return Excuse.NEGATIVE_LOG
    passes_nan = any(
        (rows & not_finite(each.tap.gradient)).any() for each in _operands(trace, finding)
    )
    return Excuse.REPLACED if passes_nan and _follows_replacement(trace, finding) else None


def _operands(trace: Trace, finding: Owned) -> list[Seen]:
    operation = trace.of(finding.operation)
    return operation.operands if operation else []


def _has_constant_operand(trace: Trace, finding: Owned) -> bool:
    values = [each.value for each in _operands(trace, finding)]
    return bool(values) and all(np.unique(each[~np.isnan(each)]).size == 1 for each in values)


def _follows_replacement(trace: Trace, finding: Owned) -> bool:
    """Whether a mask or a clamp can put constants into what the trigger speaks of."""
    names = {clause.subject for clause in clauses(str(finding.hazard.message), trace)}
    return any(
        earlier.op in SELECTIONS | CLAMPS
        for subject in trace.facts.graph.nodes
        if subject.name in names
        for earlier in reachable(subject, data_inputs)
    )


def _logs_a_rounding_error(trace: Trace, finding: Owned) -> np.ndarray:
    seen = trace.of(finding.operation)
    if (
        seen is None
        or finding.operation.op is not Op.LOG
        or "below" not in str(finding.hazard.message)
    ):
        return NO_ROWS
    return np.isnan(seen.value).any(axis=1)


def _is_infinite(trace: Trace, finding: Owned) -> np.ndarray:
    """Return the rows in which the operation starts a NaN, and no mask hides its infinite value."""
    operation, reported = trace.of(finding.operation), trace.of(finding.hazard.node)
    if operation is None or reported is None:
        return NO_ROWS
    return operation.starts_nan & not_finite(operation.value) & not_finite(reported.value)


def _named_compiler(trace: Trace, finding: Owned) -> str | None:
    return next(
        (each for each in trace.runner.compilers if each in str(finding.hazard.message)), None
    )


def _as_claimed(trace: Trace, finding: Owned) -> np.ndarray:
    """Return the rows that fail as the message says: in the gradient, or else in the value."""
    operation = trace.of(finding.operation)
    if operation and "gradient" not in str(finding.hazard.message).partition(" when ")[0]:
        users = trace.facts.users(finding.operation)
        hidden = [trace.of(each) for each in users if each.op in SELECTIONS]
        return np.all([not_finite(each.value) for each in (operation, *hidden) if each], axis=0)
    return _broken(trace, _named_compiler(trace, finding))


def _broken(trace: Trace, compiler: str | None) -> np.ndarray:
    return (trace.runner.run(load(trace.text), compiler) if compiler else trace.result).is_broken


def _at_trigger(trace: Trace, finding: Owned) -> np.ndarray:
    """Return the rows that meet the trigger, and in which it takes the operation to its point."""
    rows = triggered(str(finding.hazard.message), trace)
    if "folded" in str(finding.hazard.message):  # an eager run keeps the epsilon
        return rows
    singular = _logs_a_rounding_error(trace, finding)
    for node in (finding.operation, *finding.hazard.covers):
        elements = at_singular_point(node, trace)
        singular = singular | (rows if elements is None else elements.any(axis=1))
    return rows & singular


def _gets_zero(trace: Trace, finding: Owned) -> np.ndarray:
    """Return the rows in which TensorFlow sends a gradient of exactly 0 to the operation."""
    seen = trace.of(finding.operation)
    if "XLA" not in trace.runner.compilers or seen is None or seen.tap.gradient is None:
        return NO_ROWS
    return (seen.tap.gradient == 0).any(axis=1)


def _may_be(name: str, value: float, trace: Trace) -> bool:
    named = (node for node in trace.facts.graph.nodes if node.name == name)
    return all(trace.facts.bounds(node).range.contains(value) for node in named)


def _when_forced(trace: Trace, index: int) -> Excuse | None:
    """Give the trigger's subjects their values, and look at the gradients from there on."""
    forced = {}
    for clause in clauses(str(trace.findings[index].hazard.message), trace):
        if clause.is_point and not _may_be(clause.subject, float(clause.example), trace):
            return None  # the analyser itself knows that the trigger cannot occur
        width = value_of(clause.subject, trace).shape[1]
        forced[clause.subject] = np.atleast_2d(clause.example)[:, :width]
    again = Trace(trace.text, trace.runner, trace.settings, forced)
    finding = again.findings[index]
    rows = _at_trigger(again, finding)
    if _named_compiler(again, finding):  # a forced run is eager, so it only shows the point reached
        return Excuse.UNREACHED if rows.any() else None
    broken = _as_claimed(again, finding) | _gets_zero(again, finding) | _is_infinite(again, finding)
    broken = broken | _logs_a_rounding_error(again, finding)
    for seen in again.seen.values():
        broken = broken | (not_finite(seen.tap.gradient) if seen.text in forced else NO_ROWS)
    if (rows & broken).any():
        return Excuse.UNREACHED
    # An earlier hazard may turn the operand into NaN before it can be singular.
    met = broken & triggered(str(finding.hazard.message), again)
    nans = [np.isnan(each.value).any(axis=1) for each in _operands(again, finding)]
    spoiled = any(each.all() or (each & met).any() for each in nans)
    return Excuse.DOWNSTREAM if spoiled and not rows.any() else None
