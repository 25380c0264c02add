"""Writes the parts of the manual that come from the code: the rules, and the README's picture."""

import io
import re
from pathlib import Path

from rich.console import Console
from rich.text import Text

import gradlint
from gradlint.driver.registry import load_rules
from gradlint.report import write_report
from gradlint.source import text_source

DOCS = Path(__file__).parent
EXAMPLE = "examples/losses.py"

INTRODUCTION = """# Rules

<!-- Generated from the rules' docstrings by `make docs`. -->

`gradlint rule NAME` prints a rule's page. [What counts as evidence](analysis.md) is common to all.

| Code | Name | Reports |
|---|---|---|
"""


def rules_page() -> str:
    rules = sorted(
        (rule for rule in load_rules() if rule.code.startswith("GRD")), key=lambda rule: rule.code
    )
    index = [
        f"| {rule.code} | [{rule.name}](#{rule.name}) | {rule.summary()} |\n" for rule in rules
    ]
    pages = [
        f"\n## {rule.name}\n\n{rule.code}. {re.sub(r'(?m)^## ', '### ', rule.explanation())}\n"
        for rule in rules
    ]
    return "".join([INTRODUCTION, *index, *pages])


def picture() -> str:
    """Return the real report on the first two hazards of the example, as an SVG terminal."""
    text = (DOCS.parent / EXAMPLE).read_text()
    source, report = text_source(text, EXAMPLE), io.StringIO()
    findings = gradlint.check_source(text, filename=EXAMPLE)[:2]
    write_report("full", findings, report, sources=lambda _: source, rules=load_rules, colour=True)
    console = Console(record=True, width=104, file=io.StringIO())
    console.print(Text.from_ansi(report.getvalue().rstrip()))
    svg = console.export_svg(title=f"gradlint check {EXAMPLE}", unique_id="report")
    # The picture must not fetch fonts.
    return re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)


if __name__ == "__main__":
    (DOCS / "rules.md").write_text(rules_page())
    (DOCS / "report.svg").write_text(picture())
