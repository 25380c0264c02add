"""Weighs the evidence that a discarded operation is singular on an ordinary input."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gradlint.analysis import patterns
from gradlint.analysis.domains import LARGEST_EPSILON, Bounds
from gradlint.analysis.domains.evidence import Cause
from gradlint.analysis.evidence.zeros import positive_by_contract
from gradlint.analysis.gradients.mask_sides import Discarded, Side, is_used_only_by_mask
from gradlint.analysis.search import reachable, search
from gradlint.analysis.singularities import Singularity
from gradlint.analysis.traits import known_inputs
from gradlint.ir.nodes import Node
from gradlint.ops import COMPARISONS, COPIES, FINITENESS_TESTS, SELECTIONS, SIGNS, Op
from gradlint.ops.singular import Family
from gradlint.reasons import Occurrence, Reason, Why

if TYPE_CHECKING:
    from gradlint.analysis import Analysis

_ZERO_IF_FIRST_IS = COPIES | {Op.NEG, Op.ABS, Op.SQUARE, Op.SQRT, Op.POW, Op.DIV}


def tests_operand(
    singularity: Singularity, kept: Bounds, tests: set[Node], facts: Analysis
) -> bool:
    """Whether a mask keeps only regular points, as far as a threshold that is not known can."""
    if singularity.is_excluded_by(kept.range):
        return True
    if singularity.family is Family.NORM and kept.structure.nonzero_element:
        return True
    keys = {facts.traits(each).key for each in reachable(singularity.operand, _zero_factors)}
    return kept.guard is not None and any(
        facts.traits(patterns.unwrap(value, SIGNS)).key in keys and _is_threshold(other, facts)
        for test in tests
        if test.op in COMPARISONS
        for value, other in (test.inputs, test.inputs[::-1])
    )


def _zero_factors(node: Node) -> tuple[Node, ...]:
    """Return the values that make a node 0 by being 0."""
    if node.op is Op.MUL:
        return node.inputs
    return node.inputs[:1] if node.op in _ZERO_IF_FIRST_IS else ()


def _is_threshold(node: Node, facts: Analysis) -> bool:
    source = patterns.unwrap(node)
    return bool(
        source.op is Op.ATTRIBUTE
        or not facts.traits(node).has_gradient
        or positive_by_contract(node, facts.trait_analysis)
    )


def reason_for(found: Discarded, kept: Bounds, tests: set[Node], facts: Analysis) -> Reason | None:
    """Return the reason to believe in a hazard. `tests` holds what the condition is made of."""
    side, singularity, witness = found.side, found.singularity, found.witness
    mask, family = side.mask, singularity.family
    only_masked = is_used_only_by_mask(side, found.path, facts, live_only=True)
    contract = positive_by_contract(singularity.operand, facts.trait_analysis)
    if _mends_value(side, found.path, tests):
        return _of_mended_value(found) if only_masked and not contract else None
    if found.decides_mask:
        compared = any(each.op in COMPARISONS and singularity.node in each.inputs for each in tests)
        reason = Why.MASK_CUTS_LOG.at(mask)
        return reason if family is Family.LOG and compared and only_masked else None
    if family is not Family.ROOT and _needs_negative_input(singularity, kept, facts):
        reason = Why.NEGATIVE_INPUT.at(mask)
        return reason if only_masked else None
    if found.is_tested:
        discarded = found.bounds.range
        tests_zero = discarded.point is not None or discarded.high <= LARGEST_EPSILON
        if contract and not tests_zero and family is not Family.EXPONENTIAL:
            return contract
        return Why.MASK_TESTS_POINT.at(mask)
    if witness and witness.cause is Cause.UNSHIFTED:
        return witness.reason
    # A mask nearer to the operation answers for it.
    if not only_masked or any(each.op in SELECTIONS for each in found.path):
        return None
    return _of_unrelated_mask(found, contract, tests, facts)


def _of_mended_value(found: Discarded) -> Reason:
    """Only what has no finite value there is what the author is masking."""
    mask, singularity = found.side.mask, found.singularity
    if not singularity.has_pole:
        return Why.FINITE_VALUE.at(mask)
    return Why.MASK_MENDS_VALUE.at(mask)


def _of_unrelated_mask(
    found: Discarded, contract: Reason | None, tests: set[Node], facts: Analysis
) -> Reason | None:
    side, witness, family = found.side, found.witness, found.singularity.family
    mask, source = side.mask, _source(found.singularity)
    if witness and not witness.reason.is_doubt:
        takes_it = family is not Family.DIVISION or witness.is_empty_divisor
        if takes_it and (found.is_elementwise or mask.op is Op.WHERE):
            return witness.reason._replace(says=Occurrence.ORDINARY)
    doubt = contract or Why.UNRELATED_MASK.at(mask)
    if family is Family.NORM:
        return None
    is_dropout = any(each.op is Op.RANDOM for each in tests)
    if family in (Family.EXPONENTIAL, Family.POWER) or contract or is_dropout:
        return doubt if mask.op in SELECTIONS else None
    parts = patterns.factors(source) if family is Family.DIVISION else [source]
    varying = [each for each in parts if not facts.traits(each).is_constant]
    is_argument = all(
        it.op is Op.INPUT and it.frame in mask.frame.stack() for it in varying or [source]
    )
    comparisons = [each for each in tests if each.op in COMPARISONS]
    if family is Family.DIVISION and (sibling := _test_for_zero(found.singularity.operand, facts)):
        return Why.SIBLING_TESTS.at(sibling)
    if _tests_numerator(found, facts):
        return Why.MASK_TESTS_NUMERATOR.at(mask)
    if _rescales(found, facts):
        return Why.MASK_COMPARES.at(mask)
    if len(comparisons) == 1 and (is_argument or family is not Family.DIVISION):
        sides = (patterns.unwrap(each, SIGNS) for each in comparisons[0].inputs)
        if any(facts.same(each, source) for each in sides):
            return Why.MASK_COMPARES.at(mask)
    # A mask that chooses between two formulas is not there to hide either.
    fallback = patterns.unwrap(side.fallback) if side.fallback else source
    is_plain = fallback.op is Op.INPUT or facts.traits(fallback).is_constant
    is_zeroed = mask.op is Op.MUL and family is Family.LOG
    if is_argument and (is_zeroed or (fallback is not source and is_plain)):
        return doubt if _has_inner_twin(side, facts) else Why.PLAIN_FALLBACK.at(mask)
    return doubt


def _has_inner_twin(side: Side, facts: Analysis) -> bool:
    """The outer half of a double `where` is there for the value that the inner half replaces."""
    parts = search(side.value, known_inputs).nodes
    inner = (each.inputs[0] for each in parts if each.op is Op.WHERE)
    return side.condition is not None and any(facts.same(it, side.condition) for it in inner)


def _rescales(found: Discarded, facts: Analysis) -> bool:
    """Whether it is `where(size > limit, limit / size, 1)`, whose size is often 0."""
    test, quotient = found.side.condition, found.singularity.node
    if test is None or test.op not in COMPARISONS or quotient.op is not Op.DIV:
        return False
    compared, divided = ({facts.traits(it).key for it in each.inputs} for each in (test, quotient))
    return compared == divided and not facts.operand(quotient, 1).avoids_zero


def _tests_numerator(found: Discarded, facts: Analysis) -> bool:
    """Whether it is `where(a == 0, 0, a / b)`, which changes nothing unless `b` is 0 too."""
    test, quotient, fallback = found.side.condition, found.singularity.node, found.side.fallback
    if not test or not fallback or test.op not in (Op.EQ, Op.NE) or quotient.op is not Op.DIV:
        return False
    are_zero = patterns.number(test.inputs[1]) == patterns.number(fallback) == 0
    return are_zero and facts.same(test.inputs[0], quotient.inputs[0])


def _test_for_zero(value: Node, facts: Analysis) -> Node | None:
    """Return the test by which another `where` keeps a value off 0, as `abs(w) < eps` does."""
    for size in (it for it in facts.users(value) if it.op is Op.ABS):
        for test in (it for it in facts.users(size) if it.op in (Op.LT, Op.LE, Op.GT, Op.GE)):
            is_mask = any(each.op is Op.WHERE for each in facts.users(test))
            is_large = facts.bounds(test.inputs[1]).range.low > LARGEST_EPSILON
            if is_mask and not is_large and _is_threshold(test.inputs[1], facts):
                return test
    return None


def _source(singularity: Singularity) -> Node:
    return patterns.unwrap(singularity.operand, COPIES | {Op.NEG, Op.INDEX})


def _needs_negative_input(singularity: Singularity, kept: Bounds, facts: Analysis) -> bool:
    """Whether the operand is `x + c`, singular at a negative `x` that the mask is not about."""
    operand = singularity.operand
    if singularity.points == (-1.0,):
        is_negated = facts.bounds(operand).range.high <= 0 or patterns.is_negated(operand)
        return not is_negated and kept.range.low >= 0
    return (
        singularity.family is not Family.EXPONENTIAL
        and kept.range.low > LARGEST_EPSILON
        and any(
            node.op is Op.ADD and any((patterns.number(each) or 0) > 0 for each in node.inputs)
            for node in reachable(operand, _zero_factors)
        )
    )


def _mends_value(side: Side, path: set[Node], tests: set[Node]) -> bool:
    """Whether a mask is there to replace NaN or infinity."""
    return (
        side.condition is None
        or side.mask.op is Op.MULTIPLY_NO_NAN
        or any(each.op in FINITENESS_TESTS and each.inputs[0] in path for each in tests)
    )
