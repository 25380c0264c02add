"""Chooses the nodes that a slice computes. What they take from outside becomes its inputs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from enum import IntEnum

from gradlint.analysis import Analysis
from gradlint.analysis.search import search
from gradlint.analysis.values.solver import branches
from gradlint.ir.decisions import default_of
from gradlint.ir.nodes import Branch, Kind, Node
from gradlint.ops import COPIES, SELECTIONS, TRUTHS, Op
from gradlint.prove.claim import Claim
from gradlint.prove.conditions import changed_arguments
from gradlint.prove.operations import discards, is_modelled, is_one_of
from gradlint.prove.terms import NoProof

TOO_LONG = "Its slice is too long to be read."
_MOST_NODES = 400
_NEAR, _NEAR_GUARD, _FAR = 4, 16, 40
# To cut at these would save no line, and would hide where a value comes from.
_FREE = COPIES | TRUTHS | {Op.FILLED, Op.NEG}


def _escapes_ranges(node: Node) -> bool:
    """Whether it may be a guard that an input's range would not show, as `+ eye(n)` is."""
    links = (link for side in node.sides for link in branches(side, node.branch))
    is_declared = node.assumption is not None
    return node.op is Op.FIXED or is_declared or not all(link.by_default for link in links)


class Independence(IntEnum):
    """What an input must not be computed from, since the search varies each one freely."""

    NONE = 0
    OF_THE_SLICE = 1
    OF_EACH_OTHER = 2  # nor from a near source of another input


class Region:
    """The paths from the evidence to the result, and the branches that they take."""

    def __init__(self, claim: Claim, prefers_last: bool) -> None:
        self._claim = claim
        self._facts: Analysis = claim.facts
        self._prefers_last = prefers_last
        self._held: dict[Node, frozenset[Node]] = {}
        self._taken: dict[int, bool] = {}
        self._branches: dict[Node, int] = {}
        self._take(claim.operation.branch)
        self._take(claim.result.branch)
        found = search(claim.result, self._on_path, _MOST_NODES)
        self.path = set(found.nodes)
        if not found.is_complete:
            raise NoProof(TOO_LONG)
        if claim.operation not in self.path or not is_modelled(claim.operation, self._facts):
            raise NoProof("The way to its result goes through a call that is not modelled.")

    def around(self, reach: int, independence: Independence) -> set[Node]:
        """Return the path with the nodes up to `reach` operations before it."""
        inside = self._with_free(self.path)
        for _ in range(reach):
            inside = self._with_free(inside | self._frontier(inside))
        while independence and (dependent := self._dependent(inside, independence)):
            if len(inside) > _MOST_NODES:  # the slice will be turned down for its length
                break
            inside = self._with_free(inside | dependent)
        return inside

    def branch(self, node: Node) -> int:
        """Return which input stands for a value that is one of several."""
        if node not in self._branches:
            first = int(node.op in SELECTIONS)
            indices = list(range(first, len(node.inputs)))
            order = indices[::-1] if self._prefers_last else indices
            index = self._branches[node] = max(order, key=lambda each: self._merit(node, each))
            if node.sides:
                self._take(node.sides[index])
        return self._branches[node]

    def _merit(self, node: Node, index: int) -> tuple[int, ...]:
        value = node.inputs[index]
        links = list(branches(node.sides[index], node.branch)) if node.sides else []
        held = self._holds(value)
        return (
            not value.is_none,
            self._claim.operation in held,
            all(self._taken.get(self._key(link), link.holds) == link.holds for link in links),
            # To pass an optional mask takes no guard away, as to change a flag or a floor may.
            all(default_of(each).is_none for each in changed_arguments(links)),
            bool(held),
            self._facts.traits(value).has_gradient,
            len(held),
            all(link.by_default for link in links),
        )

    def _key(self, link: Branch) -> int:
        return self._facts.traits(link.condition).key

    def _take(self, guard: Branch | None) -> None:
        for link in branches(guard):
            self._taken.setdefault(self._key(link), link.holds)

    def _all_operands(self, node: Node) -> tuple[Node, ...]:
        if not is_modelled(node, self._facts) or node.op is Op.CONSTANT:
            return ()
        if node.op is Op.INDEX and not discards(node, self._claim.result, self._facts):
            return node.inputs[:1]
        return node.inputs

    def _operands(self, node: Node) -> tuple[Node, ...]:
        if is_one_of(node, self._facts):
            return (node.inputs[self.branch(node)],)
        return self._all_operands(node)

    def _on_path(self, node: Node) -> Iterable[Node]:
        return filter(self._holds, self._operands(node))

    def _holds(self, node: Node) -> frozenset[Node]:
        """Return the evidence that a node is computed from."""
        if node not in self._held:
            own = self._claim.evidence & {node}
            self._held[node] = own.union(*map(self._holds, self._all_operands(node)))
        return self._held[node]

    def _frontier(self, inside: set[Node]) -> set[Node]:
        return {each for node in self._sorted(inside) for each in self._operands(node)} - inside

    def _sorted(self, nodes: set[Node]) -> list[Node]:
        """The first branch that is chosen binds the others, so the order must not be a set's."""
        return sorted(nodes, key=lambda node: -self._facts.traits(node).key)

    def _with_free(self, inside: set[Node]) -> set[Node]:
        while free := set(filter(self._is_free, self._frontier(inside))):
            inside = inside | free
        return inside

    def _is_free(self, node: Node) -> bool:
        traits = self._facts.traits(node)
        if node.op in _FREE or traits.is_constant or traits.kind is Kind.NUMBER:
            return True
        return any(map(_escapes_ranges, search(node, self._all_operands, _NEAR_GUARD).nodes))

    def _dependent(self, inside: set[Node], independence: Independence) -> set[Node]:
        """Return the inputs that are computed from the slice, or from what another input is."""
        frontier = self._sorted(self._frontier(inside))
        present = {self._facts.traits(each).key for each in (*inside, *frontier)}
        most = _NEAR if independence is Independence.OF_EACH_OTHER else 0
        near = {node: self._sources(node, most) for node in frontier}
        distinct = {self._facts.traits(node).key: keys for node, keys in near.items()}
        counts = Counter(key for keys in distinct.values() for key in keys)
        return {
            node
            for node in frontier
            if any(counts[key] > 1 for key in near[node]) or present & self._sources(node, _FAR)
        }

    def _sources(self, node: Node, most: int) -> set[int]:
        """Return the keys of the nearest tensors that a node is computed from."""
        earlier = map(self._facts.traits, search(node, self._operands, most).nodes)
        keys = {each.key for each in earlier if each.kind > Kind.NUMBER and not each.is_constant}
        return keys - {self._facts.traits(node).key}
