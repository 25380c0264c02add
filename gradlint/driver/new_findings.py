"""Tells the findings that a branch adds from those that its merge base has.

Both sides are checked with today's settings, and compared as a baseline compares.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from gradlint.driver.baseline import Entry, entry_of, without_accepted
from gradlint.driver.merge_base import MergeBase
from gradlint.driver.own_findings import UNREADABLE_SOURCE
from gradlint.driver.planning import Planner
from gradlint.driver.run import Run
from gradlint.driver.tasks import Result, Task
from gradlint.settings import ConfigError
from gradlint.source import UnreadableSource
from gradlint.source.reading import read_bytes

Entries = Counter[Entry]


class OldFindings:
    """Those findings of a finished check that are not new."""

    def __init__(self, base: MergeBase, run: Run, planner: Planner, jobs: int) -> None:
        self._root, self._checked, self._planner, self._jobs = base.root, run, planner, jobs
        self._old: dict[Path, Entries] = {}
        self._unreadable: set[Path] = set()
        checked = {self._name(it[0]): it for it in zip(run.tasks, run.results, strict=True)}
        if any(result.findings for result in run.results):
            with TemporaryDirectory(prefix="gradlint-") as scratch:
                # The folder's own name may be that of a package.
                self._copy = Path(scratch).resolve() / base.root.name
                self._compare(checked, base.write_sources(self._copy))
        self.count = sum(it.total() for it in self._old.values()) + len(self._unreadable)

    def accepted_by(self, task: Task) -> Task:
        """Return a task that neither reports nor fixes the old findings."""
        old = self._old.get(self._name(task))
        return replace(task, accepted=Counter(task.accepted) + old) if old else task

    def drop_from(self, run: Run) -> None:
        """Take out of a run's results what its tasks did not accept already."""
        for index, (task, result) in enumerate(zip(run.tasks, run.results, strict=True)):
            name, findings = self._name(task), result.findings
            if run is self._checked and self._old.get(name):
                findings = without_accepted(findings, task.source_if_readable(), self._old[name])
            if name in self._unreadable:
                findings = [each for each in findings if each.code != UNREADABLE_SOURCE]
            run.results[index] = replace(result, findings=findings)

    def _compare(self, checked: dict[Path, tuple[Task, Result]], names: Sequence[Path]) -> None:
        reported = {name: pair for name, pair in checked.items() if pair[1].findings}
        now = {name: _entries(*pair) for name, pair in reported.items()}
        then = dict(self._check_copies([task for task, _ in reported.values()]))
        for name, (task, result) in reported.items():
            self._old[name] = now[name] & (then.get(name, Counter()) - Counter(task.accepted))
            # No entry tells one syntax error from the next, so only the same text has the same.
            is_unreadable = any(each.code == UNREADABLE_SOURCE for each in result.findings)
            if is_unreadable and self._is_unchanged(name, task.content):
                self._unreadable.add(name)
        new = {name: entries - self._old[name] for name, entries in now.items()}
        if any(new.values()):
            left = self._left_their_files(names, then)
            for name, entries in new.items():
                moved = entries & left
                self._old[name] += moved
                left -= moved

    def _left_their_files(self, names: Sequence[Path], known: dict[Path, Entries]) -> Entries:
        """Return what changed files have lost, which a renamed file or moved function brings."""
        changed = [name for name in names if not self._is_unchanged(name)]
        tasks = {name: self._planner.task(self._root / name) for name in changed}
        unknown = [task for name, task in tasks.items() if name not in known]
        then = known | dict(self._check_copies(unknown))
        lost = sum((then.get(name, Counter()) for name in changed), Counter[Entry]())
        kept = [tasks[name] for name in changed if then.get(name) and (self._root / name).exists()]
        for task, entries in zip(kept, self._check(kept), strict=True):
            lost -= entries & then[self._name(task)]
        return lost

    def _check_copies(self, tasks: Sequence[Task]) -> Iterator[tuple[Path, Entries]]:
        copies = {}
        for task in tasks:
            name, root = self._name(task), (task.settings.root or Path.cwd()).resolve()
            if root.is_relative_to(self._root):
                root = self._copy / root.relative_to(self._root)
            if (path := self._copy / name).is_file():
                copies[name] = Task(path, str(path), replace(task.settings, root=root), {})
        return zip(copies, self._check([*copies.values()]), strict=True)

    def _check(self, tasks: Sequence[Task]) -> list[Entries]:
        run = Run([replace(each, accepted={}) for each in tasks], jobs=self._jobs)
        run.analyse()
        return [*map(_entries, run.tasks, run.results)]

    def _is_unchanged(self, name: Path, content: bytes | None = None) -> bool:
        with suppress(UnreadableSource):
            new = read_bytes(self._root / name) if content is None else content
            # Git may change the line ends on checkout.
            return new.splitlines() == read_bytes(self._copy / name).splitlines()
        return False

    def _name(self, task: Task) -> Path:
        path = task.path and task.path.parent.resolve() / task.path.name
        if path is None or not path.is_relative_to(self._root):
            raise ConfigError(f"--new-from-rev: {task.filename} lies outside {self._root}.")
        return path.relative_to(self._root)


def _entries(task: Task, result: Result) -> Entries:
    hazards = [each for each in result.findings if each.code != UNREADABLE_SOURCE]
    source = task.source_if_readable() if hazards else None
    return Counter(entry_of(each, source) for each in hazards)
