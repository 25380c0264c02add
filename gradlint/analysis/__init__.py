"""Facts about the values of one graph, each worked out when it is first asked for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set
from functools import cached_property

from gradlint.analysis import patterns, singularities
from gradlint.analysis.domains import LARGEST_EPSILON, Bounds
from gradlint.analysis.domains.evidence import Cause, Witness, strongest
from gradlint.analysis.evidence.learned import unconstrained
from gradlint.analysis.evidence.rounding import with_lost_epsilon
from gradlint.analysis.evidence.sums import pushed
from gradlint.analysis.evidence.zeros import zero_of
from gradlint.analysis.exposure import Exposure, judge
from gradlint.analysis.gradients.demand import Flow
from gradlint.analysis.search import nearby, reachable_from_any
from gradlint.analysis.singularities import Singularity
from gradlint.analysis.traits import TraitAnalysis, Traits, known_inputs
from gradlint.analysis.values.solver import BoundsAnalysis, conditions_at
from gradlint.frameworks import differentiates
from gradlint.frameworks.contracts import CONSTRUCTORS
from gradlint.frameworks.table import Breakage, Framework
from gradlint.ir.nodes import Graph, Kind, Node
from gradlint.ops import SINGULAR, Op
from gradlint.ops.formats import FloatFormat, format_of
from gradlint.ops.intervals import INF
from gradlint.ops.singular import Family, Regime
from gradlint.reasons import Guesser, Reason, Role
from gradlint.settings import Settings


class Analysis:
    def __init__(self, graph: Graph, settings: Settings, guesser: Guesser) -> None:
        self.graph = graph
        self.settings = settings
        self.trait_analysis = TraitAnalysis(graph, guesser, settings.precision)
        self.bounds_analysis = BoundsAnalysis(self.trait_analysis)
        self.flow = Flow(graph, self.trait_analysis)
        self._operands: dict[tuple[Node, int], Bounds] = {}
        self._judged: dict[Node, Exposure | Reason] = {}

    def traits(self, node: Node) -> Traits:
        """Return what a value is: its kind and dtype, and whether it carries a gradient."""
        return self.trait_analysis.of(node)

    def float_format(self, node: Node) -> FloatFormat:
        """Return the format of a tensor, which is float32 unless the code states another."""
        return format_of(self.traits(node).dtype)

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

    def zero(self, node: Node, index: int = 0) -> Reason | None:
        """Return how ordinary it is for all of an input to be 0, or None if it cannot be."""
        return zero_of(node.inputs[index], self.operand(node, index), self.trait_analysis)

    def guess(self, node: Node, role: Role) -> Reason | None:
        """Return a doubt, if what the author calls a value suggests a role."""
        return self.trait_analysis.guess(node, role)

    def same(self, first: Node, second: Node) -> bool:
        """Whether two nodes are sure to hold the same values."""
        return self.traits(first).key == self.traits(second).key

    def equals(self, node: Node) -> Sequence[Node]:
        """Return the nodes that are sure to hold the same values as this one, and itself."""
        return self._by_key.get(self.traits(node).key, [node])

    @cached_property
    def _by_key(self) -> dict[int, list[Node]]:
        groups: dict[int, list[Node]] = {}
        for node in self.graph.nodes:
            groups.setdefault(self.traits(node).key, []).append(node)
        return groups

    @cached_property
    def by_operation(self) -> Mapping[Op, Sequence[Node]]:
        groups: dict[Op, list[Node]] = {}
        for node in self.graph.nodes:
            groups.setdefault(node.op, []).append(node)
        return groups

    def users(self, node: Node) -> Sequence[Node]:
        """Return the nodes that take this one as an input."""
        return self.flow.users(node)

    @cached_property
    def before_poles(self) -> Set[Node]:
        """All that a division, a logarithm or another operation with a pole is computed from."""
        singular = (self.singularity(each) for each in self.graph.nodes if each.op in SINGULAR)
        operands = (each.operand for each in singular if each and each.has_pole)
        return reachable_from_any(operands, lambda at: at.inputs)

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
            self.flow.is_live(node)
            and self.traits(node).may_have_gradient
            and self.framework(node) is not None
        )

    def singularity(self, node: Node) -> Singularity | None:
        """Return where an operation has no finite derivative, on paper."""
        exponent = self.operand(node, 1) if node.op is Op.POW else None
        return singularities.singularity(node, exponent, self.order(node), self.trait_analysis)

    def order(self, node: Node) -> int:
        """Return the highest derivative that is known to be taken through a node, or 1."""
        root = self.flow.root(node)
        return root.order if root else 1

    def breakage(
        self,
        node: Node,
        *,
        discarded: bool = False,
        framework: Framework | None = None,
        witness: Witness | None = None,
    ) -> Breakage | None:
        """Return when the framework's gradient is not finite there; None if it always is."""
        framework = self.framework(node) or framework
        if framework is None:
            return None
        targets = self.settings.target_versions
        use = Regime(self.float_format(node), self.order(node))
        found = singularities.breakage(node, framework, targets, use, discarded=discarded)
        if found and witness and (release := self._mended_by_clamp(node, witness)):
            is_met = singularities.is_met(release, framework, targets)
            found = None if is_met else found._replace(fixed_in=release)
        # The compiler that breaks a discarded root also makes `relu` select, which drops the NaN.
        after_relu = found and found.compiled_by and patterns.unwrap(node.inputs[0]).op is Op.RELU
        return None if after_relu else found

    def _mended_by_clamp(self, node: Node, witness: Witness) -> str | None:
        """Return the release from which on the only way back leads through a flat bound."""
        singularity = self.singularity(node)
        if singularity is None or singularity.has_pole:
            return None
        squared = [patterns.unwrap(each) for each in witness.origin.inputs[:1]]
        on_bound = {witness.origin, *witness.through}
        on_bound |= {each for each in squared if self.bounds(each).range.low == 0}
        for each in nearby(singularity.operand, self._only_source):
            are_numbers = all(self.traits(it).kind is Kind.NUMBER for it in each.inputs[1:])
            if each.options.flat_from and each in on_bound and are_numbers:
                return each.options.flat_from
        return None

    def _only_source(self, node: Node) -> set[Node]:
        sources = {each for each in known_inputs(node) if self.traits(each).has_gradient}
        return sources if len(sources) == 1 else set()

    def judgement(self, singularity: Singularity) -> Exposure | Reason:
        """Return the exposure of a differentiated operation, or the reason that it has none."""
        if singularity.node not in self._judged:
            self._judged[singularity.node] = judge(singularity, self)
        return self._judged[singularity.node]

    def witness(self, singularity: Singularity, bounds: Bounds | None = None) -> Witness | None:
        """Return the best reason to believe that the operand reaches a singular point."""
        node, family = singularity.node, singularity.family
        if node.op in (Op.COSINE, Op.NORMALIZE):
            trained = (at for at, each in enumerate(node.inputs) if self.traits(each).has_gradient)
            zeros = (self.zero(node, index) for index in trained)
            found = strongest(*(Witness(Cause.ENERGY, node, each) for each in zeros if each))
            return with_lost_epsilon(found, self.float_format(node)) if found else None
        if family is Family.NORM:
            zero = self.bounds_analysis.under(node, conditions_at(node)).zero
            return zero if zero and zero.origin is node else None
        bounds = bounds or self.operand(node, singularity.position)
        reaches, below_zero = bounds.evidence
        if family is Family.EXPONENTIAL:
            return reaches.get(INF)
        seen = [*map(reaches.get, singularity.points)]
        if family in (Family.ROOT, Family.POWER, Family.LOG) and 0 in singularity.points:
            seen += [below_zero, unconstrained(singularity.operand, bounds, self.trait_analysis)]
        elif family is Family.EDGE:
            near = (
                at for at in reaches for it in singularity.points if abs(at - it) <= LARGEST_EPSILON
            )
            outside = (at for at in near if not singularity.domain.contains(at))
            seen += [pushed(singularity.operand, at, reaches[at]) for at in outside]
        return strongest(*seen)

    def is_stored(self, node: Node) -> bool:
        """Whether a value is made once, by a constructor."""
        return any(it.function and it.function.name in CONSTRUCTORS for it in node.frame.stack())

    def can_be_negative(self, singularity: Singularity) -> bool:
        """Whether there is evidence that an operand gets below 0, which a guard at 0 leaves."""
        bounds = self.operand(singularity.node, singularity.position)
        witness = self.witness(singularity)
        return bool(bounds.evidence.below_zero or (witness and witness.cause is Cause.LEARNED))
