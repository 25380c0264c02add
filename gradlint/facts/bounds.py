"""Computes bounds, in general and under assumptions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from gradlint.facts import leaves, ranges, shapes, witness_rules
from gradlint.facts.assumptions import Assumptions
from gradlint.facts.evidence import Bounds, Witness, strongest
from gradlint.facts.range_rules import range_of
from gradlint.facts.ranges import ANY, UNIT, Range, exactly, round_to
from gradlint.facts.traits import TraitAnalysis, data_inputs, is_named_epsilon
from gradlint.facts.witness_rules import Step
from gradlint.frameworks.ops import COMPARISONS, COPIES, SELECTIONS, TRUTHS, UNKNOWNS, Op
from gradlint.graph.nodes import Guard, Kind, Node

_DEEPEST = 14
_MOST_STEPS = 400
_MOST_GUARDS = 12


def guards(guard: Guard | None, until: Guard | None = None) -> Iterator[Guard]:
    """Yield the innermost links of a chain of conditions."""
    for _ in range(_MOST_GUARDS):
        if guard is None or guard is until:
            return
        yield guard
        guard = guard.outer


class World:
    """A set of assumptions, and the bounds already worked out under them."""

    def __init__(
        self, assumptions: Assumptions, fixed: Mapping[Node, Bounds] | None = None
    ) -> None:
        self.assumptions = assumptions
        self.known: dict[Node, Bounds] = dict(fixed or {})


class BoundsAnalysis:
    def __init__(self, traits: TraitAnalysis, watched: set[Node]) -> None:
        self._traits = traits
        self._watched = watched
        self._known: dict[Node, Bounds] = {}
        self._steps = 0

    def of(self, node: Node) -> Bounds:
        known = self._known
        if node in known:
            return known[node]
        pending, steps = [node], self._steps
        while pending:  # not recursive, since a long function is a deep graph
            top = pending[-1]
            missing = [each for each in self._needs(top) if each not in known]
            if missing:
                pending.extend(missing)
            elif pending.pop() not in known:
                self._steps = 0
                known[top] = self._compute(top, None, _DEEPEST)
        self._steps = steps
        return known[node]

    @staticmethod
    def _needs(node: Node) -> Sequence[Node]:
        if node.op is Op.MERGE:
            conditions = [
                link.condition for each in node.branches for link in guards(each, node.guard)
            ]
            return (*node.inputs, *conditions)
        return () if node.op in (Op.CALL, Op.ATTRIBUTE, Op.CARRIED, Op.WEIGHT) else node.inputs

    def assumptions(self, guard: Guard | None) -> Assumptions:
        """Return what holds under a chain of conditions."""
        assumptions = Assumptions(self._traits, self.of)
        for link in guards(guard):
            assumptions.assume(link.condition, link.holds)
        return assumptions

    def under(
        self, node: Node, assumptions: Assumptions, fixed: Mapping[Node, Bounds] | None = None
    ) -> Bounds:
        """Return the bounds of a node, given assumptions and the bounds of some other nodes."""
        self.of(node)
        self._steps = 0
        for each in fixed or ():
            assumptions.lowest_key = min(assumptions.lowest_key, self._traits.of(each).key)
        return self._in(node, World(assumptions, fixed), _DEEPEST)

    def _in(self, node: Node, world: World | None, depth: int) -> Bounds:
        if world is None:
            return self.of(node)
        if node in world.known:
            return world.known[node]
        assumptions, key = world.assumptions, self._traits.of(node).key
        if key < assumptions.lowest_key:
            return self.of(node)
        self._steps += 1
        affordable = depth > 0 and self._steps < _MOST_STEPS
        bounds = self._compute(node, world, depth - 1) if affordable else self.of(node)
        if key in assumptions.ranges:
            bounds = _confined(bounds, assumptions.ranges[key])
        if key in assumptions.guarded:
            bounds = Bounds(bounds.range, is_guarded=True, flows=bounds.flows)
        if key in assumptions.occupied:
            bounds = bounds._replace(is_occupied=True)
        world.known[node] = bounds
        return bounds

    def _compute(self, node: Node, world: World | None, depth: int) -> Bounds:
        op, traits = node.op, self._traits.of(node)
        if op is Op.CONSTANT or op is Op.FINFO:
            return leaves.constant(node)
        if op is Op.WEIGHT or (
            node in self._watched and traits.is_constant is False and op in COPIES
        ):
            return leaves.variable(node)
        if op in UNKNOWNS:
            default = self.of(node.inputs[0]) if op is Op.INPUT and node.inputs else None
            return leaves.unknown(node, traits, default)
        if op in SELECTIONS or op is Op.MERGE:
            return self._selection(node, world, depth)
        if op is Op.INDEX and self._traits.of(node.inputs[1]).is_mask:
            selected = self._assuming(node.inputs[0], [(node.inputs[1], True)], world, depth)
            return _doubted(selected)
        if op is Op.FILL or (op is Op.MIN and not node.inputs):
            return Bounds()
        inputs = [self._in(each, world, depth) for each in node.inputs]
        if op in TRUTHS:
            range_ = self._truth(node, inputs, world)
            return witness_rules.truth(Step(node, inputs, range_, self._traits))
        bounds = self._operation(node, inputs)
        if bounds.range.low <= 0 and is_named_epsilon(node) and not traits.is_noisy:
            if not traits.has_gradient and bounds.range.point is None:
                return leaves.UNKNOWN_EPSILON
        flows = any(
            each.flows and self._traits.of(source).has_gradient
            for source, each in zip(data_inputs(node), inputs, strict=False)
        )
        return bounds if bounds.flows == flows else bounds._replace(flows=flows)

    def _operation(self, node: Node, inputs: list[Bounds]) -> Bounds:
        traits = self._traits.of(node)
        is_number = traits.kind is Kind.NUMBER
        if not is_number:
            inputs = [_in_precision(each, traits.dtype) for each in inputs]
        operands = [each.range for each in inputs]
        if traits.dtype == "complex" or any(
            self._traits.of(each).dtype == "complex" for each in node.inputs
        ):
            range_ = ranges.NON_NEGATIVE if node.op in (Op.ABS, Op.NORM) else ANY
        elif node.op is Op.MUL and shapes.squared(node, self._traits):
            range_ = ranges.power(operands[0], 2)
        else:
            range_ = range_of(node, operands)
        if node.op in COPIES and traits.dtype in ("int", "bool") and not traits.is_mask:
            range_ = (
                Range(min(range_.low, 0.0), max(range_.high, 0.0))
                if self._traits.of(node.inputs[0]).dtype != "int"
                else range_
            )
        elif node.op in COPIES and traits.dtype == "bool":
            range_ = range_ if self._traits.of(node.inputs[0]).dtype == "bool" else UNIT
        exact = all(each.written is not None for each in inputs)
        if is_number or (traits.is_constant and range_.point is not None):
            guarded = node.op in (Op.ADD, Op.SUB) and not exact and range_.point is not None
            written = range_.point if exact else None
            if node.op in COPIES or node.op is Op.FILLED:
                written = inputs[0].written
            return Bounds(range_, written=written, is_guarded=guarded)
        if not any(each.range.point is not None and each.written is None for each in inputs):
            range_ = range_.rounded(traits.dtype)
        rule = witness_rules.RULES.get(node.op)
        return rule(Step(node, inputs, range_, self._traits)) if rule else Bounds(range_)

    def _truth(self, node: Node, inputs: Sequence[Bounds], world: World | None) -> Range:
        op = node.op
        truths = [_decided(each.range) for each in inputs]
        decision: bool | None = None
        if op in COMPARISONS:
            difference = ranges.add(inputs[0].range, ranges.negate(inputs[1].range))
            if world is not None:
                assumed = world.assumptions.ranges.get(world.assumptions.difference(*node.inputs))
                difference = difference.intersect(assumed or ANY)
            decision = _compare(op, difference)
        elif op is Op.NOT and truths[0] is not None:
            decision = not truths[0]
        elif op in (Op.AND, Op.OR) and truths:
            decisive = op is Op.OR
            decision = decisive if decisive in truths else None if None in truths else not decisive
        elif op in (Op.ANY, Op.ALL):
            decision = truths[0]
        return UNIT if decision is None else exactly(float(decision))

    def _assuming(
        self, node: Node, conditions: Sequence[tuple[Node, bool]], world: World | None, depth: int
    ) -> Bounds:
        traits = self._traits.of(node)
        if not conditions or traits.is_constant or self._steps >= _MOST_STEPS:
            return self._in(node, world, depth)
        assumptions = world.assumptions.copy() if world else Assumptions(self._traits, self.of)
        for condition, holds in conditions:
            assumptions.assume(condition, holds)
        return self._in(node, World(assumptions), depth)

    def _selection(self, node: Node, world: World | None, depth: int) -> Bounds:
        """Join the sides of a `where` or a branch, each under its own condition."""
        sides: list[tuple[Node, list[tuple[Node, bool]], bool]] = []
        if node.op is Op.MERGE:
            for value, guard in zip(node.inputs, node.branches, strict=True):
                links = list(guards(guard, node.guard))
                conditions = [(link.condition, link.holds) for link in links]
                sides.append((value, conditions, all(link.by_default for link in links)))
        elif is_selection_by_mask(node, self._traits):
            condition, then, otherwise = node.inputs
            decision = _decided(self._in(condition, world, depth).range)
            for value, holds in ((then, True), (otherwise, False)):
                if decision in (holds, None):
                    sides.append((value, [(condition, holds)], True))
        else:
            sides = [(value, [], True) for value in node.inputs[1:]]
        dtype = self._traits.of(node).dtype
        parts = []
        for value, conditions, by_default in sides:
            if not value.is_none:
                part = self._assuming(value, conditions, world, depth)
                flows = part.flows and self._traits.of(value).has_gradient
                part = part if node.op is Op.MERGE else _in_precision(part, dtype)
                parts.append((part._replace(flows=flows), by_default))
        if len(parts) == 1:
            return parts[0][0]
        return _joined(parts) if node.op is Op.MERGE else _substituted([each for each, _ in parts])


def is_selection_by_mask(node: Node, traits: TraitAnalysis) -> bool:
    """Tell `out[mask] = 0` from `out[2] = 0`."""
    return node.op is Op.WHERE or node.label is not None or traits.of(node.inputs[0]).is_mask


def _joined(parts: Sequence[tuple[Bounds, bool]]) -> Bounds:
    """Return the bounds of a value that comes from one of several branches."""
    usual = [each for each, by_default in parts if by_default] or [each for each, _ in parts]
    usual_range = ranges.union(each.range for each in usual)
    guarded = all(each.is_guarded or each.range.excludes_zero for each in usual)
    reaches: dict[float, Witness] = {}
    for part, by_default in parts:
        for point, witness in part.reaches.items():
            # What the default arguments prevent is the choice of whoever passes others.
            if by_default or (usual_range.contains(point) and not guarded):
                reaches[point] = strongest(reaches.get(point), witness) or witness
    written = {each.written for each in usual}
    if len(written) == 1 and usual_range.point is not None and witness_rules.is_epsilon(usual[0]):
        return usual[0]
    return Bounds(
        ranges.union(each.range for each, _ in parts),
        reaches,
        strongest(*(each.dips for each in usual)),
        is_guarded=guarded and not reaches,
        flows=any(each.flows for each, _ in parts),
        is_shielded=bool(parts) and all(each.is_shielded for each, _ in parts),
    )


def _substituted(parts: Sequence[Bounds]) -> Bounds:
    """Return the bounds of a tensor some of whose elements were replaced."""
    joined = _joined([(each, True) for each in parts])
    if any(each.range.excludes_zero or each.is_guarded for each in parts):
        # The author replaced the elements that they knew to be singular.
        return Bounds(joined.range, is_guarded=True, flows=joined.flows)
    if any(not each.flows for each in parts):
        return _doubted(joined)._replace(is_guarded=not joined.reaches and not joined.dips)
    return joined


def _doubted(bounds: Bounds) -> Bounds:
    reaches = {point: witness.doubted() for point, witness in bounds.reaches.items()}
    return bounds._replace(reaches=reaches, dips=bounds.dips and bounds.dips.doubted())


def _confined(bounds: Bounds, to: Range) -> Bounds:
    range_ = bounds.range.intersect(to)
    if range_.is_empty:
        range_ = to if not to.is_empty else bounds.range
    reaches = {point: each for point, each in bounds.reaches.items() if range_.contains(point)}
    dips = bounds.dips if range_.low < 0 else None
    return bounds._replace(range=range_, reaches=reaches, dips=dips)


def _in_precision(bounds: Bounds, dtype: str | None) -> Bounds:
    """Round a constant as a tensor's operation does."""
    if bounds.written is None:
        return bounds
    return bounds._replace(range=exactly(round_to(bounds.written, dtype)))


def _decided(values: Range) -> bool | None:
    return True if values.excludes_zero else False if values.point == 0 else None


def _compare(op: Op, difference: Range) -> bool | None:
    """Decide a comparison from the range of its left side minus its right."""
    if op in (Op.EQ, Op.NE):
        differs = _decided(difference)
        return None if differs is None else differs == (op is Op.NE)
    if op in (Op.LT, Op.LE):
        difference = ranges.negate(difference)
    if op in (Op.GT, Op.LT):
        return True if difference.low > 0 else False if difference.high <= 0 else None
    return True if difference.low >= 0 else False if difference.high < 0 else None
