"""Runs the stages on one file: outline, lowering, rules, policy and codemods."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from typing import NamedTuple

from gradlint.engine.checking import Checker, lowering_of
from gradlint.engine.findings import FindingWriter, idle_operations
from gradlint.engine.own_helpers import neighbours_of
from gradlint.engine.settling import Settler
from gradlint.finding import Confidence, Finding
from gradlint.outline import project
from gradlint.outline.declarations import Fault
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module
from gradlint.policy.merging import precedence
from gradlint.policy.placement import Owned, is_reportable
from gradlint.rulebook.facts import Facts
from gradlint.rulebook.rule import Rule
from gradlint.settings import Settings
from gradlint.source import Source
from gradlint.summary.store import Summaries

__all__ = ["Analysed", "Project", "analyse", "hazards", "lowering_of"]

Observer = Callable[[Facts, list[Owned]], None]
"""Sees each graph with its hazards, before they are merged."""


class Project(project.Project):
    @cached_property
    def summaries(self) -> Summaries:
        return Summaries()


class Analysed(NamedTuple):
    findings: Sequence[Finding] = ()
    dependencies: Mapping[str, str | None] = {}
    """Each other path that mattered: its digest, "" if it had only to exist, None if missing."""
    repeats: Sequence[Finding] = ()
    """Findings at calls that are left out, because the helper has their cause."""
    faults: Sequence[Fault] = ()
    """The declarations that cannot be read."""
    has_read_all: bool = False
    idle: Sequence[Finding] = ()
    """What would be found if a gradient passed through it. A comment on one is still of use."""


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
    importer, idle = Importer(project, module), list[Finding]()

    def note_idle(facts: Facts, _: object) -> None:
        idle.extend(idle_operations(facts, module, rules) if with_low else ())

    found, repeats = _search(module, importer, project, settings, rules, with_low, note_idle)
    writer = FindingWriter(lambda: neighbours_of(module, importer, settings))
    idle += [writer.finding(each, with_fix=False) for each in found if not each.confidence]
    findings = [
        writer.finding(each, wanted is None or wanted(each.rule.code, each.confidence))
        for each in found
        if each.confidence
    ]
    findings.sort(key=lambda each: (each.cell or 0, each.location, each.end_location, each.code))
    repeated = [writer.finding(each, with_fix=False) for each in repeats]
    return Analysed(
        findings,
        dict(importer.dependencies),
        repeated,
        module.declarations.faults,
        importer.has_read_all,
        idle,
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
        [each for part in parts for each in part.idle],
    )


def hazards(
    module: Module,
    project: Project,
    settings: Settings,
    rules: Sequence[Rule],
    *,
    observe: Observer = lambda facts, found: None,
    with_silent: bool = False,
) -> list[Owned]:
    """Return all hazards that belong to a file, whatever their confidence."""
    found, _ = _search(module, Importer(project, module), project, settings, rules, True, observe)
    return [each for each in found if each.confidence or with_silent]


def _search(
    module: Module,
    importer: Importer,
    project: Project,
    settings: Settings,
    rules: Sequence[Rule],
    with_low: bool,
    observe: Observer,
) -> tuple[list[Owned], list[Owned]]:
    """Return the hazards that belong to a file, and those that only repeat a helper's."""
    merger, best = precedence(tuple(rules)), dict[object, Owned]()
    with closing(lowering_of(module, importer, settings)) as lowering:
        checker = Checker(lowering, rules, settings, with_low=with_low)
        for facts, found in checker.graphs():
            observe(facts, found)
            for each in merger.one_for_each_cause(found):
                key = (each.rule.code, each.site(each.hazard.node))
                is_best = key not in best or each.merit > best[key].merit
                if is_best and is_reportable(each.owner, module):
                    best[key] = each
        due = [each for each in best.values() if with_low or each.is_likely]
        kept, repeats = merger.without_repeats(due, checker.hazards_alone)
        settler = Settler(lowering, importer, project.summaries, settings, rules)
        # The searches share what they learn, so those of --strict come last and change no other.
        kept.sort(key=lambda each: not each.is_likely)
        return [settler.settled(each) for each in kept], repeats
