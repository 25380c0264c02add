"""Code actions: quick fixes, a suppression, and all safe fixes at once."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gradlint.driver.declaring import declarations_for
from gradlint.driver.merging import compatible_fixes
from gradlint.driver.suppression import suppression_edit
from gradlint.finding import Applicability, Edit, Finding
from gradlint.report.json import JsonObject
from gradlint.server.checked import Checked
from gradlint.server.edits import differences, workspace_edit
from gradlint.server.messages import FIX_ALL, NOTEBOOK_FIX_ALL, QUICK_FIX, Client, CodeActions, Span


class _Offer(NamedTuple):
    title: str
    edits: tuple[Edit, ...]
    is_preferred: bool = False


def code_actions(checked: Checked, question: CodeActions, client: Client) -> list[JsonObject]:
    def action(title: str, kind: str, edits: Sequence[Edit]) -> JsonObject:
        edit = workspace_edit(edits, checked.document, checked.translator, client)
        return {"title": title, "kind": kind, "edit": edit}

    findings = _asked_about(checked, question)
    actions = []
    if question.only is None or _is_asked_for(QUICK_FIX, question.only):
        for offer, answered in _distinct_offers(checked, findings):
            diagnostics = list(map(checked.translator.diagnostic, answered))
            details = {"diagnostics": diagnostics, "isPreferred": offer.is_preferred}
            actions.append(action(offer.title, QUICK_FIX, offer.edits) | details)
    for kind in _fix_all_kinds(checked, question, findings):
        is_one_cell = checked.document.is_notebook and kind == FIX_ALL
        fixed = checked.safely_fixed(question.buffer if is_one_cell else None)
        if edits := differences(checked.source, fixed):
            title = f"gradlint: apply all safe fixes{' in this cell' * is_one_cell}"
            actions.append(action(title, kind, edits))
    return actions


def _asked_about(checked: Checked, question: CodeActions) -> list[Finding]:
    """Return the findings at the cursor, the innermost first, or else all on its line."""
    asked = question.span
    found = [(it, _span(checked, it)) for it in checked.on_lines(question.buffer, asked.lines)]
    narrowings: list[Callable[[Finding, Span], bool]] = [
        lambda finding, span: (finding.code, span) in question.diagnostics,
        lambda _, span: span == asked,
        lambda _, span: span.start <= asked.end and asked.start <= span.end,
    ]
    for keeps in narrowings:
        found = [pair for pair in found if keeps(*pair)] or found
    return [finding for finding, _ in sorted(found, key=lambda pair: pair[1].end)]


def _span(checked: Checked, finding: Finding) -> Span:
    ends: Any = checked.translator.range(finding.place)
    return Span(*((ends[each]["line"], ends[each]["character"]) for each in ("start", "end")))


def _distinct_offers(
    checked: Checked, findings: Sequence[Finding]
) -> Iterator[tuple[_Offer, list[Finding]]]:
    """Yield each offer once, with the findings that it answers. No two have the same title."""
    answered: dict[_Offer, list[Finding]] = defaultdict(list)
    for finding in findings:
        for offer in _quick_fixes(checked, finding):
            answered[offer].append(finding)
    uses = Counter(offer.title for offer in answered)
    for offer, (first, *others) in answered.items():
        if uses[offer.title] > 1:
            # Nested calls such as `x.sqrt().sqrt()` start at the same place.
            (row, start), (_, end) = first.location, first.end_location
            offer = offer._replace(title=f"{offer.title} at line {row}, columns {start} to {end}")
        yield offer, [first, *others]


def _quick_fixes(checked: Checked, finding: Finding) -> Iterator[_Offer]:
    for fix, style in checked.fixes(finding):
        is_safe = fix.applicability is Applicability.SAFE
        notes = [finding.code]
        notes += [f"{style} style"] if style else []
        notes += [] if is_safe else ["unsafe"]
        title = f"{fix.message[:1].upper()}{fix.message[1:].removesuffix('.')} ({', '.join(notes)})"
        # The driver places the edits, so that the result is the same as with --fix.
        replacements, _ = compatible_fixes(checked.source, [replace(finding, fix=fix)])
        edits = [Edit(text, checked.source.place(start, end)) for start, end, text in replacements]
        if edits:
            # Editors apply a preferred fix without showing it.
            yield _Offer(title, tuple(edits), is_safe and not style)
    if edit := suppression_edit(checked.source, finding):
        yield _Offer(f"Ignore {finding.name} on this line ({finding.code})", (edit,))
        for title, comment in declarations_for(checked.source, checked.tree, finding):
            yield _Offer(f"{title} ({finding.code})", (comment,))


def _fix_all_kinds(checked: Checked, question: CodeActions, here: Sequence[Finding]) -> list[str]:
    if question.only is None:
        # Editors ask at every move of the cursor, and fixing all takes several passes.
        return [FIX_ALL] if any(finding.fix for finding in here) else []
    kinds = [FIX_ALL, NOTEBOOK_FIX_ALL] if checked.document.is_notebook else [FIX_ALL]
    return [kind for kind in kinds if _is_asked_for(kind, question.only)]


def _is_asked_for(kind: str, only: Sequence[str]) -> bool:
    """Kinds form a tree: `source` asks for `source.fixAll.gradlint` too."""
    return any(not wanted or f"{kind}.".startswith(f"{wanted}.") for wanted in only)
