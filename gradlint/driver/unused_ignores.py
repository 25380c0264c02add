"""Reports the suppression comments that silence nothing, with the edit that removes them."""

from __future__ import annotations

from collections.abc import Container, Iterator

from gradlint.config.selection import Catalogue
from gradlint.driver.directives import EVERY_RULE, Directive, has_reason, row_at, stands_alone
from gradlint.driver.own_findings import OF_RUNS, UNUSED_IGNORE, unused_ignore
from gradlint.driver.suppression import Suppressions
from gradlint.finding import Applicability, Edit, Finding, Fix
from gradlint.settings import suggestion
from gradlint.source import Replacement, Source


def unused_ignores(
    source: Source, suppressions: Suppressions, catalogue: Catalogue, ran: Container[str]
) -> Iterator[Finding]:
    """Call this after every finding of the source was offered to `suppressions`."""
    known = {*catalogue, *catalogue.values()}
    unjudged = [it for it in catalogue if it not in ran or it.startswith((UNUSED_IGNORE, OF_RUNS))]
    exempt = {EVERY_RULE, *unjudged, *map(catalogue.get, unjudged)}
    for directive in suppressions.directives:
        idle = [
            name
            for name in directive.names
            if (directive, name) not in suppressions.used
            and name not in exempt
            # Codes in a noqa may be another linter's.
            and (directive.kind != "noqa" or name in known or name.startswith("GRD"))
        ]
        unknown = [name for name in idle if name not in known]
        if unknown:
            message = f"`{unknown[0]}` is not a rule. {suggestion(unknown[0], sorted(known))}"
        elif idle:
            message = f"There is no {' or '.join(f'`{name}`' for name in idle)} finding to silence."
        elif not directive.names and directive.kind != "noqa":
            message = f"The comment names no rule. Write `{directive.kind}[rule-name]`."
        else:
            continue
        length = len(source.text[directive.start : directive.end].rstrip())
        place = source.place(directive.start, directive.start + length)
        if has_reason(source, directive):
            # Its code may only be commented out or mistyped, and a reason is hard to write again.
            yield unused_ignore(message, place, None)
            continue
        start, end, content = _removal(source, directive, idle)
        # A misspelt name was meant to silence something, and wants mending more than removing.
        applicability = Applicability.SAFE if idle and not unknown else Applicability.UNSAFE
        edit = Edit(content, source.place(start, end))
        yield unused_ignore(message, place, Fix(applicability, "remove the suppression", (edit,)))


def _removal(source: Source, directive: Directive, idle: list[str]) -> Replacement:
    if kept := [name for name in directive.names if name not in idle]:
        return Replacement(*directive.names_span, ", ".join(kept))
    if directive.end < directive.comment.end:
        return Replacement(directive.start, directive.end, "")
    row = row_at(source, directive.start)
    line_start = source.line_starts[row - 1]
    if directive.start == directive.comment.start and stands_alone(source, directive.comment):
        has_next = row < len(source.line_starts)
        if has_next and source.can_edit(line_start, source.line_starts[row]):
            return Replacement(line_start, source.line_starts[row], "")
    code = source.text[line_start : directive.start].rstrip()
    return Replacement(line_start + len(code), directive.end, "")
