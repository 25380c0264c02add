"""Writes the findings of a run into a baseline, and loses no entry that may still be needed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from gradlint.driver.baseline import Baseline, Entry, entry_of
from gradlint.driver.own_findings import UNREADABLE_SOURCE
from gradlint.driver.tasks import Result, Task
from gradlint.settings import ConfigError
from gradlint.source import (
    Source,
    UnreadableSource,
    UnwritableSource,
    display_name,
    file_digest,
    parse,
    read_source,
)
from gradlint.source.writing import write_file

_PATIENCE_SECONDS = 60

Sources = Callable[[str], Source | None]


def record(path: Path, checked: Iterable[tuple[Task, Result]], sources: Sources) -> int:
    """Update the entries of the checked files, and return how many findings were recorded."""
    found = [
        (task.path, task.filename, result, _entries(result, sources))
        for task, result in checked
        if task.path is not None and not result.error
    ]
    is_broken = cache(_is_broken_module)
    with _updating(path) as baseline:
        baseline.forget_missing_files()
        for file, filename, result, entries in found:
            lost = Counter(baseline.accepted(file)) - entries
            read = (name for name, digest in result.dependencies.items() if digest)
            # Code that could not be read may still hold the causes of these findings.
            keeps = lost and (not _is_readable(sources(filename)) or any(map(is_broken, read)))
            baseline.record(file, (entries + lost if keeps else entries).elements())
    return sum(entries.total() for *_, entries in found)


def prune(path: Path, checked: Iterable[tuple[Task, Result]]) -> int:
    """Remove the entries that match nothing, and return how many went. None is added."""
    with _updating(path) as baseline:
        before = baseline.count()
        baseline.forget_missing_files()
        for task, result in checked:
            if task.path is not None and result.stale:
                kept = Counter(task.accepted) - Counter(result.stale)
                baseline.record(
                    task.path, (Counter(baseline.accepted(task.path)) & kept).elements()
                )
    return before - baseline.count()


def _entries(result: Result, sources: Sources) -> Counter[Entry]:
    hazards = (each for each in result.findings if each.code != UNREADABLE_SOURCE)
    return Counter(entry_of(each, sources(each.filename)) for each in hazards)


def _is_broken_module(name: str) -> bool:
    try:
        return name.endswith(".py") and not _is_readable(read_source(Path(name)))
    except UnreadableSource:
        return True


def _is_readable(source: Source | None) -> bool:
    """The findings do not tell, since GRD001 may be switched off."""
    if source is None or source.skipped:
        return False
    try:
        parse(source)
    except UnreadableSource:
        return False
    return True


@contextmanager
def _updating(path: Path) -> Iterator[Baseline]:
    """Read and write under one lock, since other runs may be recording other files."""
    target = path.resolve()
    lock = target.with_name(f".{target.name}.lock")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _locked(lock):
            digest = file_digest(path)
            baseline = Baseline.load_or_start(path)
            yield baseline
            write_file(path, baseline.to_bytes(), expected_digest=digest)
    except Timeout:
        cause = f"another run has been writing it for {_PATIENCE_SECONDS} seconds"
    except OSError as error:
        cause = str(error.strerror).lower()
    except UnwritableSource as error:
        cause = str(error)
    else:
        return
    raise ConfigError(f"The baseline {display_name(path)} was not written: {cause}.")


@contextmanager
def _locked(lock: Path) -> Iterator[None]:
    """The system holds the lock, and gives it up for a process that is killed."""
    with FileLock(lock, timeout=_PATIENCE_SECONDS):
        try:
            yield
        finally:
            # A waiting run notices that the file is gone. On Windows, filelock removes it itself.
            with suppress(OSError):
                lock.unlink()
