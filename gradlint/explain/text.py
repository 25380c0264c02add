"""Puts the view of an operation into words."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from gradlint.engine.findings import FindingWriter, place_at
from gradlint.explain.views import View
from gradlint.finding import Finding
from gradlint.ir.printer import title
from gradlint.ops.singular import Family
from gradlint.reasons import Activity, Basis, Occurrence, Reason, Why
from gradlint.report.content import address

Obstacle = Callable[[Finding], str | None]
"""Returns what keeps a finding out of the report."""

_ACTIVITIES = {
    Activity.ACTIVE: "active: one passes through it",
    Activity.OPEN: "open: one may pass through it",
    Activity.DOUBTED: "open, with a sign that none passes through it",
    Activity.IDLE: "idle: none passes through it",
}
_WEIGHTS: dict[Occurrence | Activity, str] = {
    **dict.fromkeys((Occurrence.OBSERVED, Occurrence.MADE, Occurrence.ORDINARY), "for"),
    **dict.fromkeys((Occurrence.UNLIKELY, Activity.DOUBTED, Activity.IDLE), "against"),
    Occurrence.RULED_OUT: "rules out",
    Activity.ACTIVE: "for",
    Activity.OPEN: "open",
}


def explanation(view: View, obstacle: Obstacle) -> Iterator[str]:
    node, facts = view.node, view.facts
    singularity, activity = facts.singularity(node), _activity(view)
    heading = f"{address(view.place)}: {singularity.title if singularity else node.op}"
    callers = [f", called from `{title(each)}`" for each in node.frame.stack()][1:]
    yield f"{heading} in `{title(node.frame)}`{''.join(callers)}"
    if singularity:
        position, points = (
            singularity.position,
            " and ".join(f"{it:g}" for it in singularity.points),
        )
        where = f"at {points}" if points else f"outside {singularity.domain}"
        where = "where the result is 0" if singularity.family is Family.NORM else where
        values = facts.operand(node, position).range
        yield f"  operand   {facts.quote(node, position)} lies in {values}; singular {where}"
    assert isinstance(activity.says, Activity)
    yield f"  gradient  {_ACTIVITIES[activity.says]}"
    yield f"  verdict   {_verdict(view, obstacle)}"
    for reason in dict.fromkeys([*_reasons(view, activity), activity]):
        place = place_at(reason.site)
        notes = (reason.id, "" if reason.basis is Basis.DERIVED else reason.basis.name.lower())
        note = f" ({', '.join(filter(None, notes))})" if any(notes) else ""
        yield f"  {_WEIGHTS[reason.says]:9} {address(place)}: {reason.text}{note}"


def _activity(view: View) -> Reason:
    node, facts = view.node, view.facts
    if view.hazard:
        return view.hazard.activity
    activity = facts.flow.demand(node)
    is_constant = activity.says is not Activity.IDLE and not facts.traits(node).may_have_gradient
    return Why.NO_SOURCE.at(node) if is_constant else activity


def _verdict(view: View, obstacle: Obstacle) -> str:
    if view.hazard is None or view.hazard.confidence is None:
        return "silent"
    finding = FindingWriter().finding(view.hazard, with_fix=False)
    name = f"{finding.code} {finding.name}"
    if not view.is_kept:
        return f"not reported here: this {name} has its cause in another finding"
    elsewhere = "" if finding.place == view.place else f" at {address(finding.place)}"
    name += f"{elsewhere}, of {finding.confidence} confidence"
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
