"""Finds the operations on a line, each with the graph in which its fate was decided."""

from __future__ import annotations

from typing import NamedTuple

from gradlint.analysis.singularities import is_plainly_regular
from gradlint.driver.location import Location
from gradlint.driver.registry import load_rules
from gradlint.engine import Project, hazards
from gradlint.engine.findings import place_of
from gradlint.finding import Place
from gradlint.ir.nodes import Frame, Node
from gradlint.ops import SINGULAR
from gradlint.outline.module import Module
from gradlint.policy.confidence import RANKS
from gradlint.policy.placement import Owned
from gradlint.rulebook.facts import Facts
from gradlint.settings import Settings


class View(NamedTuple):
    """An operation, as one call of its function computes it."""

    node: Node
    place: Place
    facts: Facts
    hazard: Owned | None
    is_kept: bool
    """Whether the hazard became a finding, and was not merged into another."""


def views_at(location: Location, views: list[View]) -> list[View]:
    """Return the operations that start at a location, or else those that cover it."""
    covering = [each for each in views if location.is_in(each.place)]
    return _most_telling([each for each in covering if location.starts(each.place)] or covering)


def views_in(frame: Frame, views: list[View]) -> list[View]:
    """Return the operations that are written in the function of a call."""
    if frame.function is None:
        return []
    body = place_of(frame.module, frame.function.syntax)
    return _most_telling(
        [
            each
            for each in views
            if each.place.cell == body.cell
            and body.location <= each.place.location < body.end_location
        ]
    )


def views_of(module: Module, settings: Settings, project: Project) -> list[View]:
    graphs: list[tuple[Facts, list[Owned]]] = []
    found = hazards(
        module,
        project,
        settings,
        load_rules(),
        observe=lambda *seen: graphs.append(seen),
        with_silent=True,
    )
    kept = {(each.rule, each.hazard.node): each for each in found}
    views = []
    for facts, owned in graphs:
        subjects: list[tuple[Node, Owned | None]] = [
            *((node, None) for node in facts.graph.nodes if _is_singular(node)),
            *((node, each) for each in owned for node in (each.hazard.node, *each.operations)),
        ]
        for node, hazard in subjects:
            settled = hazard and kept.get((hazard.rule, hazard.hazard.node))
            hazard, is_kept = settled or hazard, settled is not None
            # A finding at a call is about an operation in the callee.
            sites = [node.syntax] if node.frame.module is module else []
            sites += [hazard.site(node)] if hazard and is_kept else []
            for place in (place_of(module, each) for each in dict.fromkeys(sites)):
                if hazard or facts.singularity(node):
                    views.append(View(node, place, facts, hazard, is_kept))
    return views


def _is_singular(node: Node) -> bool:
    return node.op in SINGULAR and not is_plainly_regular(node)


def _most_telling(views: list[View]) -> list[View]:
    """Keep one view of each operation, and one of each finding."""
    best: dict[object, View] = {}
    for view in sorted(views, key=_merit, reverse=True):
        best.setdefault((view.place, view.node.op), view)
    # A mask is explained with the operation that it hides, if that is here too.
    hidden = {
        id(it.hazard) for it in best.values() if it.hazard and it.node in it.hazard.operations
    }
    wanted = (
        it
        for it in best.values()
        if not it.hazard or it.node in it.hazard.operations or id(it.hazard) not in hidden
    )
    return sorted(wanted, key=lambda view: view.place[2:])


def _merit(view: View) -> tuple[int, ...]:
    rank = RANKS[view.hazard.confidence] if view.hazard else -2
    return view.is_kept, rank, -view.node.frame.depth, view.facts.is_differentiated(view.node)
