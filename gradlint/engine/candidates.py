"""Chooses the functions that are worth lowering: those in which a wanted finding is possible."""

from __future__ import annotations

from collections.abc import Sequence

from gradlint.ir.nodes import Frame
from gradlint.lower.lowering import Lowering
from gradlint.lower.relevance import Relevance
from gradlint.outline.definitions import FunctionOutline
from gradlint.outline.vocabulary import vocabulary
from gradlint.policy.context import is_test_file, may_be_trained, sign_in_call
from gradlint.policy.placement import starts_at_root
from gradlint.rulebook.rule import Rule, needs_of

_MOST_HELPERS = 50
_UNBOUND = frozenset({"staticmethod", "classmethod"})


class Candidates:
    """Holds functions, and None for the top level of the file."""

    def __init__(self, lowering: Lowering, rules: Sequence[Rule], *, with_low: bool) -> None:
        self._lowering = lowering
        self._module = lowering.checked
        self._with_low = with_low
        self._for_any_rule = Relevance(lowering, vocabulary(needs_of(rules)))
        uncapped = needs_of(rule for rule in rules if starts_at_root(rule))
        self._for_uncapped_rules = Relevance(lowering, vocabulary(uncapped))
        self._capped: dict[FunctionOutline, bool] = {}

    def __contains__(self, function: FunctionOutline | None) -> bool:
        if not self._for_any_rule.is_candidate(self._module, function):
            return False
        if self._with_low or not self._is_capped_throughout(function):
            return True
        return self._for_uncapped_rules.is_candidate(self._module, function)

    def _is_capped_throughout(self, function: FunctionOutline | None) -> bool:
        """Whether context makes every finding low, in the helpers that are judged with it too."""
        if function is None:
            return is_test_file(self._module)
        reached = [function]
        for each in reached:
            if each not in self._capped:
                self._capped[each] = self._is_capped(each)
            if not self._capped[each] or len(reached) > _MOST_HELPERS:
                return False
            helpers = self._module.private_helpers(each.contents)
            reached += [helper for helper in helpers if helper not in reached]
        return True

    def _is_capped(self, function: FunctionOutline) -> bool:
        frame, nested = Frame(self._module, function), function.contents.definitions
        # A closure is judged without the bases of its class, so they cannot vouch for it.
        if not nested and function.owner and _UNBOUND.isdisjoint(function.decorator_names):
            frame.base_names = self._lowering.base_names(function.owner)
        return bool(sign_in_call(frame)) and not any(map(may_be_trained, nested))
