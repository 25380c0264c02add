"""The base class of every rule."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from gradlint.ir.nodes import Node
    from gradlint.ops import Op
    from gradlint.rulebook.facts import Facts
    from gradlint.rulebook.hazard import Hazard


class Rule:
    """A check. The docstring of a subclass is its manual page, in Markdown."""

    code: ClassVar[str]
    name: ClassVar[str]
    operations: ClassVar[Collection[Op]] = ()
    """The kinds of node that `check` is called with."""
    needs: ClassVar[Collection[Op] | None] = None
    """A function that reaches none of these is not analysed. By default, `operations`."""
    supersedes: ClassVar[Collection[str]] = ()
    """The codes, code prefixes or names of the rules that it wins over on the same operation."""

    def check(self, node: Node, facts: Facts) -> Iterable[Hazard]:
        """Yield the hazards at one node of the graph."""
        return ()

    def wins_over(self, other: Rule) -> bool:
        return any(other.code.startswith(each) or other.name == each for each in self.supersedes)

    @classmethod
    def explanation(cls) -> str:
        """Return the manual page."""
        return inspect.cleandoc(cls.__doc__ or "")

    @classmethod
    def summary(cls) -> str:
        """Return the first paragraph of the manual page, on one line."""
        return " ".join(cls.explanation().partition("\n\n")[0].split())


def needs_of(rules: Iterable[Rule]) -> frozenset[Op]:
    """Return the operations without one of which some rules find nothing."""
    needs = [rule.operations if rule.needs is None else rule.needs for rule in rules]
    return frozenset().union(*needs)
