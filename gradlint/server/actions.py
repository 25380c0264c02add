"""Code actions: quick fixes, a suppression, and all safe fixes at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gradlint.driver.declaring import declarations_for
from gradlint.driver.merging import compatible_fixes
from gradlint.driver.suppression import suppression_edit
from gradlint.finding import Applicability, Edit, Finding
from gradlint.report.json import JsonObject
from gradlint.server.checked import Checked
from gradlint.server.edits import differences, workspace_edit
from gradlint.server.messages import FIX_ALL, NOTEBOOK_FIX_ALL, QUICK_FIX, Client, CodeActions


def code_actions(checked: Checked, question: CodeActions, client: Client) -> list[JsonObject]:
    def action(title: str, kind: str, edits: Sequence[Edit]) -> JsonObject:
        edit = workspace_edit(edits, checked.document, checked.translator, client)
        return {"title": title, "kind": kind, "edit": edit}

    findings = checked.on_lines(question.buffer, question.lines)
    actions = []
    if question.only is None or _is_asked_for(QUICK_FIX, question.only):
        for finding in findings:
            diagnostics = [checked.translator.diagnostic(finding)]
            actions += [
                action(title, QUICK_FIX, edits)
                | {"diagnostics": diagnostics, "isPreferred": is_preferred}
                for title, edits, is_preferred in _quick_fixes(checked, finding)
            ]
    for kind in _fix_all_kinds(checked, question, findings):
        if edits := differences(checked.source, checked.safely_fixed):
            actions.append(action("gradlint: apply all safe fixes", kind, edits))
    return actions


def _quick_fixes(checked: Checked, finding: Finding) -> Iterator[tuple[str, Sequence[Edit], bool]]:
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
            yield title, edits, is_safe and not style
    if edit := suppression_edit(checked.source, finding):
        yield f"Ignore {finding.name} on this line ({finding.code})", [edit], False
        for title, comment in declarations_for(checked.source, checked.tree, finding):
            yield f"{title} ({finding.code})", [comment], False


def _fix_all_kinds(checked: Checked, question: CodeActions, here: Sequence[Finding]) -> list[str]:
    if question.only is None:
        # Editors ask at every move of the cursor, and fixing all takes several passes.
        return [FIX_ALL] if any(finding.fix for finding in here) else []
    kinds = [FIX_ALL, NOTEBOOK_FIX_ALL] if checked.document.is_notebook else [FIX_ALL]
    return [kind for kind in kinds if _is_asked_for(kind, question.only)]


def _is_asked_for(kind: str, only: Sequence[str]) -> bool:
    """Kinds form a tree: `source` asks for `source.fixAll.gradlint` too."""
    return any(not wanted or f"{kind}.".startswith(f"{wanted}.") for wanted in only)
