"""The `full` format: each finding with its code, its evidence and its fix."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING, TextIO

from gradlint.driver.own_findings import UNREADABLE_SOURCE, UNUSED_IGNORE
from gradlint.finding import Applicability, Confidence, Finding, Place
from gradlint.report.concise import headline
from gradlint.report.content import Report, address, line_at, observed_sentence
from gradlint.report.fix_diff import fix_diff
from gradlint.report.printable import printable
from gradlint.report.snippet import Mark, gutter, snippet
from gradlint.report.styles import (
    EVIDENCE,
    GUTTER,
    HAZARD,
    PLAIN,
    SAFE,
    STRONG,
    UNSAFE,
    Line,
    prose,
    write_lines,
)

if TYPE_CHECKING:
    from gradlint.report.content import Sources


def write(report: Report, out: TextIO) -> None:
    for finding in report.findings:
        write_lines([*_draw(finding, report.sources), []], out, colour=report.colour)


def _draw(finding: Finding, sources: Sources) -> Iterator[Line]:
    marks = [Mark(step.place, step.message, "-", EVIDENCE) for step in finding.trace]
    marks.append(Mark(finding.place, finding.label, "^", HAZARD))
    margin = max(2, *(len(str(mark.last_row)) for mark in marks))

    is_judged = finding.code not in (UNREADABLE_SOURCE, UNUSED_IGNORE) and not finding.observed
    yield [*headline(finding), *([(f" [{finding.confidence} confidence]", GUTTER)] * is_judged)]
    yield from _evidence(finding.place, marks, sources, margin)
    if finding.observed:
        yield _note(margin, observed_sentence(finding))
    if finding.confidence is Confidence.LOW:
        yield _note(
            margin, "the input that breaks this may never occur, or never be differentiated"
        )
    if fix := finding.fix:
        style = SAFE if fix.applicability is Applicability.SAFE else UNSAFE
        yield [(f"fix ({fix.applicability})", style), (": ", PLAIN), *prose(fix.message)]
        if sources(finding.filename) is not None:
            yield from fix_diff(finding, fix, sources, margin)


def _evidence(home: Place, marks: list[Mark], sources: Sources, margin: int) -> Iterator[Line]:
    """Draw the finding's own file or cell, then each other one that the trace passes through."""
    groups: defaultdict[tuple[str, int | None], list[Mark]] = defaultdict(list)
    without_code = []
    for mark in marks:
        if line_at(sources, mark.place, mark.place.location.row) is None:
            without_code.append(mark)
        else:
            groups[mark.place.filename, mark.place.cell].append(mark)

    own = (home.filename, home.cell)
    for key in sorted(groups, key=lambda key: key != own):
        if key != own:
            where = printable(address(groups[key][0].place))
            yield [(f"{'':>{margin}}--> ", GUTTER), (where, STRONG)]
        yield [gutter(margin)]
        yield from snippet(groups[key], sources, margin)
        yield [gutter(margin)]
    for mark in without_code:
        if mark.label:
            yield _note(margin, f"{address(mark.place)}: {mark.label}")


def _note(margin: int, text: str) -> Line:
    return [(f"{'':>{margin}} = ", GUTTER), *prose(text)]
