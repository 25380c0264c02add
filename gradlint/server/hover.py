"""The rule under the cursor in a sentence. Editors show the finding's own message beside it."""

from __future__ import annotations

from gradlint.driver.registry import load_rules
from gradlint.finding import Position
from gradlint.report.json import JsonObject
from gradlint.server.checked import Checked
from gradlint.server.messages import Client, Hover
from gradlint.source.columns import from_units


def hover(checked: Checked, question: Hover, client: Client) -> JsonObject | None:
    # Of nested findings the innermost starts last.
    on_line = checked.on_lines(question.buffer, range(question.line, question.line + 1))
    for finding in reversed(on_line):
        line = checked.source.line(finding.cell, question.line + 1)
        column = from_units(line, question.character, client.encoding)
        cursor = Position(question.line + 1, column + 1)
        rule = next((rule for rule in load_rules() if rule.code == finding.code), None)
        if rule and finding.location <= cursor <= finding.end_location:
            kind = "markdown" if client.takes_markdown else "plaintext"
            text = (
                f"`{rule.name}`: {rule.summary()} "
                f"`gradlint rule {rule.name}` has an example and the fix."
            )
            return {
                "contents": {"kind": kind, "value": text},
                "range": checked.translator.range(finding.place),
            }
    return None
