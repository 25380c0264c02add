"""Recognises a value of the graph as written in the graph of the fixed code."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Hashable

from gradlint.ir.nodes import Graph, Node
from gradlint.ops import Op, those
from gradlint.ops.record import Identity

# Their inputs and options do not say all that they compute.
_KNOWN_BY_TEXT = those(lambda it: it.identity in (Identity.BY_TEXT, Identity.NEVER)) - {Op.MERGE}
_KNOWN_BY_NAME = {Op.CARRIED, Op.WEIGHT, Op.RANDOM, Op.MERGE}


class Identities:
    """Numbers the values of several graphs, so that equal computations get equal numbers."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._known: dict[Node, int] = {}
        self._places: dict[Graph, dict[Node, Hashable]] = {}

    def of(self, node: Node) -> int:
        if node not in self._known:
            options = [(name, self.of(option.node)) for name, option in node.options.passed.items()]
            options += [(str(key), self.of(each)) for key, each in (node.made_from or {}).items()]
            description = (*_description(node), *map(self.of, node.inputs), *options)
            self._known[node] = self._numbers.setdefault(description, len(self._numbers))
        return self._known[node]

    def place(self, node: Node, graph: Graph) -> Hashable:
        """Return a key that survives a change to the node's inputs: its rank among its like."""
        if graph not in self._places:
            counts: Counter[Hashable] = Counter()
            places = self._places[graph] = {}
            with_leaves = (each for user in graph.nodes for each in (*user.inputs, user))
            for each in dict.fromkeys(with_leaves):
                kind = (each.op, each.name, each.label, _function(each))
                counts[kind] += 1
                places[each] = (kind, counts[kind])
        return self._places[graph].get(node, self.of(node))


def _function(node: Node) -> tuple[str, int]:
    function = node.frame.function
    return function.qualified_name if function else "", node.frame.depth


def _description(node: Node) -> tuple[Hashable, ...]:
    text = None
    # The syntax of `*rest` is its whole function, which holds the fix.
    is_parameter = node.op is Op.INPUT and isinstance(node.syntax, ast.Lambda)
    if node.op in _KNOWN_BY_TEXT and isinstance(node.syntax, ast.expr) and not is_parameter:
        text = "".join(node.frame.module.text(node.syntax).split())
    return (
        node.op,
        node.label,
        node.options.stated,
        repr(node.value) if node.op in (Op.CONSTANT, Op.FINFO) and _is_short(node) else None,
        text,
        node.name if node.op in _KNOWN_BY_NAME else None,
        _function(node) if node.op is Op.INPUT else None,
    )


def _is_short(node: Node) -> bool:
    """Python refuses to print an integer of thousands of digits."""
    return not isinstance(node.value, int) or node.value.bit_length() < 1000
