"""The border of a slice: its inputs, which the code as written and the fixed code share."""

from __future__ import annotations

import ast
import re
from collections.abc import Hashable
from itertools import islice

from gradlint.analysis import patterns
from gradlint.analysis.search import nearby
from gradlint.analysis.values.solver import conditions_at
from gradlint.ir.decisions import default_of
from gradlint.ir.nodes import Graph, Kind, Node
from gradlint.ir.roles import Role
from gradlint.ops import COPIES, UNKNOWNS, Op
from gradlint.ops.formats import TINY
from gradlint.prove.claim import Claim
from gradlint.prove.identity import Identities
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
        self._claim = claim
        self._region = region
        self._inside = inside
        self.identities = identities
        self.length = 1 if single else _needed_length(inside)
        self._inputs: dict[Hashable, Input] = {}
        self._branches: dict[Hashable, int] = {}
        operation = claim.operation
        exponent = operation.inputs[1] if operation.op is Op.POW else None
        self._exponent = set(nearby(exponent, lambda each: each.inputs)) if exponent else set()

    def _is_original(self, graph: Graph) -> bool:
        return graph is self._claim.facts.graph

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
        raise NoProof("Its fix adds a branch that the slice cannot follow.")

    def input(self, node: Node, graph: Graph, wanted: Sort) -> Input:
        keys = self._keys(node, graph)
        if self._is_original(graph):
            self._inputs.update(dict.fromkeys(keys, self._new_input(node, wanted)))
        for key in keys:
            if key in self._inputs:
                return self._inputs[key]
        raise NoProof("Its fix uses a value or a call that is not modelled.")

    def _new_input(self, node: Node, wanted: Sort) -> Input:
        facts = self._claim.facts
        traits = facts.traits(node)
        bounds = facts.bounds_analysis.under(node, conditions_at(self._claim.operation))
        range_ = bounds.range
        if bounds.guard and range_.contains(0.0):
            range_ = range_._replace(low=TINY)
        default = patterns.number(default_of(node))
        if default is None:
            default = range_.point
        sort = Sort.NUMBER if traits.kind is Kind.NUMBER or default is not None else Sort.REAL
        if wanted is Sort.TRUTH or traits.dtype == "bool":
            sort = Sort.TRUTH
        is_setting = default is not None or facts.guess(node, Role.EPSILON)
        return Input(
            Op.INPUT,
            sort=sort,
            length=0 if sort is Sort.NUMBER else self.length,
            name=_name(node),
            range=range_,
            is_differentiated=traits.has_gradient and sort is Sort.REAL,
            is_mask=traits.is_mask or sort is Sort.TRUTH,
            is_whole=traits.dtype == "int" and node not in self._exponent,
            default=default,
            is_free=not is_setting or node in self._exponent,
        )


def _needed_length(inside: set[Node]) -> int:
    lengths = [(position(node) or 0) + 1 for node in inside if node.op is Op.INDEX]
    lengths += [
        len(node.inputs)
        for node in inside
        if node.op is Op.JOIN and all(patterns.number(each) is not None for each in node.inputs)
    ]
    return min(max([2, *lengths]), _LONGEST_VECTOR)


def _name(node: Node) -> str:
    if node.name:
        return node.name
    if node.op in COPIES or node.op is Op.INDEX:
        index = node.operand_syntax(1) if node.op is Op.INDEX else None
        words = re.findall(r"\w+", node.frame.module.text(index)) if index else []
        return "_".join([_name(node.inputs[0]), *words[:2]])
    if isinstance(node.syntax, ast.Name):
        return node.syntax.id
    title = (node.label or "").rpartition(".")[2]
    if node.op in UNKNOWNS:
        return title or "value"
    named = (each.name for each in nearby(node, lambda at: at.inputs) if each.name)
    return "_of_".join([title or node.op, *islice(named, 1)])
