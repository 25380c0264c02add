"""The functions of the Python API. They write no file, keep no cache and start no process."""

from __future__ import annotations

import os
from collections.abc import Iterable

from gradlint.config import Resolver
from gradlint.config.discovery import discover
from gradlint.config.selection import selected_codes
from gradlint.driver.checker import Checker
from gradlint.driver.fixing import fix_all
from gradlint.driver.lint import lint_source
from gradlint.driver.planning import Planner
from gradlint.driver.registry import load_catalogue
from gradlint.driver.tasks import Mode, Task
from gradlint.engine import Project
from gradlint.finding import Finding
from gradlint.settings import Settings
from gradlint.source import Source, UnreadableSource, bytes_source, display_name, text_source
from gradlint.source.reading import absolute, is_notebook

_UNNAMED = "<string>"


def check_source(
    source: str, settings: Settings | None = None, *, filename: str = _UNNAMED
) -> list[Finding]:
    """Return the findings in Python text, in order. Text that does not parse gives one GRD001.

    Imports are followed from `filename`, if it is given. If it ends in `.ipynb`, `source` is the
    JSON of a notebook. No settings file is read.
    """
    settings = settings or Settings()
    if is_notebook(filename):
        task = Task(absolute(filename), filename, settings, {}, _encoded(source))
        return list(Checker(Mode.CHECK).run(task).findings)
    return lint_source(_text(source, filename), settings, Project({}))


def check_paths(
    paths: Iterable[str | os.PathLike[str]] | str | os.PathLike[str],
    settings: Settings | None = None,
) -> list[Finding]:
    """Return the findings in files and folders, in order.

    Without `settings`, each file has those of its nearest settings file, as on the command line.
    """
    resolver = Resolver(load_catalogue(), isolated=settings is not None)
    files = discover([paths] if isinstance(paths, str | os.PathLike) else paths, resolver)
    if settings is None:
        tasks = list(map(Planner(resolver).task, files))
    else:
        selected_codes(settings, load_catalogue())  # An unknown rule is an error with no file too.
        tasks = [Task(path, display_name(path), settings, {}) for path in files]
    checker = Checker(Mode.CHECK)
    tasks.sort(key=lambda task: task.filename)
    return [finding for task in tasks for finding in checker.run(task).findings]


def fix_source(source: str, settings: Settings | None = None, *, filename: str = _UNNAMED) -> str:
    """Return the text with the safe fixes applied, and the unsafe ones if `settings` say so.

    Text that does not parse comes back as it is. The arguments are those of `check_source`.
    """
    settings = settings or Settings()
    if not is_notebook(filename):
        mark = "\ufeff" if source.startswith("\ufeff") else ""
        return mark + fix_all(_text(source, filename), settings, Project({})).text
    try:
        notebook = bytes_source(_encoded(source), filename, absolute(filename))
    except UnreadableSource:
        return source
    return fix_all(notebook, settings, Project({})).to_bytes().decode()


def _text(source: str, filename: str) -> Source:
    if not isinstance(source, str):
        raise TypeError(f"source must be a str, not {type(source).__name__}")
    return text_source(source, filename, None if filename == _UNNAMED else absolute(filename))


def _encoded(source: str) -> bytes:
    return source.encode("utf-8", "surrogatepass")
