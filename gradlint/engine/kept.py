"""Keeps the searches of the files that were edited last."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple
from weakref import WeakKeyDictionary

from gradlint.engine.search import HazardSearch
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module
from gradlint.outline.project import Project
from gradlint.rulebook.rule import Rule
from gradlint.settings import Settings

_MOST_KEPT = 6
"""Two files, each in the three styles of fix."""
_MOST_EDITS = 100
"""A search holds on to a little of each text that it has seen."""


class _Kept(NamedTuple):
    key: object
    search: HazardSearch
    revisions: int
    age: int


_KEPT: WeakKeyDictionary[Project, list[_Kept]] = WeakKeyDictionary()


@contextmanager
def search_of(
    module: Module, project: Project, settings: Settings, rules: Sequence[Rule], *, with_low: bool
) -> Iterator[HazardSearch]:
    """Give the search for a file: that of its last text, if it is open and that still serves."""

    def new(keeps: bool) -> HazardSearch:
        importer = Importer(project, module)
        return HazardSearch(module, importer, settings, rules, with_low=with_low, keeps=keeps)

    revisions = project.revisions.get(module)
    if revisions is None:
        with closing(new(keeps=False)) as search:
            yield search
        return
    kept, key = _KEPT.setdefault(project, []), (module, settings, settings.root, [*rules], with_low)
    last = next((each for each in kept if each.key == key), None)
    if last:
        kept.remove(last)  # so that a run which fails leaves nothing behind
        is_current = last.age < _MOST_EDITS and last.search.importer.is_current()
        if not (is_current and all(map(last.search.take, revisions[last.revisions :]))):
            last.search.close()
            last = None
    search = last.search if last else new(keeps=True)
    yield search
    kept.append(_Kept(key, search, len(revisions), last.age + 1 if last else 0))
    while len(kept) > _MOST_KEPT:
        kept.pop(0).search.close()
