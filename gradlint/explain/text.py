"""Puts the view of an operation into words."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from gradlint.engine.findings import FindingWriter, place_of
from gradlint.explain.views import View
from gradlint.finding import Finding
from gradlint.ir.printer import title
from gradlint.ir.reasons import Basis, Demand, Occurrence, Reason
from gradlint.ops.singular import Family
from gradlint.report.content import address

Obstacle = Callable[[Finding], str | None]
"""Returns what keeps a finding out of the report."""

_DEMANDS = {
    Demand.ROOT: "arrives",
    Demand.UNKNOWN: "may arrive",
    Demand.INFERENCE: "may arrive, with signs that it does not",
    Demand.NEVER: "never arrives",
}
_WEIGHTS: dict[Occurrence | Demand, str] = {
    Occurrence.MADE: "for",
    Occurrence.ORDINARY: "for",
    Occurrence.UNLIKELY: "against",
    Occurrence.RULED_OUT: "rules out",
    Demand.ROOT: "for",
    Demand.UNKNOWN: "open",
    Demand.INFERENCE: "against",
    Demand.NEVER: "against",
}


def explanation(view: View, obstacle: Obstacle) -> Iterator[str]:
    node, facts = view.node, view.facts
    singularity, demand = facts.singularity(node), _demand(view)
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
    assert isinstance(demand.says, Demand)
    yield f"  gradient  {_DEMANDS[demand.says]}"
    yield f"  verdict   {_verdict(view, obstacle)}"
    for reason in dict.fromkeys([*_reasons(view, demand), demand]):
        place = place_of(reason.site.frame.module, reason.site.syntax)
        basis = "" if reason.basis is Basis.DERIVED else f" ({reason.basis.name.lower()})"
        yield f"  {_WEIGHTS[reason.says]:9} {address(place)}: {reason.text}{basis}"


def _demand(view: View) -> Reason:
    node, facts = view.node, view.facts
    if view.hazard:
        return view.hazard.demand
    demand = facts.flow.demand(node)
    if demand.says is not Demand.NEVER and not facts.traits(node).has_gradient:
        return facts.trait_analysis.lacks_gradient(node)
    return demand


def _verdict(view: View, obstacle: Obstacle) -> str:
    if view.hazard is None:
        return "silent"
    finding = FindingWriter().finding(view.hazard, with_fix=False)
    name = f"{finding.code} {finding.name}"
    if not view.is_kept:
        return f"not reported here: this {name} has its cause in another finding"
    elsewhere = "" if finding.place == view.place else f" at {address(finding.place)}"
    name += f"{elsewhere}, of {finding.confidence} confidence"
    return f"hidden {how}: {name}" if (how := obstacle(finding)) else f"reported: {name}"


def _reasons(view: View, demand: Reason) -> Iterator[Reason]:
    node, facts = view.node, view.facts
    singularity = facts.singularity(node)
    if view.hazard:
        yield from view.hazard.verdict.reasons
    elif singularity and demand.says is not Demand.NEVER:
        if facts.framework(node) is None:
            yield Reason.ruled_out(node, "nothing shows that this is a tensor of any framework")
            return
        found = facts.judgement(singularity)
        yield found if isinstance(found, Reason) else found.reason
        if not isinstance(found, Reason):
            yield Reason.unlikely(node, "no rule reports this operation on so little evidence")
        if premise := facts.operand(node, singularity.position).premise:
            yield premise
