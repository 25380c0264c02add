"""Turns paths into tasks, each with its own settings and accepted findings."""

from __future__ import annotations

from pathlib import Path

from gradlint.config import Resolver
from gradlint.driver.baseline import Accepted, Baseline
from gradlint.driver.tasks import Task
from gradlint.source import display_name


class Planner:
    def __init__(self, resolver: Resolver, *, use_baselines: bool = True) -> None:
        self._resolver = resolver
        self._use_baselines = use_baselines
        self.baselines: dict[Path, Baseline] = {}

    def task(self, path: Path, content: bytes | None = None) -> Task:
        """Plan the check of the file at an absolute path, or of `content` in its place."""
        settings, baseline = self._resolver.resolve(path)
        return Task(path, display_name(path), settings, self._accepted(baseline, path), content)

    def unnamed_task(self, content: bytes) -> Task:
        """Plan the check of text that is no file. The working directory's settings hold."""
        return Task(None, "-", self._resolver.resolve(Path.cwd() / "-").settings, {}, content)

    def baseline_of(self, task: Task) -> Path | None:
        return task.path and self._resolver.resolve(task.path).baseline

    def _accepted(self, baseline: Path | None, path: Path) -> Accepted:
        if baseline is None or not self._use_baselines:
            return {}
        if baseline not in self.baselines:
            self.baselines[baseline] = Baseline.load(baseline)
        return self.baselines[baseline].accepted(path)
