"""The rules' manual pages, and their list."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from gradlint.report.styles import HAZARD, PLAIN, STRONG, prose, write_lines

if TYPE_CHECKING:
    from gradlint.rulebook.rule import Rule

_PAGE_WIDTH = 100


def page(rule: Rule) -> str:
    """Return a rule's page in Markdown, under its title."""
    return f"# {rule.name} ({rule.code})\n\n{rule.explanation()}\n"


def write_page(rule: Rule, out: TextIO, *, colour: bool) -> None:
    if not colour:
        out.write(page(rule))
        return

    from rich.console import Console
    from rich.markdown import Markdown

    console = Console(file=out, force_terminal=True, color_system="standard", no_color=False)
    with console.capture() as capture:
        markdown = Markdown(page(rule), code_theme="ansi_dark")
        console.print(markdown, width=min(console.width, _PAGE_WIDTH))
    out.write(capture.get())


def write_list(rules: Sequence[Rule], out: TextIO, *, colour: bool) -> None:
    code_width = max((len(rule.code) for rule in rules), default=0)
    name_width = max((len(rule.name) for rule in rules), default=0)
    lines = (
        [
            (rule.code.ljust(code_width), HAZARD),
            (f"  {rule.name.ljust(name_width)}", STRONG),
            ("  ", PLAIN),
            *prose(rule.summary()),
        ]
        for rule in sorted(rules, key=lambda rule: rule.code)
    )
    write_lines(lines, out, colour=colour)
