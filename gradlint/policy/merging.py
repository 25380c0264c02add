"""One cause gives one finding: of the hazards that share one, the most telling is kept."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress, takewhile

from gradlint.ir.nodes import Frame, Node, Syntax
from gradlint.policy.placement import Owned
from gradlint.rulebook.rule import Rule


class Precedence:
    """Rules that `supersedes` links, however indirectly, compete for an operation."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        beaten = {rule: {other for other in rules if rule.wins_over(other)} for rule in rules}
        rivals = {rule: frozenset({rule}) for rule in rules}
        for middle in rules:
            linked = rivals[middle].union(*(rivals[each] for each in beaten[middle]))
            rivals.update(dict.fromkeys(linked, linked))
            for losers in beaten.values():
                losers |= beaten[middle] if middle in losers else set()
        self._group = {rule: min(each.code for each in rivals[rule]) for rule in rules}
        self._rank = {rule: len(beaten[rule] | {rule}) for rule in rules}

    def rivals_of(self, codes: Container[str]) -> list[Rule]:
        """Return some rules, and those that could take one of their findings away."""
        groups = {group for rule, group in self._group.items() if rule.code in codes}
        return [rule for rule, group in self._group.items() if group in groups]

    def one_for_each_cause(self, found: Iterable[Owned]) -> Iterator[Owned]:
        """Merge the hazards of one graph."""
        kept: list[Owned] = []
        claimed: dict[tuple[str, Node], Owned] = {}
        # A helper's own hazard comes first, as mending it mends its callers.
        for each in sorted(
            found, key=lambda it: (not it.is_likely, -it.owner.depth, -self._rank[it.rule])
        ):
            claims = [(self._group[each.rule], node) for node in each.operations]
            # A mask that hides several operations stands as long as one of them is left to it.
            is_mask = each.hazard.operation is not None
            if not (all if is_mask else any)(claim in claimed for claim in claims):
                claimed.update({claim: each for claim in claims if claim not in claimed})
                kept.append(each)
        for each in kept:
            earlier = (claimed.get((self._group[each.rule], node)) for node in each.hazard.follows)
            causes = [
                it for it in earlier if it and it is not each and it.is_likely >= each.is_likely
            ]
            if not causes:
                yield each
            elif all(cause.owner.module is not each.owner.module for cause in causes):
                advice = "Guard the helper that computes it."
                yield each._replace(hazard=replace(each.hazard, repair=None, advice=advice))

    def without_repeats(
        self, found: Sequence[Owned], alone: Callable[[Frame], Sequence[Owned]]
    ) -> tuple[list[Owned], list[Owned]]:
        """Part the findings from their repeats. `alone` checks a helper without a caller."""
        in_helper: dict[tuple[str, Syntax], bool] = {}
        likely: set[tuple[str, Syntax]] = set()
        for each in found:
            group = self._group[each.rule]
            if each.is_likely:
                likely.add((group, each.operation.syntax))
            for node in each.operations if each.operation.frame is each.owner else ():
                in_helper[group, node.syntax] = (
                    in_helper.get((group, node.syntax)) or each.is_likely
                )

        def is_repeat(each: Owned) -> bool:
            key = (self._group[each.rule], each.operation.syntax)
            if each.operation.frame is each.owner:
                return not each.is_likely and key in likely
            if not each.is_likely:
                return key in in_helper or key in likely
            helpers = takewhile(lambda frame: frame is not each.owner, each.operation.frame.stack())
            others = (
                it
                for frame in helpers
                if frame.module is not each.owner.module
                for it in alone(frame)
            )
            return in_helper.get(key, False) or any(
                it.is_likely and (self._group[it.rule], node.syntax) == key
                for it in others
                for node in it.operations
            )

        repeats = list(map(is_repeat, found))
        return [it for it, again in zip(found, repeats, strict=True) if not again], list(
            compress(found, repeats)
        )


precedence = lru_cache(maxsize=8)(Precedence)
