"""What is asked about one file, and the answer. Both are plain data that cross processes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from gradlint.driver.baseline import Accepted
from gradlint.driver.own_findings import UNUSED_IGNORE
from gradlint.finding import Finding, Helper
from gradlint.settings import Settings
from gradlint.source import Source, UnreadableSource, bytes_source, read_source


class Mode(Enum):
    CHECK = auto()
    FIX = auto()
    ADD_IGNORES = auto()


@dataclass(frozen=True, slots=True)
class Task:
    path: Path | None
    filename: str
    settings: Settings
    accepted: Accepted
    content: bytes | None = None
    """Stands in for the file: standard input, or the result of earlier fixes."""
    cache_folder: Path | None = None
    """Where the index of its project may be kept."""
    is_unsaved_work: bool = False
    """An editor sends it on saving. A comment may then be unused for only a moment."""

    def source(self) -> Source:
        if self.content is None and self.path is not None:
            return read_source(self.path)
        return bytes_source(self.content or b"", self.filename, self.path)

    def source_if_readable(self) -> Source | None:
        try:
            return self.source()
        except UnreadableSource:
            return None

    def may_fix(self, finding: Finding) -> bool:
        return not self.is_unsaved_work or finding.code != UNUSED_IGNORE


@dataclass(frozen=True, slots=True)
class Result:
    findings: Sequence[Finding] = ()
    dependencies: Mapping[str, str | None] = field(default_factory=dict)
    digest: str | None = None
    """Of the content that was read, before any change."""
    rewritten: bytes | None = None
    changes: int = 0
    error: str | None = None
    """Why the file was not checked or not changed. It makes the exit status 2."""
    stale: Accepted = field(default_factory=dict)
    """The baseline's entries for this file that match nothing."""
    hidden: int = 0
    """How many of its findings the task accepts."""
    helpers: Sequence[Helper] = ()
    """Those that its fixes defined, because the `helpers` module lacks them."""
    is_checked: bool = True
    """False for that module, if it was only written."""


def left_alone(task: Task, cause: Exception) -> str:
    return f"{task.filename} was left as it is: {cause}."
