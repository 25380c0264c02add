"""The search for the hazards of one file. For an open file, much of it outlives an edit."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gradlint.callers.inquiry import Inquiry
from gradlint.config.declared import declared_in
from gradlint.engine.checking import Checker
from gradlint.ir.nodes import Graph
from gradlint.lower.lowering import Lowering
from gradlint.outline.imports import Importer
from gradlint.outline.module import Module
from gradlint.outline.revision import Revision
from gradlint.policy import names
from gradlint.policy.callers import is_worth_asking
from gradlint.policy.merging import precedence
from gradlint.policy.placement import Owned, is_reportable
from gradlint.rulebook.rule import Rule
from gradlint.settings import Settings

Observer = Callable[[Graph, list[Owned]], None]


def lowering_of(module: Module, importer: Importer, settings: Settings) -> Lowering:
    return Lowering(
        module, importer, settings.module_aliases, declared_in(settings), names.suggests
    )


class HazardSearch:
    def __init__(
        self,
        module: Module,
        importer: Importer,
        settings: Settings,
        rules: Sequence[Rule],
        *,
        with_low: bool,
        keeps: bool = False,
    ) -> None:
        self.module, self.importer = module, importer
        self._settings = settings
        self._merger = precedence(tuple(rules))
        self._lowering = lowering_of(module, importer, settings)
        self._checker = Checker(self._lowering, rules, settings, with_low=with_low, keeps=keeps)
        self._sought: set[str] = set()
        self._settled: dict[int, tuple[Owned, Owned | None]] = {}
        """What the callers said, by the identity of the hazard."""

    def take(self, revision: Revision) -> bool:
        """Forget what an edit can change. False means that this is everything."""
        shared = self._lowering.shared
        if revision.function in shared.read_for_all:
            return False
        self._checker.forget(revision.function)
        if revision.function in shared.read or not self._sought.isdisjoint(revision.names):
            self._settled.clear()
        return True

    def run(self, observe: Observer | None = None) -> tuple[list[Owned], list[Owned]]:
        """Return the hazards that belong to the file, and those that only repeat a helper's."""
        best: dict[object, Owned] = {}
        for graph, found in self._checker.graphs():
            if observe:
                observe(graph, found)
            for each in self._merger.one_for_each_cause(found):
                key = (each.rule.code, each.site(each.hazard.node))
                is_best = key not in best or each.merit > best[key].merit
                if is_best and is_reportable(each.owner, self.module):
                    best[key] = each
        kept, repeats = self._merger.without_repeats([*best.values()], self._checker.hazards_alone)
        inquiry, earlier = Inquiry(self._lowering, self._settings), self._settled
        self._settled = {
            id(each): earlier.get(id(each))
            or (each, inquiry.settle(each) if is_worth_asking(each) else each)
            for each in kept
        }
        self._sought |= inquiry.sought
        return [settled for _, settled in self._settled.values() if settled], repeats

    def close(self) -> None:
        self._lowering.close()
