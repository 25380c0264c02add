"""Backward facts: who uses a value, and whether a gradient can come back to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from gradlint.analysis.search import reachable
from gradlint.analysis.singularities import is_plainly_regular
from gradlint.analysis.traits import TraitAnalysis, data_inputs
from gradlint.ir.nodes import Graph, Node
from gradlint.ir.reasons import Basis, Demand, Reason
from gradlint.ir.roles import Role
from gradlint.ops import GRADIENTS, NO_GRADIENT, ROOTS, SINGULAR, UNKNOWNS, Op

# A mask more operations than this after a singular one is not there to hide it.
_FARTHEST_MASK = 16


class Flow:
    def __init__(self, graph: Graph, traits: TraitAnalysis) -> None:
        self._graph = graph
        self._traits = traits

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
            if node.op in ROOTS:
                live.add(node.inputs[0])
            if node in live and self.passes_gradient(node):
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
                    distance = distances.get(each, _FARTHEST_MASK) + 1
                    if distance < distances.get(node, _FARTHEST_MASK):
                        distances[node] = distance
        return distances

    def follows_singularity(self, node: Node) -> bool:
        """Whether a value is made, in a few steps, from a singular operation or a gradient."""
        return node in self._distance_from_singularity

    def is_live(self, node: Node) -> bool:
        """Whether a gradient can arrive at a node from some result."""
        return node in self._live

    def escapes(self, node: Node) -> bool:
        return node in self._graph.escaping

    def passes_gradient(self, node: Node) -> bool:
        return node.op not in NO_GRADIENT and node.tapes is not None and not self._logs(node)

    def _logs(self, node: Node) -> Reason | None:
        return self._traits.guess(node, Role.LOGGING, Demand.NEVER) if node.op is Op.CALL else None

    def demand(self, node: Node) -> Reason:
        """Return why a gradient comes back to a node, or why none does."""
        if node.tapes is None:
            return Reason(Demand.NEVER, node, "gradients are switched off here", Basis.DECLARED)
        later = reachable(node, lambda at: self.users(at) if self.passes_gradient(at) else ())
        if not self.is_live(node):
            end = next((each for each in later if not self.passes_gradient(each)), None)
            if end is None:
                return Reason(Demand.NEVER, later[-1], "the result goes no further than this")
            text = "the result ends here, in a step that passes no gradient"
            return self._logs(end) or Reason(Demand.NEVER, end, text)
        if root := next((each for each in later if each.op in ROOTS), None):
            return Reason(Demand.ROOT, root, "the result is differentiated here")
        exit_ = next(filter(self.escapes, later), node)
        return Reason(Demand.UNKNOWN, exit_, "the result leaves here, and may be differentiated")
