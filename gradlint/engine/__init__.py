"""Runs the stages on one file: outline, lowering, rules, policy and codemods."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from gradlint.engine.candidates import Candidates
from gradlint.engine.checking import Checker
from gradlint.engine.entries import callers_first
from gradlint.engine.findings import FindingWriter
from gradlint.finding import Confidence, Finding
from gradlint.ir.nodes import Graph
from gradlint.lower.lowering import Lowering
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module
from gradlint.outline.project import Project
from gradlint.policy import names
from gradlint.policy.merging import precedence
from gradlint.policy.placement import Owned, is_reportable
from gradlint.rulebook.rule import Rule
from gradlint.settings import Settings
from gradlint.source import Source

__all__ = ["Analysed", "Project", "analyse", "hazards", "lowering_of"]


class Analysed(NamedTuple):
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
) -> Analysed:
    """Return the findings of a file. Those that are not `wanted` come without a fix.

    Unless `with_low`, some of low confidence are not looked for.
    """
    if own := source.separate_programs():
        parts = [analyse(it, settings, rules, project, wanted, with_low=with_low) for it in own]
        read = {path: digest for part in parts for path, digest in part.dependencies.items()}
        return Analysed([finding for part in parts for finding in part.findings], read)
    module = project.outline(source)
    importer = Importer(project, module)
    writer = FindingWriter()
    findings = [
        writer.finding(each, wanted is None or wanted(each.rule.code, each.verdict.confidence))
        for each in hazards(module, importer, settings, rules, with_low=with_low)
    ]
    findings.sort(key=lambda each: (each.cell or 0, each.location, each.end_location, each.code))
    return Analysed(findings, importer.dependencies)


def lowering_of(module: Module, importer: Importer, settings: Settings) -> Lowering:
    return Lowering(module, importer, settings.module_aliases, names.suggests)


def hazards(
    module: Module,
    importer: Importer,
    settings: Settings,
    rules: Sequence[Rule],
    *,
    with_low: bool = True,
    observe: Callable[[Graph, list[Owned]], None] | None = None,
) -> list[Owned]:
    """Return the hazards that belong to a file. `observe` sees those of each graph unmerged."""
    checker, merger = Checker(module, rules, settings), precedence(tuple(rules))
    best: dict[object, Owned] = {}
    with closing(lowering_of(module, importer, settings)) as lowering:
        for graph in _graphs(lowering, Candidates(lowering, rules, with_low=with_low)):
            found = checker.hazards(graph, with_low=with_low)
            if observe:
                observe(graph, found)
            for each in merger.one_for_each_cause(found):
                key = (each.rule.code, each.site(each.hazard.node))
                is_best = key not in best or each.verdict.rank > best[key].verdict.rank
                if is_best and is_reportable(each.owner, module):
                    best[key] = each
    return merger.without_repeats(list(best.values()))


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
