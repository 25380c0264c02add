"""The base class of every rule."""

from __future__ import annotations

import inspect
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from gradlint.facts import Facts
    from gradlint.frameworks.ops import Op
    from gradlint.ir.nodes import Node
    from gradlint.rulebook.hazard import Hazard


class Rule:
    """A check. The docstring of a subclass is its manual page, in Markdown."""

    code: ClassVar[str]
    name: ClassVar[str]
    operations: ClassVar[Collection[Op]] = ()
    """The kinds of node that `check` is called with."""
    needs: ClassVar[Collection[Op] | None] = None
    """A function that reaches none of these is not analysed. By default, `operations`."""

    def check(self, node: Node, facts: Facts) -> Iterable[Hazard]:
        """Yield the hazards at one node of the graph."""
        return ()

    @classmethod
    def explanation(cls) -> str:
        """Return the manual page."""
        return inspect.cleandoc(cls.__doc__ or "")

    @classmethod
    def summary(cls) -> str:
        """Return the first paragraph of the manual page, on one line."""
        return " ".join(cls.explanation().partition("\n\n")[0].split())
