"""Ways to look around a node. A search that runs out says so."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import NamedTuple, NoReturn

from gradlint.ir.nodes import Node

Neighbours = Callable[[Node], Iterable[Node]]

BUDGET = 120
NEAR = 14
"""About as many operations as one or two statements have."""


class Answer(Enum):
    YES = auto()
    NO = auto()
    UNKNOWN = auto()

    def __bool__(self) -> NoReturn:
        raise TypeError("say what UNKNOWN means here: test `is Answer.YES` or `is not Answer.NO`")


class Search(NamedTuple):
    nodes: list[Node]
    """The start and what was reached from it, nearest first."""
    is_complete: bool

    def finds(self, test: Callable[[Node], object]) -> Answer:
        if any(map(test, self.nodes)):
            return Answer.YES
        return Answer.NO if self.is_complete else Answer.UNKNOWN


def search(start: Node, neighbours: Neighbours, budget: float = BUDGET) -> Search:
    nodes, seen = [start], {start}
    for node in nodes:
        for each in neighbours(node):
            if each not in seen:
                if len(nodes) >= budget:
                    return Search(nodes, False)
                seen.add(each)
                nodes.append(each)
    return Search(nodes, True)


def reachable(start: Node, neighbours: Neighbours) -> list[Node]:
    """Return `start` and all that its neighbours lead to. For short ways, as through casts."""
    return search(start, neighbours, float("inf")).nodes


def reachable_from_any(starts: Iterable[Node], neighbours: Neighbours) -> set[Node]:
    found = set(starts)
    pending = [*found]
    while pending:
        for each in neighbours(pending.pop()):
            if each not in found:
                found.add(each)
                pending.append(each)
    return found


def nearby(start: Node, neighbours: Neighbours) -> list[Node]:
    """Return the nearest nodes, for a question to which the farther ones do not matter.

    A clamp in the line before an `exp` is there to bound it. One forty steps earlier is not.
    """
    return search(start, neighbours, NEAR).nodes
