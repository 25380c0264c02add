"""Runs the stages on one file: outline, graph, facts, rules and codemods."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from gradlint.engine.candidates import Candidates
from gradlint.engine.checking import Checker
from gradlint.engine.entries import callers_first
from gradlint.engine.findings import FindingWriter
from gradlint.engine.ownership import Owned
from gradlint.facts.evidence import RANK
from gradlint.finding import Confidence, Finding
from gradlint.ir.nodes import Graph
from gradlint.lower.lowering import Lowering
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module
from gradlint.outline.project import Project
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
    *,
    with_low: bool = True,
) -> Analysis:
    """Return the findings of a file. Those that are not `wanted` come without a fix.

    Unless `with_low`, some of low confidence are not looked for.
    """
    module = project.outline(source)
    importer = Importer(project, module)
    writer = FindingWriter()
    findings = [
        writer.finding(each, wanted is None or wanted(each.rule.code, each.hazard.confidence))
        for each in hazards(module, importer, settings, rules, with_low=with_low)
    ]
    findings.sort(key=lambda each: (each.cell or 0, each.location, each.end_location, each.code))
    return Analysis(findings, importer.dependencies)


def hazards(
    module: Module,
    importer: Importer,
    settings: Settings,
    rules: Sequence[Rule],
    *,
    with_low: bool = True,
) -> list[Owned]:
    """Return the hazards that belong to a file, one for each place."""
    checker = Checker(module, rules, settings)
    best: dict[object, Owned] = {}
    with closing(Lowering(module, importer, settings.module_aliases)) as lowering:
        for graph in _graphs(lowering, Candidates(lowering, rules, with_low=with_low)):
            for each in checker.hazards(graph):
                key = (each.rule.code, each.site(each.hazard.node))
                if key not in best or _rank(each) > _rank(best[key]):
                    best[key] = each
    return _without_echoes(list(best.values()))


def _graphs(lowering: Lowering, candidates: Candidates) -> Iterator[Graph]:
    """Lower each function. A private one is judged in its callers, if it has any here."""
    seen: set[FunctionOutline | None] = set()
    functions = list(callers_first(lowering.checked))
    public = [each for each in functions if not each.is_private]
    for function in (*public, None, *functions[len(public) :]):
        judged = function and function.is_private and function in seen
        if (not judged or function in lowering.leaked) and function in candidates:
            graph = lowering.lower(function)
            seen.update(frame.function for frame in graph.frames)
            yield graph


def _rank(owned: Owned) -> int:
    return RANK[owned.hazard.confidence]


def _without_echoes(found: list[Owned]) -> list[Owned]:
    """Drop what only repeats another finding on the same operation, seen from another caller."""
    rank: dict[object, int] = {}
    for each in found:
        if each.operation.frame is each.owner and each.rule.code.startswith("GRD"):
            for node in (each.operation, *each.hazard.covers):
                rank[node.syntax] = max(rank.get(node.syntax, -1), _rank(each))
    certain = {each.operation.syntax for each in found if not each.is_low}
    return [
        each
        for each in found
        if not each.rule.code.startswith("GRD")
        or not (
            (each.is_low and each.operation.syntax in certain)
            or (
                each.operation.frame is not each.owner
                and rank.get(each.operation.syntax, -1) >= min(_rank(each), 1)
            )
        )
    ]
