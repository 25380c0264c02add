"""One version of a document with its findings. Work that only code actions need is put off."""

from __future__ import annotations

import ast
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from gradlint.driver.fixing import apply_fixes
from gradlint.driver.lint import Linted, lint
from gradlint.driver.own_findings import UNUSED_IGNORE
from gradlint.engine import Project
from gradlint.finding import Finding, Fix
from gradlint.outline.mentions import asked_in
from gradlint.report.lsp import Translator
from gradlint.server.configuration import Configuration
from gradlint.server.messages import Document
from gradlint.server.new_callers import Sought
from gradlint.server.stamps import take_stamps
from gradlint.settings import FIX_STYLES, FixStyle, Settings
from gradlint.source import Source


class Checked:
    def __init__(
        self,
        document: Document,
        source: Source,
        configuration: Configuration,
        project: Project,
        translator: Translator,
    ) -> None:
        self.document = document
        self.source = source
        self.configuration = configuration
        self.translator = translator
        self._project = project
        self._fixed: dict[str | None, Source] = {}
        started_ns = time.time_ns()
        self.findings, dependencies, *_ = self._lint(configuration.settings)
        read = (Path(each) for each in dependencies if not asked_in(each))
        self.inputs = {**take_stamps(read), **configuration.stamps}
        self.sought = Sought.of(dependencies, started_ns)

    def buffer_of(self, finding: Finding) -> str:
        return self.translator.uri(finding.filename, finding.cell)

    def on_lines(self, buffer: str, lines: range) -> list[Finding]:
        """Return the findings that touch some lines of a buffer, counted from 0."""
        return [
            finding
            for finding in self.findings
            if finding.location.row <= lines.stop
            and finding.end_location.row > lines.start
            and self.buffer_of(finding) == buffer
        ]

    def fixes(self, finding: Finding) -> Iterator[tuple[Fix, FixStyle | None]]:
        """Yield each different fix, with its style unless that is the configured one."""
        others = ((fixes.get(_identity(finding)), it) for it, fixes in self._other_styles.items())
        seen = set()
        for fix, style in ((finding.fix, None), *others):
            if fix and fix.edits not in seen:
                seen.add(fix.edits)
                yield fix, style

    @cached_property
    def tree(self) -> ast.Module:
        return self._project.outline(self.source).tree

    def safely_fixed(self, buffer: str | None) -> Source:
        """Apply the safe fixes of one file or cell, or with None those of every cell."""
        settings = self.configuration.settings

        def is_wanted(finding: Finding) -> bool:
            # People save in the middle of an edit, when a comment has nothing to silence.
            return finding.code != UNUSED_IGNORE and buffer in (None, self.buffer_of(finding))

        if settings is None or not any(each.fix and is_wanted(each) for each in self.findings):
            return self.source
        if buffer not in self._fixed:
            safe_only, accepted = replace(settings, unsafe_fixes=False), self.configuration.accepted
            fixed = apply_fixes(self.source, safe_only, self._project, accepted, is_wanted)
            self._fixed[buffer] = fixed.source
        return self._fixed[buffer]

    @cached_property
    def _other_styles(self) -> dict[FixStyle, dict[object, Fix | None]]:
        settings = self.configuration.settings
        return {
            style: {
                _identity(each): each.fix
                for each in self._lint(replace(settings, fix_style=style)).findings
            }
            for style in FIX_STYLES
            if settings and style != settings.fix_style
        }

    def _lint(self, settings: Settings | None) -> Linted:
        if settings is None:
            return Linted([], {}, [], {}, 0)
        return lint(self.source, settings, self._project, self.configuration.accepted)


def _identity(finding: Finding) -> object:
    return finding.code, finding.place, finding.operation
