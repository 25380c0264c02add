"""The border of a slice: its inputs, which the code as written and the fixed code share."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable

from gradlint.analysis import Analysis, patterns
from gradlint.analysis.values.solver import branches
from gradlint.ir.nodes import Branch, Graph, Node
from gradlint.ops import Op
from gradlint.outline.syntax import last_name
from gradlint.prove.claim import Claim
from gradlint.prove.grids import grid_of
from gradlint.prove.identity import Identities
from gradlint.prove.leaves import Sample, input_for, kept_by
from gradlint.prove.region import Region
from gradlint.prove.terms import Input, NoProof, Sort

_LONGEST_VECTOR = 4


def position(node: Node) -> int | None:
    """Return `k` for `x[k]` and `x[..., k]`."""
    if not isinstance(node.syntax, ast.Subscript):
        return None  # what is unpacked is more likely a tuple
    index = node.inputs[1]
    parts = index.inputs if index.op is Op.JOIN else (index,)
    *others, last = (part.value if part.op is Op.CONSTANT else part for part in parts)
    if type(last) is int and -1 <= last < _LONGEST_VECTOR and set(others) <= {"..."}:
        return last
    return None


class Cut:
    """Decides for the code as written, and repeats its decisions for the fixed code."""

    def __init__(
        self, claim: Claim, region: Region, inside: set[Node], identities: Identities, single: bool
    ) -> None:
        self.claim = claim
        self._region = region
        self._inside = inside
        self.identities = identities
        self.length = 1 if single else _needed_length(inside, claim.dtype)
        self.is_on_diagonal = any(_pairs_with_itself(each, claim.facts) for each in inside)
        self._inputs: dict[Hashable, Input] = {}
        self._kept: dict[Hashable, Input] = {}
        self._branches: dict[Hashable, int] = {}

    def _is_original(self, graph: Graph) -> bool:
        return graph is self.claim.facts.graph

    def _keys(self, node: Node, graph: Graph) -> tuple[Hashable, Hashable]:
        return self.identities.of(node), self.identities.place(node, graph)

    def known(self, node: Node) -> Input | None:
        return self._inputs.get(self.identities.of(node))

    def may_compute(self, node: Node, graph: Graph) -> bool:
        return not self._is_original(graph) or node in self._inside

    def must_compute(self, node: Node, graph: Graph) -> bool:
        """Whether the evidence passes through a node, so that it cannot become an input."""
        if self._is_original(graph):
            return node in self._region.path
        return self.identities.place(node, graph) not in self._inputs

    def branch(self, node: Node, graph: Graph) -> int:
        keys = self._keys(node, graph)
        if self._is_original(graph):
            self._branches.update(dict.fromkeys(keys, self._region.branch(node)))
        for key in keys:
            if key in self._branches:
                return self._branches[key]
        usual = [at for at, side in enumerate(node.sides) if _is_default(side, node)]
        if len(usual) != 1:
            raise NoProof("Its fix adds a branch that the slice cannot follow.")
        return usual[0]

    def input(self, node: Node, facts: Analysis, wanted: Sort) -> Input:
        def make() -> Input:
            sample = Sample(self.length, self.is_on_diagonal)
            return input_for(node, facts, self.claim, wanted, sample)

        return self._shared(self._inputs, node, facts.graph, make)

    def kept(self, pad: Node, graph: Graph) -> Input:
        return self._shared(self._kept, pad, graph, lambda: kept_by(pad, self.claim, self.length))

    def _shared(
        self, table: dict[Hashable, Input], node: Node, graph: Graph, make: Callable[[], Input]
    ) -> Input:
        keys = self._keys(node, graph)
        if self._is_original(graph):
            table.update(dict.fromkeys(keys, table.get(keys[0]) or make()))
        for key in keys:
            if key in table:
                return table[key]
        # A fix may bring in a setting, such as the author's own `eps`.
        added = make()
        if added.default is None:
            raise NoProof("Its fix uses a value or a call that is not modelled.")
        return table.setdefault(keys[0], added)


def _pairs_with_itself(node: Node, facts: Analysis) -> bool:
    if node.op is Op.DISTANCE:
        return facts.same(*node.inputs)
    is_pair = node.op in (Op.SUB, Op.ADD, Op.MATMUL) and len(node.inputs) == 2
    return is_pair and patterns.is_pairwise(node.inputs[0], node.inputs[1], facts.trait_analysis)


def _is_default(side: Branch | None, merge: Node) -> bool:
    links = branches(side, merge.branch)
    return all(link.by_default and (link.holds or not _asks_type(link.condition)) for link in links)


def _asks_type(condition: Node) -> bool:
    """A fix's helper may have a way for tensors, which a slice is made of, and one for the rest."""
    calls = (each for each in ast.walk(condition.syntax) if isinstance(each, ast.Call))
    return any(last_name(each) in ("isinstance", "is_tensor") for each in calls)


def _needed_length(inside: set[Node], dtype: str) -> int:
    lengths = [(position(node) or 0) + 1 for node in inside if node.op is Op.INDEX]
    lengths += [grid.shortest_sample for node in inside if (grid := grid_of(node, dtype))]
    lengths += [
        len(node.inputs)
        for node in inside
        if node.op is Op.JOIN and all(patterns.number(each) is not None for each in node.inputs)
    ]
    return min(max([2, *lengths]), _LONGEST_VECTOR)
