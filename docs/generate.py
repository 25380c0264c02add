"""Writes the parts of the manual that come from the code: the rules, and the README's picture."""

import io
import re
from difflib import Differ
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

Each example shows code that is reported (`-`) and its repair (`+`). `gradlint rule NAME` prints a
rule's whole page, with the other forms that it covers and what its fix costs.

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
    return "".join([INTRODUCTION, *index, *map(section, rules)])


def section(rule: gradlint.Rule) -> str:
    """Return a rule's example, and the first paragraph on why it matters."""
    page = rule.explanation()
    why = page.partition("## Why it matters\n\n")[2].partition("\n\n")[0]
    wrong, *right = map(code_lines, re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    changes = Differ().compare(wrong, right[0]) if right else [f"- {line}" for line in wrong]
    example = "\n".join(line for line in changes if not line.startswith("?"))
    return f"\n## {rule.name}\n\n```diff\n{example}\n```\n\n{rule.code}. {rule.summary()}\n{why}\n"


def code_lines(example: str) -> list[str]:
    """Leave out blank lines, and the imports that every reader knows."""
    return [it for it in example.splitlines() if it.strip() and not re.match("import |from ", it)]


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
