"""Runs the stages on one file: outline, lowering, rules, policy and codemods."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from gradlint.engine.findings import FindingWriter
from gradlint.engine.kept import search_of
from gradlint.engine.own_helpers import neighbours_of
from gradlint.engine.search import HazardSearch, Observer, lowering_of
from gradlint.finding import Confidence, Finding
from gradlint.outline.declarations import Fault
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module
from gradlint.outline.project import Project
from gradlint.policy.placement import Owned
from gradlint.rulebook.rule import Rule
from gradlint.settings import Settings
from gradlint.source import Source

__all__ = ["Analysed", "Project", "analyse", "hazards", "lowering_of"]


class Analysed(NamedTuple):
    findings: Sequence[Finding] = ()
    dependencies: Mapping[str, str | None] = {}
    """Each other path that mattered: its digest, "" if it had only to exist, None if missing."""
    repeats: Sequence[Finding] = ()
    """Findings at calls that are left out, because the helper has their cause."""
    faults: Sequence[Fault] = ()
    """The declarations that cannot be read."""
    has_read_all: bool = False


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
        return _combined(source, own, parts)
    module = project.outline(source)
    with search_of(module, project, settings, rules, with_low=with_low) as search:
        (found, repeats), importer = search.run(), search.importer
    writer = FindingWriter(lambda: neighbours_of(module, importer, settings))
    findings = [
        writer.finding(each, wanted is None or wanted(each.rule.code, each.verdict.confidence))
        for each in found
    ]
    findings.sort(key=lambda each: (each.cell or 0, each.location, each.end_location, each.code))
    repeated = [writer.finding(each, with_fix=False) for each in repeats]
    return Analysed(
        findings,
        dict(importer.dependencies),
        repeated,
        module.declarations.faults,
        importer.has_read_all,
    )


def _combined(source: Source, programs: Sequence[Source], parts: Sequence[Analysed]) -> Analysed:
    # The offsets of a fault count in the text of its own program.
    faults = [
        Fault(message, *source.span(program.place(start, end)))
        for program, part in zip(programs, parts, strict=True)
        for message, start, end in part.faults
    ]
    return Analysed(
        [finding for part in parts for finding in part.findings],
        {path: digest for part in parts for path, digest in part.dependencies.items()},
        [repeat for part in parts for repeat in part.repeats],
        faults,
        all(part.has_read_all for part in parts),
    )


def hazards(
    module: Module,
    importer: Importer,
    settings: Settings,
    rules: Sequence[Rule],
    *,
    observe: Observer | None = None,
) -> list[Owned]:
    """Return all hazards that belong to a file. `observe` sees those of each graph unmerged."""
    with closing(HazardSearch(module, importer, settings, rules, with_low=True)) as search:
        return search.run(observe)[0]
