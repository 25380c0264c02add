"""Applies a finding's own fix to the user's text, in memory, and lowers the result again."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from gradlint.analysis import Analysis
from gradlint.driver.merging import compatible_fixes
from gradlint.driver.registry import load_rules
from gradlint.engine import Project, hazards, lowering_of
from gradlint.engine.findings import FindingWriter
from gradlint.finding import Finding
from gradlint.ir.nodes import Frame, Graph, Node, Syntax
from gradlint.lower.lowering import Lowering
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module
from gradlint.policy import names
from gradlint.prove.terms import NoProof
from gradlint.source import Replacement, UnreadableSource, UnwritableSource

# Not brackets: of `))`, nothing tells which is the new one.
_WORD_OR_OPERATOR = re.compile(r"\w+|[^\s(),]")


class Version(NamedTuple):
    """One state of the file, and the node in it that is the slice's result."""

    module: Module
    facts: Analysis
    result: Node


def with_fixes(version: Version, findings: Sequence[Finding], project: Project) -> Version:
    old = version.module
    edits, _ = compatible_fixes(old.source, findings)
    if not edits:
        raise NoProof("Its fix cannot be applied to this file.")
    try:
        new = project.outline(old.source.edited(edits))
    except (UnreadableSource, UnwritableSource) as error:
        raise NoProof(f"Its fix cannot be applied to this file: {error}") from None
    frames = version.facts.graph.frames
    entry = frames[0].function if frames and frames[0].caller is None else None
    settings = version.facts.settings
    lowering = lowering_of(new, Importer(project, new), settings)
    changes = [part for each in edits for part in _differences(each, old.source.text)]
    for function in dict.fromkeys([_twin(entry, old, new) if entry else None, None]):
        graph = _lowered(lowering, function, version, edits)
        for node in reversed(graph.nodes):
            if _stands_for(node, version.result, old, changes):
                return Version(new, Analysis(graph, settings, names.suggests), node)
    raise NoProof("Its result cannot be found in the fixed code.")


def _differences(edit: Replacement, text: str) -> Iterator[Replacement]:
    """Part an edit at the words that it keeps, as it may lay a whole statement out afresh."""
    old = [*_WORD_OR_OPERATOR.finditer(text, edit.start, edit.end)]
    new = [*_WORD_OR_OPERATOR.finditer(edit.content)]
    matcher = SequenceMatcher(None, [it[0] for it in old], [it[0] for it in new], autojunk=False)
    start, first = edit.start, 0
    for a, b, size in matcher.get_matching_blocks():
        for before, after in zip(old[a : a + size], new[b : b + size], strict=True):
            yield Replacement(start, before.start(), edit.content[first : after.start()])
            start, first = before.end(), after.end()
    yield Replacement(start, edit.end, edit.content[first:])


def _twin(function: FunctionOutline, old: Module, new: Module) -> FunctionOutline | None:
    """Return the same function after a fix, which may have added helpers around it."""
    before, after = (
        [each for each in module.functions if each.qualified_name == function.qualified_name]
        for module in (old, new)
    )
    return dict(zip(before, after, strict=False)).get(function)


def _lowered(
    lowering: Lowering,
    function: FunctionOutline | None,
    version: Version,
    edits: Sequence[Replacement],
) -> Graph:
    """Follow the functions that were followed before, and those that the edits name."""
    frames = version.facts.graph.frames
    wanted = {frame.function.name for frame in frames if frame.function}
    wanted.update(word for edit in edits for word in re.findall(r"\w+(?=\()", edit.content))
    return lowering.lower(function, wanted=wanted)


def further_findings(
    version: Version, operations: Collection[Syntax], project: Project
) -> list[Finding]:
    """Return the fixable findings on some operations, which the next pass of `--fix` would mend."""
    module, writer = version.module, FindingWriter()
    found = hazards(module, project, version.facts.settings, load_rules())
    findings = (
        writer.finding(each, with_fix=True)
        for each in found
        if not each.is_low and each.operation.syntax in operations
    )
    return [each for each in findings if each.fix]


def _stands_for(node: Node, result: Node, old: Module, edits: Sequence[Replacement]) -> bool:
    """Whether the result's text computes a node, itself or in a helper, after the same calls."""
    deeper = node.frame.depth - result.frame.depth
    sites = _sites(node)[deeper:]
    if deeper < 0 or not sites:
        return False
    for (frame, syntax), (old_frame, old_syntax) in zip(sites, _sites(result), strict=False):
        if frame.module.source.filename != old_frame.module.source.filename:
            return False
        start, end = old_frame.module.span(old_syntax)
        if old_frame.module is old:
            start, end = _moved(start, end, edits)
        new_start, new_end = frame.module.span(syntax)
        if not start <= new_start <= new_end <= end:
            return False
    return True


def _sites(node: Node) -> list[tuple[Frame, Syntax]]:
    calls = [(each.caller, each.call) for each in node.frame.stack() if each.caller and each.call]
    return [(node.frame, node.syntax), *calls]


def _moved(start: int, end: int, edits: Sequence[Replacement]) -> tuple[int, int]:
    """Return where a span is after the edits, with those that overlap or touch it."""
    before = within = 0
    for edit in edits:
        growth = len(edit.content) - (edit.end - edit.start)
        if edit.end < start:
            before += growth
        elif edit.start <= end:
            start, end = min(start, edit.start), max(end, edit.end)
            within += growth
    return start + before, end + before + within
