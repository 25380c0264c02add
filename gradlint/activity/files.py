"""The summaries of a project, each loaded when a search first needs it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gradlint.outline.assumptions import Declared
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module
from gradlint.outline.paths import is_aside, module_name, shared_depth, stem_of
from gradlint.summary.store import Summaries
from gradlint.summary.terms import Form, Function, Key, Summary, Term


@dataclass(frozen=True, eq=False)
class File:
    path: str
    """Empty for text that is no file."""
    summary: Summary
    is_aside: bool
    """A test, an example or a notebook: it can show a gradient, but not that there is none."""
    is_off: bool
    """Whether the settings declare that nothing in it is differentiated."""

    def named(self, name: Key, *forms: Form) -> list[Ref]:
        return [Ref(self, each) for each in self.summary.named(name, *forms)]


class Ref(NamedTuple):
    """A term, and the file that it is in."""

    file: File
    at: int

    @property
    def term(self) -> Term:
        return self.file.summary.terms[self.at]

    @property
    def function(self) -> Function:
        return self.file.summary.functions[self.at]

    @property
    def scope(self) -> Ref:
        return Ref(self.file, self.term.scope)

    @property
    def is_off(self) -> bool:
        return self.term.is_off or self.file.is_off

    @property
    def inputs(self) -> list[Ref]:
        return [Ref(self.file, each) for each in self.term.inputs]

    @property
    def users(self) -> list[Ref]:
        return [Ref(self.file, each) for each in self.file.summary.users.get(self.at, ())]

    def beside(self, at: int) -> Ref:
        return Ref(self.file, at)


class Files:
    def __init__(
        self, checked: Module, importer: Importer, summaries: Summaries, declared: Declared
    ) -> None:
        self.importer = importer
        self.is_complete = True
        """False once a file that mattered could not be searched."""
        self._summaries = summaries
        self._declared = declared
        self._home = checked.path or ""
        # The parts of a notebook have one digest, and are different programs.
        key = checked.source.digest + ("" if checked.source.cells is None else checked.source.text)
        summary = summaries.of(key, lambda: checked)
        assert summary is not None
        self.checked = self._file(self._home, summary)
        self._files: dict[str, File | None] = {self._home: self.checked}

    def _file(self, path: str, summary: Summary) -> File:
        is_off = bool(path) and self._declared.is_untrained(Path(path))
        return File(path, summary, is_aside(path, self._home), is_off)

    def at(self, path: str) -> File | None:
        if path not in self._files:
            importer = self.importer
            summary = self._summaries.of(importer.digest(path), lambda: importer.module_at(path))
            self._files[path] = self._file(path, summary) if summary else None
            self.is_complete &= summary is not None
        return self._files[path]

    def dotted_name(self, file: File) -> str:
        package = self.importer.package_name(stem_of(file.path).rpartition(os.sep)[0])
        return f"{package}.{module_name(file.path)}".lstrip(".")

    def paths_with(self, word: str) -> list[str]:
        """Return the files that may hold a word. The checked one may have changed, so it counts."""
        found = self.importer.mentioning(word)
        self.is_complete &= found is not None
        return [self._home, *(found or ())]

    def nearest_first(self, paths: list[str], origin: File) -> Iterator[File]:
        ordered = sorted(
            paths, key=lambda it: (it != origin.path, -shared_depth(it, origin.path), it)
        )
        return filter(None, map(self.at, ordered))
