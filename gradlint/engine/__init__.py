"""Runs the stages on one file: outline, graph, facts, rules and codemods."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gradlint.engine.checking import Checker
from gradlint.engine.entries import callers_first
from gradlint.engine.findings import FindingWriter
from gradlint.engine.ownership import Owned
from gradlint.facts.evidence import RANK
from gradlint.finding import Confidence, Finding
from gradlint.frameworks.ops import Op
from gradlint.graph.lowering import Lowering
from gradlint.graph.nodes import Graph
from gradlint.graph.relevance import Relevance
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module
from gradlint.outline.project import Project
from gradlint.outline.vocabulary import vocabulary
from gradlint.rulebook.rule import Rule
from gradlint.settings import Settings
from gradlint.source import Source

__all__ = ["Analysis", "Project", "analyse", "hazards"]


class Analysis(NamedTuple):
    findings: list[Finding]
    dependencies: Mapping[str, str | None]
    """Each other path that mattered: its digest, "" if it had only to exist, None if missing."""


def analyse(
    source: Source,
    settings: Settings,
    rules: Sequence[Rule],
    project: Project,
    wanted: Callable[[str, Confidence], bool] | None = None,
) -> Analysis:
    """Return all findings of a file. Those that are not `wanted` come without a fix."""
    module = project.outline(source)
    importer = Importer(project, module)
    writer = FindingWriter()
    findings = [
        writer.finding(each, wanted is None or wanted(each.rule.code, each.hazard.confidence))
        for each in hazards(module, importer, settings, rules)
    ]
    findings.sort(key=lambda each: (each.cell or 0, each.location, each.end_location, each.code))
    return Analysis(findings, importer.dependencies)


def hazards(
    module: Module, importer: Importer, settings: Settings, rules: Sequence[Rule]
) -> list[Owned]:
    """Return the hazards that belong to a file, one for each place."""
    checker = Checker(module, rules, settings)
    best: dict[object, Owned] = {}
    for graph in _graphs(module, importer, settings, checker.needed):
        for each in checker.hazards(graph):
            key = (each.rule.code, each.site(each.hazard.node))
            if key not in best or RANK[each.hazard.confidence] > RANK[best[key].hazard.confidence]:
                best[key] = each
    return _without_echoes(list(best.values()))


def _graphs(
    module: Module, importer: Importer, settings: Settings, needed: frozenset[Op]
) -> Iterator[Graph]:
    """Lower each function. A private one is judged in its callers, if it has any here."""
    lowering = Lowering(module, importer, settings.module_aliases)
    relevance = Relevance(lowering, vocabulary(needed))
    seen: set[FunctionOutline | None] = set()
    functions = list(callers_first(module))
    public = [each for each in functions if not each.is_private]
    for function in (*public, None, *functions[len(public) :]):
        judged = function and function.is_private and function in seen
        if (not judged or function in lowering.leaked) and relevance.is_candidate(module, function):
            graph = lowering.lower(function)
            seen.update(frame.function for frame in graph.frames)
            yield graph
    lowering.close()


def _without_echoes(found: list[Owned]) -> list[Owned]:
    """Drop what only repeats another finding on the same operation, seen from another caller."""
    rank: dict[object, int] = {}
    for each in found:
        if each.operation.frame is each.owner and each.rule.code.startswith("GRD"):
            for node in (each.operation, *each.hazard.covers):
                rank[node.syntax] = max(rank.get(node.syntax, -1), RANK[each.hazard.confidence])
    certain = {each.operation.syntax for each in found if not each.is_low}
    return [
        each
        for each in found
        if not each.rule.code.startswith("GRD")
        or not (
            (each.is_low and each.operation.syntax in certain)
            or (
                each.operation.frame is not each.owner
                and rank.get(each.operation.syntax, -1) >= min(RANK[each.hazard.confidence], 1)
            )
        )
    ]
