"""Facts about the values of a graph, worked out when a rule asks for them."""

from __future__ import annotations

from collections.abc import Sequence

from gradlint.facts import shapes, singularities
from gradlint.facts.bounds import BoundsAnalysis, conditions_at
from gradlint.facts.evidence import Bounds, Cause, Witness, strongest
from gradlint.facts.flow import Flow
from gradlint.facts.singularities import Family, Singularity
from gradlint.facts.traits import TraitAnalysis, Traits
from gradlint.facts.zeros import zero_of
from gradlint.frameworks import differentiates
from gradlint.frameworks.ops import UNKNOWNS, Op
from gradlint.frameworks.table import Breakage, Framework
from gradlint.ir.nodes import Graph, Kind, Node
from gradlint.settings import Settings

_EMPTY_DIVISORS = (Cause.ENERGY, Cause.VARIANCE, Cause.COUNT, Cause.LITERAL, Cause.LITERAL_ELEMENT)


class Facts:
    """What a rule may ask about the nodes of one function's graph."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        self.graph = graph
        self.settings = settings
        self.flow = Flow(graph)
        self.watched = {
            tensor
            for node in graph.nodes
            if node.op is Op.WATCH
            for watched in node.inputs[1:]
            for tensor in (watched.inputs if watched.op is Op.JOIN else (watched,))
        }
        self.trait_analysis = TraitAnalysis(graph, self.watched)
        self.bounds_analysis = BoundsAnalysis(self.trait_analysis, self.watched)
        self._operands: dict[tuple[Node, int], Bounds] = {}

    def traits(self, node: Node) -> Traits:
        """Return what a value is: its kind and dtype, and whether it carries a gradient."""
        return self.trait_analysis.of(node)

    def bounds(self, node: Node) -> Bounds:
        """Return the range of a value, and the points that it is known to reach."""
        return self.bounds_analysis.of(node)

    def operand(self, node: Node, index: int = 0) -> Bounds:
        """Return the bounds of an input, given the conditions that the node runs under."""
        if node.branch is None:
            return self.bounds(node.inputs[index])
        if (node, index) not in self._operands:
            bounds = self.bounds_analysis.under(node.inputs[index], conditions_at(node))
            self._operands[node, index] = bounds
        return self._operands[node, index]

    def same(self, first: Node, second: Node) -> bool:
        """Whether two nodes are sure to hold the same values."""
        return self.traits(first).key == self.traits(second).key

    def users(self, node: Node) -> Sequence[Node]:
        """Return the nodes that take this one as an input."""
        return self.flow.users(node)

    def is_live(self, node: Node) -> bool:
        return self.flow.is_live(node)

    def framework(self, node: Node) -> Framework | None:
        """Return the framework of a tensor; None for anything else, or if it is not known."""
        traits = self.traits(node)
        module = node.frame.module
        if traits.kind is Kind.ARRAY_LIKE and module.uses_numpy and not self.graph.calls_framework:
            return None
        if traits.kind < Kind.ARRAY_LIKE:
            return None
        return traits.framework if differentiates(traits.framework) else module.framework

    def is_differentiated(self, node: Node) -> bool:
        """Whether a node is a tensor that a gradient passes through."""
        return (
            self.is_live(node)
            and self.traits(node).has_gradient
            and self.framework(node) is not None
        )

    def singularity(self, node: Node) -> Singularity | None:
        """Return where an operation has no finite derivative, on paper."""
        if node.op is Op.POW:
            return singularities.of_power(node, self.operand(node, 1), self.traits(node.inputs[1]))
        return singularities.singularity(node)

    def breakage(
        self, node: Node, *, discarded: bool = False, framework: Framework | None = None
    ) -> Breakage | None:
        """Return when the framework's gradient is not finite there; None if it always is."""
        framework = self.framework(node) or framework
        if framework is None:
            return None
        targets = self.settings.target_versions
        found = singularities.breakage(node, framework, targets, discarded=discarded)
        # The compiler that breaks a discarded root also makes `relu` select, which drops the NaN.
        after_relu = found and found.compiled_by and shapes.unwrap(node.inputs[0]).op is Op.RELU
        return None if after_relu else found

    def witness(self, singularity: Singularity, bounds: Bounds | None = None) -> Witness | None:
        """Return the best reason to believe that the operand reaches a singular point."""
        node = singularity.node
        if node.op in (Op.COSINE, Op.NORMALIZE):
            zeros = [
                zero_of(each, self.operand(node, index), self.trait_analysis)
                for index, each in enumerate(node.inputs)
                if self.traits(each).has_gradient
            ]
            return strongest(*(Witness(Cause.ENERGY, node, each) for each in zeros if each))
        if singularity.family is Family.NORM:
            zero = self.bounds_analysis.under(node, conditions_at(node)).reaches.get(0.0)
            return zero if zero and zero.origin is node else None
        bounds = bounds or self.operand(node, singularity.position)
        if singularity.family is Family.EXPONENTIAL:
            return bounds.reaches.get(float("inf"))
        found = [bounds.reaches.get(point) for point in singularity.points]
        if (
            singularity.family in (Family.ROOT, Family.POWER, Family.LOG)
            and 0.0 in singularity.points
        ):
            found.append(bounds.dips)
        return strongest(*found)

    @staticmethod
    def is_empty_divisor(witness: Witness) -> bool:
        """Whether a zero is that of a norm, a spread or a count, which people divide by."""
        # What is only called a variance, and divided by, is positive by contract.
        by_name = witness.cause is Cause.VARIANCE and witness.origin.op in UNKNOWNS
        return witness.cause in _EMPTY_DIVISORS and not by_name
