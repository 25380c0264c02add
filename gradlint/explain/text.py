"""Puts the view of an operation into words."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from gradlint.analysis.singularities import Singularity
from gradlint.engine.findings import FindingWriter, place_at
from gradlint.explain.calls import Call
from gradlint.explain.views import View
from gradlint.finding import Finding
from gradlint.ir.nodes import Kind
from gradlint.ir.printer import title
from gradlint.ops.intervals import ANY
from gradlint.ops.singular import Family
from gradlint.reasons import Activity, Basis, Occurrence, Reason, Why
from gradlint.report.content import address

Obstacle = Callable[[Finding], str | None]
"""Returns what keeps a finding out of the report."""

_ACTIVITIES = {
    Activity.ACTIVE: "one is taken through it",
    Activity.OPEN: "one may be taken through it",
    Activity.DOUBTED: "probably none is taken through it",
    Activity.IDLE: "none is taken through it",
}
_WEIGHTS: dict[Occurrence | Activity, str] = {
    **dict.fromkeys((Occurrence.OBSERVED, Occurrence.MADE, Occurrence.ORDINARY), "likely"),
    Occurrence.UNLIKELY: "unlikely",
    Occurrence.RULED_OUT: "safe",
}
_OF_THE_GRADIENT = (Why.FINITE_HERE.id, Why.NO_GRADIENT.id)
_BASES = {Basis.DECLARED: "your code says so", Basis.GUESSED: "a guess"}


def explanation(view: View, obstacle: Obstacle | None) -> Iterator[str]:
    """Without an `obstacle`, it does not say whether a finding is shown."""
    node, facts = view.node, view.facts
    singularity, activity = facts.singularity(node), _activity(view)
    heading = f"{address(view.place)}: {singularity.title if singularity else node.op}"
    callers = [f", called from `{title(each)}`" for each in node.frame.stack()][1:]
    yield f"{heading} in `{title(node.frame)}`{''.join(callers)}"
    yield f"  verdict   {_verdict(view, obstacle)}"
    if singularity:
        points = " or ".join(f"{it:g}" for it in singularity.points)
        where = f"at {points}" if points else f"outside {singularity.domain}"
        where = "where all of it is 0" if singularity.family is Family.NORM else where
        values = facts.operand(node, singularity.position).range
        known = "can be anything" if values == ANY else f"lies in {values}"
        operand = facts.quote(node, singularity.position)
        yield f"  input     {operand} {known}; the danger is {where}"
    for reason in dict.fromkeys(_reasons(view, activity)):
        if singularity and _leaves_value_infinite(reason, singularity, view):
            yield "  value     can be infinite: nothing keeps the input away from there"
            yield _sentence(reason, "backward", "only the gradient is finite, as ")
        else:
            yield _sentence(reason, _WEIGHTS.get(reason.says, ""))
    assert isinstance(activity.says, Activity)
    yield f"  gradient  {_ACTIVITIES[activity.says]}"
    yield _sentence(activity)


def about_call(call: Call, *, has_operations: bool) -> Iterator[str]:
    yield f"{address(call.place)}: call of `{call.function}`"
    if not call.bodies:
        yield "  verdict   not checked: gradlint did not look inside this call"
    elif has_operations:
        yield "  verdict   see the operations inside it, which are judged for all of its callers"
    else:
        yield "  verdict   gradlint looked inside, and found no operation that it knows to be risky"
    if call.unknown:
        yield f"  unchecked it calls {', '.join(f'`{each}`' for each in call.unknown)}"


def _leaves_value_infinite(reason: Reason, singularity: Singularity, view: View) -> bool:
    """Whether a reason clears the gradient alone, as a `relu` under a logarithm does."""
    node = singularity.node
    bounds = view.facts.operand(node, singularity.position)
    is_of_gradient = reason == bounds.passage.stop or reason.id in _OF_THE_GRADIENT
    is_kept_off = singularity.is_excluded_by(bounds.range) or bounds.guard
    is_tensor = view.facts.traits(singularity.operand).kind is not Kind.NUMBER
    return singularity.has_pole and is_of_gradient and is_tensor and not is_kept_off


def _sentence(reason: Reason, label: str = "", opening: str = "") -> str:
    notes = ", ".join(filter(None, (_BASES.get(reason.basis), reason.id)))
    where = f"{label:9} {address(place_at(reason.site))}"
    return f"  {where}: {opening}{reason.text}{f' ({notes})' * bool(notes)}"


def _activity(view: View) -> Reason:
    node, facts = view.node, view.facts
    if view.hazard:
        return view.hazard.activity
    activity = facts.flow.demand(node)
    is_constant = activity.says is not Activity.IDLE and not facts.traits(node).may_have_gradient
    return Why.NO_SOURCE.at(node) if is_constant else activity


def _verdict(view: View, obstacle: Obstacle | None) -> str:
    if view.hazard is None or view.hazard.confidence is None:
        return "not reported"
    finding = FindingWriter().finding(view.hazard, with_fix=False)
    name = f"{finding.code} {finding.name}"
    if not view.is_kept:
        return f"not reported here: this {name} has its cause in another finding"
    elsewhere = "" if finding.place == view.place else f" at {address(finding.place)}"
    name += f"{elsewhere}, of {finding.confidence} confidence"
    if obstacle is None:
        return f"found in that file: {name}"
    return f"hidden {how}: {name}" if (how := obstacle(finding)) else f"reported: {name}"


def _reasons(view: View, activity: Reason) -> Iterator[Reason]:
    node, facts = view.node, view.facts
    singularity = facts.singularity(node)
    if view.hazard:
        yield from view.hazard.reasons
    elif singularity and activity.says is not Activity.IDLE:
        if facts.framework(node) is None:
            yield Why.NO_TENSOR.at(node)
            return
        found = facts.judgement(singularity)
        yield found if isinstance(found, Reason) else found.reason
        if premise := facts.operand(node, singularity.position).premise:
            yield premise
