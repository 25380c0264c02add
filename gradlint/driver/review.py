"""Goes through the fixes of one file, and saves each decision at once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gradlint.driver.baseline import Entry, entry_of, without_accepted
from gradlint.driver.fixing import still_readable
from gradlint.driver.helper_modules import extended, save
from gradlint.driver.lint import lint
from gradlint.driver.merging import compatible_fixes
from gradlint.driver.suppression import suppression_with_reason
from gradlint.driver.tasks import Task
from gradlint.engine import Project
from gradlint.finding import Finding
from gradlint.source import Replacement
from gradlint.source.writing import write_file


class Review:
    """Its methods raise UnreadableSource, UnwritableSource or FixError, and then change nothing."""

    def __init__(self, task: Task, project: Project) -> None:
        self._task, self._project = task, project
        self._skipped = Counter[Entry]()
        project.refresh()
        self.source = task.source()
        self._linted = lint(self.source, task.settings, project, task.accepted)

    def fixable(self) -> Iterator[Finding]:
        """Yield the first undecided finding that has a fix, until there is none."""
        while True:
            undecided = without_accepted(self._linted.findings, self.source, self._skipped)
            if (finding := next((each for each in undecided if each.fix), None)) is None:
                return
            yield finding

    def apply(self, finding: Finding) -> bool:
        if finding.fix and (modules := extended(finding.fix.helpers)):
            for old, new in modules:
                save(old, new)
            self._project.refresh()
            self._linted = lint(
                self.source, self._task.settings, self._project, self._task.accepted
            )
            same = (it for it in self._linted.findings if replace(it, fix=finding.fix) == finding)
            finding = next(same, finding)
        return self._save(compatible_fixes(self.source, [finding])[0], finding.code)

    def ignore(self, finding: Finding, reason: str) -> bool:
        limit = self._task.settings.line_length
        return self._save(suppression_with_reason(self.source, finding, reason, limit), "a comment")

    def skip(self, finding: Finding) -> None:
        # Entries count from the top, so those alike that have no fix are passed over too.
        entry, findings = entry_of(finding, self.source), self._linted.findings
        earlier = findings[: findings.index(finding) + 1]
        self._skipped[entry] = sum(entry_of(each, self.source) == entry for each in earlier)

    def _save(self, replacements: Sequence[Replacement], cause: str) -> bool:
        task = self._task
        if not replacements or task.path is None:
            return False
        new = self.source.edited(replacements)
        linted = lint(new, task.settings, self._project, task.accepted)
        still_readable(self._linted, linted, cause)
        write_file(task.path, new.to_bytes(), expected_digest=self.source.digest)
        self.source, self._linted = new, linted
        self._project.refresh()
        return True
