"""Findings, statistics and rule pages as text. A format is imported only when it is asked for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, TextIO

from gradlint.report.content import Report, observed_sentence

if TYPE_CHECKING:
    from gradlint.finding import Finding
    from gradlint.rulebook.rule import Rule
    from gradlint.source import Source

FORMATS = ("full", "concise", "json", "sarif", "github", "gitlab", "rdjson", "lsp")
# Findings come file by file, so a few are enough, and memory does not grow with the project.
_SOURCES_KEPT = 32


def write_report(
    format: str,
    findings: Sequence[Finding],
    out: TextIO,
    *,
    sources: Callable[[str], Source | None],
    rules: Callable[[], Sequence[Rule]],
    colour: bool,
) -> None:
    """Write `findings` in their given order. `sources` gives the text for a file name."""
    if format not in FORMATS:
        raise ValueError(f"unknown output format {format!r}; choose from {', '.join(FORMATS)}")
    if format not in ("full", "json"):  # The others have no place of their own for it.
        findings = [
            replace(it, message=f"{it.message} {observed_sentence(it)}") if it.observed else it
            for it in findings
        ]
    report = Report(findings, lru_cache(_SOURCES_KEPT)(sources), rules, colour)
    import_module(f"{__name__}.{format}").write(report, out)


def write_statistics(
    findings: Sequence[Finding], out: TextIO, *, format: str, colour: bool
) -> None:
    """Write the number of findings of each rule: a table, or JSON for the `json` format."""
    from gradlint.report import statistics

    statistics.write(findings, out, format=format, colour=colour)


def write_rule_page(rule: Rule, out: TextIO, *, colour: bool) -> None:
    """Write a rule's manual page: rendered in a terminal, and as Markdown otherwise."""
    from gradlint.report import manual

    manual.write_page(rule, out, colour=colour)


def write_rule_list(rules: Sequence[Rule], out: TextIO, *, colour: bool) -> None:
    """Write one line for each rule."""
    from gradlint.report import manual

    manual.write_list(rules, out, colour=colour)
