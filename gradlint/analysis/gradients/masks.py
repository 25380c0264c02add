"""Finds singular operations whose results a mask throws away after they have run."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from gradlint.analysis import patterns
from gradlint.analysis.domains import Bounds
from gradlint.analysis.domains.structure import Structure
from gradlint.analysis.gradients.mask_evidence import reason_for, tests_operand
from gradlint.analysis.gradients.mask_sides import Discarded, Side, is_used_only_by_mask, sides
from gradlint.analysis.search import nearby, reachable, reachable_from_any, search
from gradlint.analysis.singularities import Singularity, is_plainly_regular
from gradlint.analysis.traits import data_inputs, known_inputs
from gradlint.analysis.values.solver import conditions_at
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import COMPARISONS, ELEMENTWISE, FINITENESS_TESTS, SIGNS, SINGULAR, UNKNOWNS, Op
from gradlint.ops.intervals import exactly
from gradlint.ops.singular import Family
from gradlint.reasons import Basis, Reason, Why, weakest

if TYPE_CHECKING:
    from gradlint.analysis import Analysis

# Operations beyond these are left to their own rules.
_MOST_ON_A_SIDE = 60


class _Surroundings:
    """What all the operations on one side of a mask share, each found in one pass backward."""

    def __init__(self, side: Side, facts: Analysis) -> None:
        follows = facts.flow.follows_singularity
        region = search(
            side.value, lambda at: filter(follows, _upstream(at, facts)), _MOST_ON_A_SIDE
        ).nodes
        self.region = set(region)
        self.singular = [it for it in region if it.op in SINGULAR and not is_plainly_regular(it)]
        self._condition = side.condition
        self._mask = side.mask
        self._facts = facts

    @cached_property
    def tests(self) -> set[Node]:
        """The nearest of the values that the condition is made of."""
        return set(search(self._condition, known_inputs).nodes if self._condition else ())

    def decides(self, node: Node) -> bool:
        """Whether the condition is computed from an operation's result."""
        if not self._condition or not self._facts.trait_analysis.may_depend(self._condition, node):
            return False
        return node in self.tests or node in self._all_tests

    @cached_property
    def _all_tests(self) -> set[Node]:
        """The values that the condition is made of, back to the region's first singular one."""
        traits = self._facts.traits
        first = min(traits(each).key for each in self.singular)
        return reachable_from_any(
            [self._condition] if self._condition else (),
            lambda at: known_inputs(at) if traits(at).key >= first else (),
        )

    def only_tests(self, node: Node) -> bool:
        """Whether the condition is made of a result, and is not about the singular value.

        That holds for each earlier step in a chain of `x = where(x > 0, log(x), x)`.
        """
        return self.decides(node) and node not in self._compared and not self._tests_finiteness

    @cached_property
    def _compared(self) -> set[Node]:
        return {each for test in self.tests if test.op in COMPARISONS for each in test.inputs}

    @cached_property
    def _tests_finiteness(self) -> bool:
        is_implied = self._mask.op is Op.MULTIPLY_NO_NAN
        return is_implied or any(each.op in FINITENESS_TESTS for each in self.tests)


def discarded(mask: Node, facts: Analysis) -> Iterator[tuple[Discarded, Reason]]:
    """Yield the hazards that a mask hides, those nearest to the inputs first."""
    follows = facts.flow.follows_singularity
    if not any(map(follows, mask.inputs)) or not facts.flow.is_live(mask) or mask.tapes is None:
        return
    for side in sides(mask, facts):
        if side.condition and facts.traits(side.condition).kind is Kind.NUMBER:
            continue
        around = _Surroundings(side, facts)
        # Once an operation is guarded, those that use its result may be safe.
        guarded: dict[Node, Bounds] = {}
        for node in sorted(around.singular, key=lambda each: facts.traits(each).key):
            singularity = facts.singularity(node)
            if singularity and (found := _judge(side, singularity, around, guarded, facts)):
                yield found
                if not found[1].is_doubt:
                    guarded[node] = _at_regular_point(singularity, facts)


def _discards_nothing(side: Side, facts: Analysis) -> bool:
    return side.condition is not None and facts.bounds(side.condition).range.truth is side.keep_when


def _upstream(node: Node, facts: Analysis) -> tuple[Node, ...]:
    passes = node.op not in UNKNOWNS and facts.flow.passes_gradient(node)
    return data_inputs(node) if passes else ()


def _at_regular_point(singularity: Singularity, facts: Analysis) -> Bounds:
    regular = Bounds(exactly(float(singularity.regular)))
    bounds = facts.bounds_analysis.under(singularity.node, (), {singularity.operand: regular})
    guard = Why.GUARDED_BY_FIX.at(singularity.node)
    return bounds._replace(structure=Structure(guard))


def _judge(
    side: Side,
    singularity: Singularity,
    around: _Surroundings,
    guarded: Mapping[Node, Bounds],
    facts: Analysis,
) -> tuple[Discarded, Reason] | None:
    node, operand = singularity.node, facts.traits(singularity.operand)
    if set(node.frame.stack()).isdisjoint(side.mask.frame.stack()):
        return None  # a closure checked alone does not see who else uses its maker's values
    if singularity.family in (Family.NORM, Family.ANGLE) and node.op is not Op.NORM:
        return None
    if operand.kind is Kind.NUMBER or (operand.kind is Kind.ARRAY and operand.is_constant):
        return None
    framework = facts.framework(side.mask)
    breakage = facts.breakage(node, discarded=True, framework=framework)
    if breakage is None:
        return None
    # Most are safe whatever the mask says, which is worked out once for all masks.
    if singularity.is_excluded_by(facts.operand(node, singularity.position).range):
        return None
    if around.only_tests(node):
        return None
    bounds = _operand_bounds(side, singularity, not side.keep_when, guarded, facts)
    if _is_safe(singularity, bounds) or bounds.range.low == math.inf:
        return None
    if operand.has_gradient and not bounds.passage.flows and bounds.range.point is None:
        return None  # the author's own substitute, though its value is not known
    path = set(reachable(node, lambda at: filter(around.region.__contains__, facts.users(at))))
    if side.fallback and not path.isdisjoint(
        nearby(side.fallback, lambda at: _upstream(at, facts))
    ):
        return None  # both sides use it, so this mask hides nothing
    if not _breaks_a_gradient(side, singularity, bounds, path, facts):
        return None
    witness = facts.witness(singularity, bounds)
    if witness and not (
        breakage := facts.breakage(node, discarded=True, framework=framework, witness=witness)
    ):
        return None
    tests, decides_mask = around.tests, around.decides(node)
    kept = _operand_bounds(side, singularity, side.keep_when, guarded, facts)
    found = Discarded(
        side,
        singularity,
        breakage,
        bounds,
        witness,
        path,
        is_tested=not decides_mask and tests_operand(singularity, kept, tests, facts),
        is_exclusive=is_used_only_by_mask(side, path, facts, live_only=False),
        is_elementwise=all(each.op in ELEMENTWISE for each in path),
        decides_mask=decides_mask,
    )
    reason = reason_for(found, kept, tests, facts)
    if reason is None or _discards_nothing(side, facts):
        return None
    return found, weakest(reason, *_doubts(found, facts))


def _doubts(found: Discarded, facts: Analysis) -> Iterator[Reason]:
    mask = found.side.mask
    # A test for the singular value shows that the author does not trust that guard either.
    guard = found.bounds.guard
    if guard and guard.basis is Basis.GUESSED and not (found.is_tested and _sees(found, guard)):
        yield guard
    if mask.op is Op.WHERE and _is_log1mexp(mask):
        yield Why.LOG1MEXP.at(mask)
    if found.breakage.compiled_by and found.breakage.fixed_in:
        yield Why.OLD_AND_COMPILED.at(found.singularity.node)


def _sees(found: Discarded, guard: Reason) -> bool:
    """False for `where(t > 0, n / maximum(t, low), 0)`, whose floor is for what is discarded."""
    test = found.side.condition
    return not isinstance(guard.site, Node) or not test or guard.site in nearby(test, known_inputs)


def _is_log1mexp(where: Node) -> bool:
    return any(
        near.op is Op.LOG
        and patterns.unwrap(near.inputs[0], SIGNS).op is Op.EXPM1
        and far.op is Op.LOG1P
        and patterns.complemented_exponential(far)
        for near, far in (where.inputs[1:], where.inputs[:0:-1])
    )


def _operand_bounds(
    side: Side,
    singularity: Singularity,
    holds: bool,
    guarded: Mapping[Node, Bounds],
    facts: Analysis,
) -> Bounds:
    conditions = conditions_at(singularity.node)
    if side.condition is not None:
        conditions.append((side.condition, holds))
    return facts.bounds_analysis.under(singularity.operand, conditions, guarded)


def _is_safe(singularity: Singularity, bounds: Bounds) -> bool:
    if singularity.family is Family.NORM and bounds.structure.nonzero_element:
        return True
    is_guarded = bounds.is_surely_guarded and not bounds.evidence.below_zero
    return is_guarded or singularity.is_excluded_by(bounds.range)


def _breaks_a_gradient(
    side: Side, singularity: Singularity, bounds: Bounds, path: set[Node], facts: Analysis
) -> bool:
    """Whether the operand has a gradient there, or an infinite value meets a factor that has."""
    if singularity.node.tapes is None:
        return False
    (flows, stop), operand = bounds.passage, facts.traits(singularity.operand)
    if (operand.has_gradient and flows and not stop) or operand.presumed:
        return True
    discarding = [(side.condition, not side.keep_when)] if side.condition else []
    return singularity.order == 0 and any(
        each not in path
        and each is not singularity.operand
        and facts.traits(each).has_gradient
        and facts.bounds_analysis.under(each, discarding).passage.flows
        for product in path
        if product.op in (Op.MUL, Op.DIV)
        for each in product.inputs
    )
