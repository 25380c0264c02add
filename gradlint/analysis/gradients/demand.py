"""Backward facts: who uses a value, and whether a gradient can come back to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from gradlint.analysis.search import reachable
from gradlint.analysis.singularities import is_plainly_regular
from gradlint.analysis.traits import TraitAnalysis, data_inputs
from gradlint.analysis.values.solver import branches
from gradlint.frameworks.contracts import LOGGING_METHODS, TRAINING_FLAGS
from gradlint.ir.nodes import Branch, Graph, Node
from gradlint.ops import GRADIENTS, NO_GRADIENT, ROOTS, SINGULAR, UNKNOWNS, Op
from gradlint.reasons import Reason, Why

# A mask more operations than this after a singular one is not there to hide it.
_FARTHEST_MASK = 16


class Root(NamedTuple):
    node: Node
    order: int
    """1 for a gradient, 2 for the gradient of one."""
    start: int = 0
    """The position of its variable in the graph. What comes before that is a constant to it."""
    outer: Root | None = None
    """The root that differentiates this one's result."""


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
    def _roots(self) -> dict[Node, Root]:
        """For each value that is differentiated in this graph, the root of the highest order."""
        roots: dict[Node, Root] = {}
        nodes = self._graph.nodes
        for position in reversed(range(len(nodes))):
            node = nodes[position]
            root = roots.pop(node, None)
            while root and position < root.start:
                root = root.outer
            if root:
                roots[node] = root
            if node.op in ROOTS:  # `backward` works under `no_grad` too
                root, inputs = self._root_at(node, root), node.inputs[:1]
            elif root and self.passes_gradient(node):
                inputs = data_inputs(node)
            else:
                continue
            for each in inputs:
                if each not in roots or roots[each].order <= root.order:
                    roots[each] = root
        return roots

    def _root_at(self, node: Node, outer: Root | None) -> Root:
        if node.tapes is None or not node.builds_graph or node.op is Op.BACKWARD:
            outer = None
        elif node.op is Op.GRAD:  # `create_graph=True` is there for a second derivative
            outer = outer or Root(node, 1)
        variable = node.inputs[-1] if node.op is Op.DERIVATIVE else None
        is_known = variable is not None and variable.op is Op.WATCH
        start = self._graph.nodes.index(variable) if variable and is_known else 0
        return Root(node, outer.order + 1 if outer else 1, start, outer)

    @cached_property
    def _exits(self) -> dict[Node, Node]:
        """For each value that leaves the graph during training, a place where it does."""
        exits = {each: each for each in self._graph.escaping}
        known: dict[int, bool] = {}

        def is_evaluation(branch: Branch | None) -> bool:
            if id(branch) not in known:
                known[id(branch)] = evaluation_only(branch) is not None
            return known[id(branch)]

        for node in reversed(self._graph.nodes):
            if node in exits and self.passes_gradient(node) and not is_evaluation(node.branch):
                inputs = data_inputs(node)
                for each, side in zip(inputs, node.sides or [None] * len(inputs), strict=True):
                    if not is_evaluation(side):
                        exits[each] = exits[node]
        return exits

    def root(self, node: Node) -> Root | None:
        return self._roots.get(node)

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

    def ends_unused(self, node: Node) -> bool:
        """Whether a value counts as a result only because an unread variable holds it."""
        return self._exits.get(node) in self._graph.unused

    def escapes(self, node: Node) -> bool:
        return node in self._graph.escaping

    def passes_gradient(self, node: Node) -> bool:
        if node.op is Op.CAST and node.options.dtype:
            return node.tapes is not None and self._traits.of(node).dtype not in ("int", "bool")
        return node.op not in NO_GRADIENT and node.tapes is not None and not self._logs(node)

    def _logs(self, node: Node) -> bool:
        # The result of a check is kept only to make a graph run it.
        name = (node.op is Op.CALL and node.label) or ""
        is_statement = node in self._graph.discarded
        return name.startswith("assert") or (is_statement and name in LOGGING_METHODS)

    def demand(self, node: Node) -> Reason:
        """Return what this graph alone shows: a root, a way out, or a dead end."""
        if node.tapes is None:
            return Why.SWITCHED_OFF.at(node)
        if root := self.root(node):
            return Why.DIFFERENTIATED.at(root.node)
        flag = evaluation_only(node.branch)
        if not flag and (exit_ := self._exits.get(node)):
            return Why.RETURNED.at(exit_)
        if flag or self.is_live(node):
            return Why.OUTSIDE_TRAINING.at(flag or node)
        later = reachable(node, lambda at: self.users(at) if self.passes_gradient(at) else ())
        end = next((each for each in later if not self.passes_gradient(each)), None)
        return Why.STOPPED.at(end) if end else Why.LEADS_NOWHERE.at(later[-1])


def evaluation_only(branch: Branch | None) -> Node | None:
    """Return the flag, if some code runs only where `self.training` is false."""
    for link in branches(branch):
        if flag := _false_flag(link.condition, link.holds):
            return flag
    return None


def _false_flag(condition: Node, holds: bool) -> Node | None:
    if condition.op is Op.NOT:
        return _false_flag(condition.inputs[0], not holds)
    if condition.op is (Op.AND if holds else Op.OR):
        return next(filter(None, (_false_flag(each, holds) for each in condition.inputs)), None)
    is_flag = condition.op in UNKNOWNS and condition.label in TRAINING_FLAGS
    return condition if is_flag and not holds else None
