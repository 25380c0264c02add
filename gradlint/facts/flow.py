"""Backward facts: who uses a value, and whether a gradient can come back to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from gradlint.facts.singularities import SINGULAR, is_plainly_regular
from gradlint.facts.traits import data_inputs
from gradlint.frameworks.ops import GRADIENTS, NO_GRADIENT, UNKNOWNS, Op
from gradlint.ir.nodes import Graph, Node

_FARTHEST = 16


class Flow:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @cached_property
    def _users(self) -> dict[Node, list[Node]]:
        users: dict[Node, list[Node]] = defaultdict(list)
        for node in self._graph.nodes:
            if node.op is not Op.SIZE:  # a shape does not depend on the values
                for each in node.inputs:
                    users[each].append(node)
        return users

    def users(self, node: Node) -> Sequence[Node]:
        return self._users.get(node, ())

    @cached_property
    def _live(self) -> set[Node]:
        live = set(self._graph.escaping)
        for node in reversed(self._graph.nodes):
            if node.op in GRADIENTS or node.op is Op.BACKWARD:
                live.add(node.inputs[0])
            if node in live and passes_gradient(node):
                live.update(data_inputs(node))
        return live

    @cached_property
    def _distance_from_singularity(self) -> dict[Node, int]:
        distances: dict[Node, int] = {}
        for node in self._graph.nodes:
            if (node.op in SINGULAR and not is_plainly_regular(node)) or node.op in GRADIENTS:
                distances[node] = 0
            elif node.op not in UNKNOWNS and node.op not in NO_GRADIENT:
                for each in node.inputs:
                    if distances.get(each, _FARTHEST) + 1 < distances.get(node, _FARTHEST):
                        distances[node] = distances[each] + 1
        return distances

    def follows_singularity(self, node: Node) -> bool:
        """Whether a value is made, in a few steps, from a singular operation or a gradient."""
        return node in self._distance_from_singularity

    def is_live(self, node: Node) -> bool:
        """Whether a gradient can arrive at a node from some result."""
        return node in self._live

    def escapes(self, node: Node) -> bool:
        return node in self._graph.escaping


def passes_gradient(node: Node) -> bool:
    return node.op not in NO_GRADIENT and node.tapes is not None


def walk(
    start: Node, neighbours: Callable[[Node], Iterable[Node]], most: int = 80
) -> Iterator[Node]:
    """Yield `start` and then the nodes around it, nearest first, up to a limit."""
    queue, seen = [start], {start}
    for node in queue:
        yield node
        for each in neighbours(node):
            if len(queue) >= most:
                break
            if each not in seen:
                seen.add(each)
                queue.append(each)
