"""Sends the results of a run where the options say."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TextIO

from gradlint.cli import summary
from gradlint.cli.options import HUMAN_FORMATS, CheckOptions
from gradlint.cli.terminal import harmless, use_utf8, wants_colour
from gradlint.driver.own_findings import UNREADABLE_SOURCE
from gradlint.driver.registry import load_rules
from gradlint.driver.run import Run
from gradlint.driver.tasks import Mode
from gradlint.source import Source, UnreadableSource, bytes_source, display_name, read_source


class Output:
    def __init__(self, run: Run, options: CheckOptions, notes: Sequence[str]) -> None:
        self._notes = notes
        self._options = options
        self._run = run
        self._pairs = sorted(
            zip(run.tasks, run.results, strict=True), key=lambda pair: pair[0].filename
        )
        self._contents = {
            task.filename: task.content if result.rewritten is None else result.rewritten
            for task, result in self._pairs
        }
        self._source = lru_cache(maxsize=32)(self._read)

    def write_findings(self) -> bool:
        """Write the report and the summary. Return whether there are findings."""
        from gradlint import report

        options = self._options
        findings = [finding for _, result in self._pairs for finding in result.findings]
        for_people = options.output_format in HUMAN_FORMATS
        with self._destination() as out:
            colour = for_people and not options.output_file and wants_colour(out)
            if not for_people:
                use_utf8(out)
            if options.statistics:
                report.write_statistics(findings, out, format=options.output_format, colour=colour)
            else:
                report.write_report(
                    options.output_format,
                    findings,
                    out,
                    sources=self._source,
                    rules=load_rules,
                    colour=colour,
                )
            out.flush()
        if options.add_ignores:
            lines = summary.ignores_summary(self._run)
        else:
            lines = summary.check_summary(self._run, fixing=options.mode is Mode.FIX)
        lines += self._notes
        # Beside a machine format on standard error, a summary would make that unreadable too.
        if for_people or out is not sys.stderr:
            self._say(lines, sys.stdout if for_people and out is sys.stdout else sys.stderr)
        return bool(findings)

    def write_diffs(self) -> bool:
        """Write what fixing would change. Return whether it would change anything."""
        from gradlint.cli.diff import write_diff

        changed = False
        with self._destination() as out:
            colour = not self._options.output_file and wants_colour(out)
            for task, result in self._pairs:
                if result.rewritten is None:
                    continue
                changed = True
                old, new = source_of(task.filename, task.content), self._source(task.filename)
                if new and task.path and not result.is_checked and not task.path.exists():
                    write_diff(None, new, out, colour=colour)
                elif old and new:
                    write_diff(old, new, out, colour=colour)
            out.flush()
        self._name_unreadable_code()
        self._say([*summary.diff_summary(self._run), *self._notes], sys.stderr)
        return changed

    def write_baseline(self, path: Path) -> bool:
        """Record the files that were checked. Return whether some code could not be read."""
        from gradlint.driver.recording import record

        total = record(path, self._pairs, self._source)
        is_incomplete = self._name_unreadable_code()
        self._say(summary.baseline_summary(self._run, total, display_name(path)), sys.stderr)
        return is_incomplete

    def _name_unreadable_code(self) -> bool:
        """Tell what was not checked, in a run that prints no findings."""
        from gradlint import report

        found = (finding for _, result in self._pairs for finding in result.findings)
        unread = [finding for finding in found if finding.code == UNREADABLE_SOURCE]
        report.write_report(
            "concise", unread, sys.stderr, sources=self._source, rules=load_rules, colour=False
        )
        return bool(unread)

    @contextmanager
    def _destination(self) -> Iterator[TextIO]:
        path = self._options.output_file
        if path is None:
            yield sys.stderr if self._options.echoes_source else sys.stdout
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            yield file

    def _say(self, lines: list[str], stream: TextIO) -> None:
        for line in () if self._options.quiet else lines:
            print(harmless(line), file=stream)

    def _read(self, filename: str) -> Source | None:
        """Return the text that the findings refer to: after the fixes, if there were any."""
        return source_of(filename, self._contents.get(filename))


def source_of(filename: str, content: bytes | None) -> Source | None:
    try:
        return read_source(Path(filename)) if content is None else bytes_source(content, filename)
    except UnreadableSource:
        return None
