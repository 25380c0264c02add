"""Computes bounds, in general and where some conditions are known to hold."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple
from weakref import proxy

from gradlint.analysis.domains import Bounds
from gradlint.analysis.domains.evidence import Evidence
from gradlint.analysis.domains.passage import OPEN, Passage
from gradlint.analysis.patterns import tested_for_zero
from gradlint.analysis.traits import TraitAnalysis, Traits, known_inputs, signature
from gradlint.analysis.values import joins, leaves, transfer
from gradlint.analysis.values.assumptions import ACROSS_ELEMENTS, Assumptions
from gradlint.ir.nodes import Branch, Node
from gradlint.ops import COMPARISONS, COPIES, SELECTIONS, TRUTHS, UNKNOWNS, Op
from gradlint.ops.intervals import ANY
from gradlint.reasons import Why

Condition = tuple[Node, bool]

# Past these it is unknown what the conditions say of a value, which keeps its general range.
_DEEPEST = 14
_MOST_STEPS = 150


def branches(branch: Branch | None, until: Branch | None = None) -> Iterator[Branch]:
    """Yield the links of a chain of conditions, from the innermost."""
    while branch is not None and branch is not until:
        yield branch
        branch = branch.outer


def conditions_at(node: Node) -> list[Condition]:
    return [(link.condition, link.holds) for link in branches(node.branch)]


def is_selection_by_mask(node: Node, traits: TraitAnalysis) -> bool:
    """Tell `out[mask] = 0` from `out[2] = 0`."""
    return node.op is Op.WHERE or node.label is not None or traits.of(node.inputs[0]).is_mask


class _World(NamedTuple):
    """Some assumptions, and the bounds already worked out under them."""

    assumptions: tuple[Assumptions, ...]
    signature: int
    """Only a value whose ancestry shares a bit with this can be affected."""
    earliest: int
    """Nor can one all of whose keys are lower than this."""
    known: dict[Node, Bounds]
    fixed: Mapping[Node, Bounds] | None = None

    def may_affect(self, traits: Traits) -> bool:
        return traits.latest >= self.earliest and bool(traits.ancestry & self.signature)

    def across_elements(self) -> _World:
        """Return the world inside a reduction, which also sees what a mask does not select."""
        left = tuple(each.across_elements for each in self.assumptions)
        if left == self.assumptions:
            return self
        return self._replace(assumptions=left, known=dict(self.fixed or {}))


class BoundsAnalysis:
    def __init__(self, traits: TraitAnalysis) -> None:
        self._traits = traits
        self._known: dict[Node, Bounds] = {}
        self._consequences: dict[Condition, tuple[Assumptions, int, int]] = {}
        self._worlds: dict[tuple[Assumptions, ...], dict[Node, Bounds]] = {}
        """What is known in full under each set of assumptions, for every query that makes them."""
        self._steps = 0
        self._shortfalls = 0
        """How many times a query has run out, or used what one found that had."""

    def of(self, node: Node) -> Bounds:
        known = self._known
        if node in known:
            return known[node]
        pending, steps, shortfalls = [node], self._steps, self._shortfalls
        while pending:  # not recursive, since a long function is a deep graph
            top = pending[-1]
            missing = [each for each in known_inputs(top) if each not in known]
            if missing:
                pending.extend(missing)
            elif pending.pop() not in known:
                self._steps = 0
                known[top] = self._compute(top, None, _DEEPEST)
        self._steps, self._shortfalls = steps, shortfalls
        return known[node]

    def under(
        self,
        node: Node,
        conditions: Iterable[Condition],
        fixed: Mapping[Node, Bounds] | None = None,
    ) -> Bounds:
        """Return the bounds of a node, given conditions and the bounds of some other nodes."""
        self.of(node)
        self._steps = 0
        start = None
        if fixed:
            keys = [self._traits.of(each).key for each in fixed]
            start = _World((), signature(keys), min(keys), dict(fixed))
        world = self._extended(start, node, conditions)
        if world and fixed:
            world = world._replace(known=dict(fixed), fixed=fixed)
        return self._in(node, world, _DEEPEST)

    def _extended(
        self, world: _World | None, node: Node, conditions: Iterable[Condition]
    ) -> _World | None:
        """Return a world in which those conditions hold too that bear on `node`."""
        traits = self._traits.of(node)
        ancestry = traits.ancestry
        for condition in conditions:
            # A condition says something only of the values that it is computed from.
            if not ancestry & self._traits.of(condition[0]).ancestry:
                continue
            if condition not in self._consequences:
                found = Assumptions(self._traits, proxy(self), condition[0]).assume(condition[1])
                keys = (*found.ranges, *found.nonzero_somewhere, *found.guarded)
                self._consequences[condition] = found, signature(keys), min(keys, default=0)
            assumptions, bits, earliest = self._consequences[condition]
            earlier, earlier_bits, lowest = world[:3] if world else ((), 0, earliest)
            if bits & ancestry and earliest <= traits.latest and assumptions not in earlier:
                world = _World(
                    (*earlier, assumptions), earlier_bits | bits, min(lowest, earliest), {}
                )
        return world

    def _in(self, node: Node, world: _World | None, depth: int) -> Bounds:
        traits = self._traits.of(node)
        if world is None or not world.may_affect(traits):
            return self.of(node)
        settled = world.known if world.fixed else self._worlds.setdefault(world.assumptions, {})
        if node in settled:
            return settled[node]
        if node in world.known:
            self._shortfalls += 1
            return world.known[node]
        self._steps += 1
        shortfalls = self._shortfalls
        if node.op in UNKNOWNS or self._is_earliest_selection(node, world):
            bounds = self.of(node)
        elif depth > 0 and self._steps < _MOST_STEPS:
            bounds = self._compute(node, world, depth - 1)
        else:
            bounds = self.of(node).doubted(Why.TOO_LONG.at(node))
            self._shortfalls += 1
        for assumptions in world.assumptions:
            if traits.key in assumptions.ranges:
                bounds = joins.confined(bounds, assumptions.ranges[traits.key], assumptions.reason)
            if traits.key in assumptions.guarded:
                bounds = bounds.guarded(assumptions.reason)
            if traits.key in assumptions.nonzero_somewhere:
                structure = bounds.structure._replace(nonzero_element=assumptions.reason)
                bounds = bounds._replace(structure=structure)
        (settled if self._shortfalls == shortfalls else world.known)[node] = bounds
        return bounds

    def _is_earliest_selection(self, node: Node, world: _World) -> bool:
        """Whether a world says nothing of a selection's inputs.

        Working it out again would add its own condition, and so those of all the masks before it.
        """
        is_selection = node.op in SELECTIONS or node.op is Op.MERGE
        return is_selection and not any(world.may_affect(self._traits.of(it)) for it in node.inputs)

    def _assuming(
        self, node: Node, conditions: Sequence[Condition], world: _World | None, depth: int
    ) -> Bounds:
        if self._steps < _MOST_STEPS:
            world = self._extended(world, node, conditions)
        else:
            self._shortfalls += 1
        return self._in(node, world, depth)

    def _compute(self, node: Node, world: _World | None, depth: int) -> Bounds:
        op, traits = node.op, self._traits
        if op is Op.CONSTANT or op is Op.FINFO:
            return leaves.constant(node)
        if op is Op.SIZE:
            return leaves.SIZE
        if op is Op.CARRIED and (first_pass := self.of(node.inputs[0])).evidence:
            return Bounds(
                evidence=first_pass.evidence, passage=first_pass.passage._replace(flows=True)
            )
        if op in UNKNOWNS:
            default = self.of(node.inputs[0]) if op is Op.INPUT and node.inputs else None
            return leaves.unknown(node, default, traits)
        if op is Op.WEIGHT or (op in COPIES and node in traits.watched):
            is_data = not traits.of(node).learned and not traits.of(node.inputs[0]).is_constant
            return (
                self.of(node.inputs[0])._replace(passage=OPEN) if is_data else leaves.variable(node)
            )
        if op is Op.FILL and traits.of(node).is_mask:
            return transfer.of_truth(node, (), ANY, traits)
        if op in SELECTIONS or op is Op.MERGE:
            return self._selection(node, world, depth)
        if op is Op.INDEX and traits.of(node.inputs[1]).is_mask:
            selected = self._assuming(node.inputs[0], [(node.inputs[1], True)], world, depth)
            return selected.doubted(Why.CHOSEN_ELEMENTS.at(node))
        if world and op in ACROSS_ELEMENTS:
            world = world.across_elements()
        inputs = [self._in(each, world, depth) for each in node.inputs]
        if (
            world
            and op not in COMPARISONS
            and all(
                bounds is self.of(each) for bounds, each in zip(inputs, node.inputs, strict=True)
            )
        ):
            return self.of(node)
        if op not in TRUTHS:
            found = transfer.of_operation(node, inputs, traits)
            return self._as_guarded_root(node, found, world, depth) if op is Op.MUL else found
        difference = ANY
        for assumptions in world.assumptions if world and op in COMPARISONS else ():
            assumed = assumptions.ranges.get(traits.difference(*node.inputs), ANY)
            difference = difference.intersect(assumed)
        return transfer.of_truth(node, inputs, difference, traits)

    def _selection(self, node: Node, world: _World | None, depth: int) -> Bounds:
        """Join the sides of a `where` or a branch, each under its own condition."""
        dtype = self._traits.of(node).dtype
        parts = []
        for value, conditions, by_default in self._sides(node, world, depth):
            if not value.is_none:
                part = self._assuming(value, conditions, world, depth)
                flows = part.passage.flows and self._traits.of(value).has_gradient
                part = part if node.op is Op.MERGE else joins.in_format(part, dtype)
                parts.append((part._replace(passage=Passage(flows, part.passage.stop)), by_default))
        if len(parts) <= 1:
            return parts[0][0] if parts else Bounds()
        if node.op is Op.MERGE:
            return joins.of_branches(node, parts)
        selected = joins.of_selection(node, [each for each, _ in parts])
        if self._cuts_out_a_point(node):
            return selected.guarded(Why.REPLACED.at(node))
        return self._as_guarded_root(node, selected, world, depth)

    def _as_guarded_root(
        self, node: Node, found: Bounds, world: _World | None, depth: int
    ) -> Bounds:
        # `where(s != 0, sqrt(...), 0)` has a finite gradient, and is still 0 wherever `s` is.
        if (tested := tested_for_zero(node)) and (zero := self._in(tested, world, depth).zero):
            stop = Why.CUT_OFF.at(node)
            return Bounds(found.range, Evidence.of_zero(zero), passage=Passage(stop=stop))
        return found

    def _cuts_out_a_point(self, node: Node) -> bool:
        """`where(x != -1, x, 0)` leaves a hole that no range can hold."""
        condition, then, otherwise = node.inputs
        if condition.op not in (Op.NE, Op.EQ):
            return False
        tested, point = condition.inputs
        kept, filler = (then, otherwise) if condition.op is Op.NE else (otherwise, then)
        hole, filling = self.of(point).range.point, self.of(filler).range.point
        is_own_test = self._traits.of(tested).key == self._traits.of(kept).key
        return is_own_test and bool(hole) and filling not in (None, hole)

    def _sides(
        self, node: Node, world: _World | None, depth: int
    ) -> Iterator[tuple[Node, list[Condition], bool]]:
        if node.op is Op.MERGE:
            for value, side in zip(node.inputs, node.sides, strict=True):
                links = list(branches(side, node.branch))
                conditions = [(link.condition, link.holds) for link in links]
                yield value, conditions, all(link.by_default for link in links)
        elif is_selection_by_mask(node, self._traits):
            condition, then, otherwise = node.inputs
            decision = self._in(condition, world, depth).range.truth
            for value, holds in ((then, True), (otherwise, False)):
                if decision in (holds, None):
                    yield value, [(condition, holds)], True
        else:
            yield from ((value, [], True) for value in node.inputs[1:])
