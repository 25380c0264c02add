"""Evidence through `+` and `-`: shifts, sums of zeros and cancellation."""

from __future__ import annotations

import ast

from gradlint.analysis import patterns
from gradlint.analysis.domains import LARGEST_EPSILON, Bounds
from gradlint.analysis.domains.evidence import NO_EVIDENCE, Cause, Evidence, Witness, strongest
from gradlint.analysis.domains.structure import Structure
from gradlint.analysis.evidence.rounding import offset
from gradlint.analysis.evidence.sources import SUMMED, of_spread
from gradlint.analysis.evidence.zeros import positive_by_contract
from gradlint.analysis.search import nearby
from gradlint.analysis.step import Step
from gradlint.analysis.traits import TraitAnalysis, data_inputs
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import ARITHMETIC, OPPOSITES, VIEWS, Op
from gradlint.ops.intervals import INF
from gradlint.reasons import Reason, Why

_LARGEST_ROUNDING_ERROR = 1e-4
_OF_ONE_VARIABLE = VIEWS | (ARITHMETIC - {Op.DIV}) | {Op.SIN, Op.COS}


def of_sum(step: Step, structure: Structure) -> Evidence:
    """`x + y` and `x - y`, where no epsilon is lost."""
    node, index = step.node, step.varying
    if index is not None:
        evidence = _shifted(step, index)
    elif node.op is Op.ADD:
        evidence = NO_EVIDENCE if structure.guard else _sum_of_two(step)
    elif structure.nonzero_element:
        return NO_EVIDENCE
    elif step.operand(0).is_mask and patterns.unwrap(node.inputs[1]).op is Op.FIXED:
        return Evidence.of_zero(step.inputs[0].zero)  # `same_label - eye`
    elif upper := patterns.upper_end_of_range(node, step.analysis):
        return of_spread(step, upper)
    elif maximum := patterns.subtracted_maximum(node, step.analysis):
        reason = Why.UNSHIFTED.at(maximum)
        return Evidence({INF: Witness(Cause.UNSHIFTED, maximum, reason)})
    else:
        evidence = NO_EVIDENCE
    if step.range.low >= 0 or structure.guard or evidence.below_zero:
        return evidence
    subtracts = node.op is Op.SUB or any(map(patterns.is_negated, node.inputs))
    return (_cancellation(step, evidence) if subtracts else None) or evidence


def shifting_maximum(node: Node, x: Bounds, analysis: TraitAnalysis) -> Node | None:
    """Return the maximum of `x - max(x)`, unless it leaves out elements that nothing guards."""
    maximum = patterns.subtracted_maximum(node, analysis)
    return maximum if maximum and (x.guard or not maximum.options.where) else None


def _cancellation(step: Step, evidence: Evidence) -> Evidence | None:
    zero = evidence.reaches.get(0.0)
    if zero and (zero.cause is Cause.COSINE or zero.lost_epsilon):
        return evidence._replace(below_zero=zero)
    if step.range.high < 0 or step.traits.is_constant:
        return None
    if not any(patterns.has_squares(each, step.analysis) for each in step.node.inputs):
        return None
    # A margin counts even if an unknown function rearranges the values afterwards.
    if any(map(_is_clip_with_margin, nearby(step.node, data_inputs))):
        return None
    reason = Why.CANCELLATION.at(step.node)
    doubt = step.traits.learned or _square_of_setting(step)
    witness = Witness(Cause.CANCELLATION, step.node, doubt or reason)
    return Evidence.of_zero(witness, witness)


def _square_of_setting(step: Step) -> Reason | None:
    """In `E**2 - mass**2` the contract keeps the two apart."""
    base = patterns.squared(patterns.unwrap(step.node.inputs[1]), step.analysis)
    return positive_by_contract(base, step.analysis) if base else None


def _is_clip_with_margin(node: Node) -> bool:
    return node.op is Op.CLIP and any(bound.op in (Op.ADD, Op.SUB) for bound in node.inputs[1:])


def _shifted(step: Step, index: int) -> Evidence:
    x, added = step.inputs[index], offset(step, index)
    sign = -1 if step.node.op is Op.SUB and index == 1 else 1
    reaches = step.mapped(x.reaches, lambda point: sign * point + added)
    if added == 0:
        reaches = {point: each.via(step.node.inputs[1 - index]) for point, each in reaches.items()}
    stays_negative = sign > 0 and added <= _LARGEST_ROUNDING_ERROR
    below_zero = x.evidence.below_zero if stays_negative else None
    past = [pushed(step.node, at, it) for at, it in reaches.items() if -LARGEST_EPSILON <= at < 0]
    return Evidence(reaches, strongest(below_zero, *past))


def pushed(node: Node, point: float, earlier: Witness) -> Witness:
    """Return the evidence that a value lies just outside a domain, as `1 - (p + 1e-5)` can."""
    reason = earlier.reason if earlier.reason.is_doubt else Why.PUSHED_PAST.at(node)
    return Witness(Cause.PUSHED, node, reason, point)


def still_below_zero(step: Step) -> Evidence:
    """Return the evidence for a sum if one term can be negative, and the other is too small."""
    x, y = step.inputs
    below, other = (
        (x.evidence.below_zero, y) if x.evidence.below_zero else (y.evidence.below_zero, x)
    )
    if below and (other.zero or other.range.high <= _LARGEST_ROUNDING_ERROR):
        return Evidence.of_zero(other.zero and below, below)
    return NO_EVIDENCE


def _sum_of_two(step: Step) -> Evidence:
    first, second = (each.zero for each in step.inputs)
    if (below := still_below_zero(step)) or not first or not second:
        return below
    if first.cause is second.cause is Cause.SATURATION:
        is_mixture = all(each.op is Op.MUL for each in step.node.inputs)  # `p * y + q * (1 - y)`
        return Evidence({0.0: first, 1.0: first}) if is_mixture else NO_EVIDENCE
    if _exclude_each_other(first, second, step.analysis) or _are_complements(
        first, second, step.analysis
    ):
        return NO_EVIDENCE
    cause = SUMMED.get(first.cause, first.cause) if second.cause in SUMMED else second.cause
    witness = first._replace(cause=cause).doubted(second.reason)
    if _are_components(first, second):
        witness = witness._replace(reason=Why.ZERO_VECTOR.at(step.node))
    return Evidence.of_zero(witness.via(second.origin).via(step.node))


def _are_components(first: Witness, second: Witness) -> bool:
    """Whether they are the squares of two fields of one argument, as `v.x**2` and `v.y**2` are."""
    parts = [it for each in (first, second) for it in each.origin.inputs[:1]]
    owners = [it for each in parts if each.op is Op.ATTRIBUTE for it in each.inputs]
    are_squares = first.cause is second.cause is Cause.SQUARE
    is_one = len(owners) == 2 and owners[0] is owners[1]
    return are_squares and is_one and isinstance(owners[0].syntax, ast.arg)


def _exclude_each_other(first: Witness, second: Witness, analysis: TraitAnalysis) -> bool:
    """Whether two terms vanish at different values of one variable, as `x**2` and `(1 - x)**2`."""
    subjects, bases = [], []
    for witness in (first, second):
        node = witness.origin.inputs[0] if witness.origin.inputs else witness.origin
        subjects.append(analysis.of(node).key)
        while node.op in _OF_ONE_VARIABLE:
            varying = [each for each in node.inputs if analysis.of(each).kind is not Kind.NUMBER]
            if len(varying) != 1:
                break
            node = varying[0]
        bases.append(analysis.of(node).key)
    return bases[0] == bases[1] and subjects[0] != subjects[1]


def _are_complements(first: Witness, second: Witness, analysis: TraitAnalysis) -> bool:
    """Whether one mask is empty only if the other is full, as `m` and `~m` or `1 - m` are."""
    claims = []
    for witness in (first, second):
        mask, is_true = witness.origin, bool(witness.value)
        while mask.op is Op.NOT or mask.op in VIEWS:
            mask, is_true = mask.inputs[0], is_true ^ (mask.op is Op.NOT)
        is_negation = mask.op in (Op.NE, Op.LE, Op.GE)
        test = OPPOSITES[mask.op] if is_negation else mask.op
        operands = mask.inputs if mask.op in OPPOSITES else [mask]
        claims.append(([test, *(analysis.of(it).key for it in operands)], is_true ^ is_negation))
    are_masks = {first.cause, second.cause} <= {Cause.MASK, Cause.COUNT}
    return are_masks and claims[0][0] == claims[1][0] and claims[0][1] != claims[1][1]
