"""One run over many files.

Nothing is written until all is analysed, so every worker sees the same tree, in any order.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from gradlint.driver.tasks import Mode, Result, Task, left_alone
from gradlint.source import UnwritableSource, display_name, file_digest

if TYPE_CHECKING:
    from gradlint.driver.cache import Cache

_BYTES_PER_WORKER = 200_000  # Less is done before a worker has paid for its start.
_MAX_ROUNDS = 20

Progress = Callable[[int, int], None]
"""Told how many files are done, and of how many."""


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Run:
    """`results[i]` answers `tasks[i]`."""

    def __init__(
        self,
        tasks: Sequence[Task],
        mode: Mode = Mode.CHECK,
        *,
        jobs: int = 1,
        cache: Cache | None = None,
    ) -> None:
        self.tasks = [*tasks]
        self.results = [Result()] * len(tasks)
        self._mode = mode
        self._jobs = jobs
        self._cache = cache
        self._homes: set[int] = set()
        """The tasks of the modules that have gained helpers."""

    def analyse(self, progress: Progress | None = None) -> None:
        """Check every file, and work out its new content if the mode asks for that."""
        missed = [index for index in range(len(self.tasks)) if not self._take_from_cache(index)]
        for done, (index, result) in enumerate(self._execute(missed, self._mode), 1):
            self.results[index] = result
            if self._cache:
                self._cache.put(self.tasks[index], result)
            if progress:
                progress(done, len(missed))
        if self._mode is Mode.FIX:
            self._share_helpers()
            self._settle()

    def write(self) -> None:
        """Save the new contents. A file that cannot be written is reported as it still is."""
        from gradlint.source.writing import write_file

        errors: dict[int, str] = {}
        # A file must never import a helper that was not saved.
        for index in sorted(range(len(self.tasks)), key=lambda at: at not in self._homes):
            task, result = self.tasks[index], self.results[index]
            lost = self._homes & errors.keys()
            if result.rewritten is not None and index in self._dependents(lost):
                errors[index] = left_alone(task, UnwritableSource("its helpers were not saved"))
            elif result.rewritten is not None and task.path is not None and task.content is None:
                try:
                    write_file(task.path, result.rewritten, expected_digest=result.digest)
                except UnwritableSource as error:
                    errors[index] = left_alone(task, error)
        for index in errors:
            is_checked = self.results[index].is_checked
            self.results[index] = Result(error=errors[index], is_checked=is_checked)
        stale = sorted(
            it for it in {*errors, *self._dependents(errors)} if self.results[it].is_checked
        )
        for index, result in self._execute(stale, Mode.CHECK):
            before = self.results[index]
            error_text = before.error or result.error
            self.results[index] = replace(before, findings=result.findings, error=error_text)

    def _take_from_cache(self, index: int) -> bool:
        result = self._cache.get(self.tasks[index]) if self._cache else None
        if result is None:
            return False
        # Edits always come from a fresh analysis: others may be able to write to the cache.
        if self._mode is Mode.FIX and any(finding.fix for finding in result.findings):
            return False
        if self._mode is Mode.ADD_IGNORES and result.findings:
            return False
        self.results[index] = result
        return True

    def _share_helpers(self) -> None:
        """Put the fixes' helpers in their module, and fix those files anew, to import them."""
        pairs = enumerate(zip(self.tasks, self.results, strict=True))
        users = [at for at, (task, result) in pairs if result.helpers and task.content is None]
        if not users:
            return
        from gradlint.driver.helper_modules import module_at, with_helpers

        helpers = [helper for at in users for helper in self.results[at].helpers]
        for path in map(Path, dict.fromkeys(each.path for each in helpers)):
            home = next((at for at, it in enumerate(self.tasks) if it.path == path), None)
            if home is None:
                home = len(self.tasks)
                self.tasks.append(Task(path, display_name(path), self.tasks[users[0]].settings, {}))
                self.results.append(Result(digest=file_digest(path), is_checked=False))
            task, result = self.tasks[home], self.results[home]
            old = (
                module_at(path)
                if result.rewritten is None
                else replace(task, content=result.rewritten).source()
            )
            if (new := with_helpers(old, helpers)) is not old:
                self.results[home] = replace(result, rewritten=new.to_bytes())
                self._homes.add(home)
        for index in users:
            self.results[index] = Result()
        for index, result in self._execute(users, Mode.FIX):
            self.results[index] = result

    def _settle(self) -> None:
        """Fix again the files that depend on a changed one, until a second run would do nothing."""
        changed = [i for i, result in enumerate(self.results) if result.rewritten is not None]
        for _ in range(_MAX_ROUNDS):
            stale, changed = self._dependents(changed), []
            for index, result in self._execute(stale, Mode.FIX):
                before = self.results[index]
                if result.rewritten is not None:
                    changed.append(index)
                if before.rewritten is not None:
                    result = replace(
                        result,
                        digest=before.digest,
                        rewritten=result.rewritten or before.rewritten,
                        changes=before.changes + result.changes,
                    )
                self.results[index] = result
            if not changed:
                return
        for index in changed:
            error = f"the fixes in {self.tasks[index].filename} and its imports never settle."
            self.results[index] = replace(self.results[index], error=error)

    def _dependents(self, changed: Iterable[int]) -> list[int]:
        real = cache(os.path.realpath)
        paths = {real(str(self.tasks[index].path)) for index in changed}
        return [
            index
            for index, result in enumerate(self.results if paths else ())
            if any(digest and real(path) in paths for path, digest in result.dependencies.items())
        ]

    def _execute(self, indices: Sequence[int], mode: Mode) -> Iterator[tuple[int, Result]]:
        if not indices:
            return
        # Not imported before, so that a run answered by the cache never loads the engine.
        from gradlint.driver.checker import Checker
        from gradlint.driver.registry import load_rules

        load_rules()
        unsaved = {
            index: replace(self.tasks[index], content=result.rewritten)
            for index, result in enumerate(self.results)
            if result.rewritten is not None
        }
        folder = self._cache.folder if self._cache else None
        tasks = [replace(unsaved.get(at, self.tasks[at]), cache_folder=folder) for at in indices]
        useful = min(len(tasks), sum(map(_size, tasks)) // _BYTES_PER_WORKER)
        if useful > 1:
            from gradlint.driver.workers import run_in_workers

            # Even a single worker keeps a crash from taking a long run with it.
            jobs = min(self._jobs, useful)
            for position, result in run_in_workers(tasks, mode, list(unsaved.values()), jobs):
                yield indices[position], result
        else:
            checker = Checker(mode, list(unsaved.values()))
            yield from zip(indices, map(checker, tasks), strict=True)


def _size(task: Task) -> int:
    with suppress(OSError):
        return task.path.stat().st_size if task.path else 0
    return 0
