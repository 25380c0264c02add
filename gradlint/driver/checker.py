"""Carries out tasks in one process. It writes nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from gradlint.config.selection import selected_codes
from gradlint.driver.cache import Cache
from gradlint.driver.fixing import FixError, add_ignores, apply_fixes
from gradlint.driver.lint import lint
from gradlint.driver.own_findings import UNREADABLE_SOURCE, unreadable_source
from gradlint.driver.registry import load_catalogue
from gradlint.driver.tasks import Mode, Result, Task, left_alone
from gradlint.engine import Project
from gradlint.source import Source, UnreadableSource, UnwritableSource


class Checker:
    """Sees the files on disk, except that `unsaved` tasks stand in for theirs."""

    def __init__(self, mode: Mode, unsaved: Sequence[Task] = ()) -> None:
        self._mode = mode
        overlays: dict[Path, Source] = {}
        for task in unsaved:
            if task.path is not None:
                overlays[task.path] = overlays[task.path.resolve()] = task.source()
        self._project = Project(overlays)

    def __call__(self, task: Task) -> Result:
        """Like `run`, but a fault in gradlint or in a rule costs only this file."""
        try:
            return self.run(task)
        except Exception:
            import traceback

            details = traceback.format_exc(limit=-12).rstrip()
            return Result(error=f"internal error while checking {task.filename}:\n{details}")

    def run(self, task: Task) -> Result:
        if task.cache_folder and not self._project.summaries.disk:
            self._project.mentions.store = task.cache_folder
            self._project.summaries.disk = Cache(task.cache_folder)
        try:
            source = task.source()
        except UnreadableSource as error:
            if UNREADABLE_SOURCE not in selected_codes(task.settings, load_catalogue()):
                return Result()
            return Result([unreadable_source(task.filename, error)])
        if self._mode is Mode.CHECK:
            return self._check(source, task)
        fix = partial(apply_fixes, is_wanted=task.may_fix)
        rewrite = fix if self._mode is Mode.FIX else add_ignores
        try:
            new, changes, linted, helpers = rewrite(
                source, task.settings, self._project, task.accepted
            )
        except (FixError, UnwritableSource) as error:
            return replace(self._check(source, task), error=left_alone(task, error))
        rewritten = None if new is source else new.to_bytes()
        return Result(
            linted.findings,
            linted.dependencies,
            source.digest,
            rewritten,
            changes,
            stale=linted.stale,
            hidden=linted.hidden,
            helpers=helpers,
        )

    def _check(self, source: Source, task: Task) -> Result:
        linted = lint(source, task.settings, self._project, task.accepted)
        return Result(
            linted.findings,
            linted.dependencies,
            source.digest,
            stale=linted.stale,
            hidden=linted.hidden,
        )
