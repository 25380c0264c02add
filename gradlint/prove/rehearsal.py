"""Predicts what a framework will do with a slice, to choose inputs. Only the script proves it."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gradlint.frameworks.keras import KERAS
from gradlint.ops import CLAMPS, Op
from gradlint.ops.formats import round_to
from gradlint.ops.record import Operation
from gradlint.ops.singular import Family, Regime
from gradlint.prove.claim import Claim
from gradlint.prove.operations import ALONG_AXIS, RECORDS, TO_SCALAR
from gradlint.prove.terms import Fill, Input, Sort, Term, in_order

_NORMS = {Op.NORM, "p_norm", "global_norm", Op.STD, Op.DISTANCE}
_SOFTMAXES = {Op.SOFTMAX, Op.LOG_SOFTMAX, Op.LOGSUMEXP}


class Element(NamedTuple):
    value: float
    flows: bool = False
    """Whether a gradient gets from here to an input, with no selection to stop it."""
    is_singular: bool = False
    """Whether it is made of a target's singular element; only the reported mask discards one."""


@dataclass
class Outcome:
    hits: dict[Term, float] = field(default_factory=dict)
    """The operations at a singular point, and how far past it they are."""
    broken: set[Term] = field(default_factory=set)
    """The operations that send a gradient to an input that is not finite."""
    result: Sequence[Element] = ()
    raises: bool = False


class Rehearsal:
    def __init__(self, result: Term, claim: Claim, targets: Collection[Term] = ()) -> None:
        self._claim = claim
        self._targets = targets
        self._terms = in_order(result)
        self._live = set(in_order(result, _differentiated_operands))

    def run(self, fills: Mapping[Input, Fill]) -> Outcome:
        outcome = Outcome()
        values: dict[Term, list[Element]] = {}
        for term in self._terms:
            if isinstance(term, Input):
                values[term] = [
                    Element(self._rounded(each, term), term.is_differentiated)
                    for each in fills[term]
                ]
            else:
                values[term] = self._compute(term, values, outcome)
        outcome.result = values[self._terms[-1]]
        outcome.broken &= self._live
        return outcome

    def _rounded(self, value: float, term: Term) -> float:
        is_exact = term.sort is not Sort.REAL or not math.isfinite(value)
        return value if is_exact else round_to(value, term.dtype)

    def _compute(
        self, term: Term, values: Mapping[Term, list[Element]], outcome: Outcome
    ) -> list[Element]:
        if term.op == Op.CONSTANT:
            return [Element(term.value)]
        if difference := self._without_epsilon(term):
            return values[difference]
        operands = [values[each] for each in term.operands]
        if term.op == Op.JOIN:
            return [each for operand in operands for each in operand]
        if term.op == Op.INDEX:
            return [operands[0][int(operands[1][0].value)]]
        if RECORDS[term.op].name in TO_SCALAR | ALONG_AXIS:
            return self._along_axis(term, operands, outcome)
        if term.sort is not Sort.NUMBER:
            for index, operand in enumerate(term.operands):
                if operand.sort is Sort.NUMBER and math.isfinite(operands[index][0].value):
                    number = round_to(operands[index][0].value, term.dtype)
                    operands[index] = [Element(number)]
        rows = ([each[at % len(each)] for each in operands] for at in range(term.length or 1))
        return [self._element(term, row, outcome) for row in rows]

    def _without_epsilon(self, term: Term) -> Term | None:
        """Return `c - x` for `c - x + eps`, if the claim is that a compiler makes it that."""
        if self._claim.is_folded and term.op == Op.ADD:
            for difference, epsilon in (term.operands, term.operands[::-1]):
                if difference.op == Op.SUB and epsilon.sort is Sort.NUMBER:
                    return difference
        return None

    def _element(self, term: Term, row: list[Element], outcome: Outcome) -> Element:
        op, numbers = term.op, [each.value for each in row]
        record = RECORDS[op]
        assert record.value is not None
        try:
            value = self._rounded(float(record.value(*numbers)), term)
        except (ValueError, OverflowError):
            value = math.nan
        if term.sort is Sort.NUMBER and not math.isfinite(value) and op in (Op.DIV, Op.POW):
            outcome.raises = True
        if term.sort is not Sort.REAL or not record.passes_gradient:
            return Element(value)
        flows = any(each.flows for each in self._selected(op, row, value))
        past = _past_singular_point(record, numbers, value)
        is_given_one = term in self._targets and not all(map(math.isfinite, numbers))
        past = 0 if self._claim.meets_non_finite and is_given_one else past
        if past is not None and op not in self._claim.framework.finite:
            outcome.hits[term] = min(past, outcome.hits.get(term, past))
        else:
            past = None
        if flows and (past is not None or _meets_infinity(op, row)):
            outcome.broken.add(term)
        is_log = record.name in (Op.LOG, Op.LOG1P)
        if is_log and past is None and math.isnan(value) and numbers[0] < 0:
            # The slope is finite, but the NaN value breaks whatever depends on it.
            past = outcome.hits.setdefault(term, -numbers[0])
        is_target = past is not None and term in self._targets
        if term is self._terms[-1]:
            return Element(value, flows, is_target or _keeps_singular(op, row))
        return Element(value, flows, is_target or any(each.is_singular for each in row))

    def _selected(self, op: str, row: list[Element], value: float) -> Sequence[Element]:
        """Return the operands that the backward pass does not cut off."""
        framework = self._claim.framework
        if op == Op.WHERE:
            return [row[1] if row[0].value else row[2]]
        if op == Op.RELU and framework.relu_stops_nan:
            return row if value > 0 else []
        if op in CLAMPS and framework.clamp_stops_nan:
            return [each for each in row if each.value == value]
        return row

    def _along_axis(
        self, term: Term, operands: list[list[Element]], outcome: Outcome
    ) -> list[Element]:
        op, vectors = term.op, [[each.value for each in operand] for operand in operands]
        record = RECORDS[op]
        assert record.value is not None
        result = record.value(*vectors)
        if record.name == Op.COSINE and abs(result) > 0.999:
            result = self._rounded_cosine(term, *vectors[:2])
        results = result if record.name in ALONG_AXIS else [result]
        values = [self._rounded(float(each), term) for each in results]
        elements = [each for operand in operands for each in operand]
        flows = term.sort is Sort.REAL and any(each.flows for each in elements)
        is_hit = self._is_at_zero(op, vectors, values) or (
            op in _SOFTMAXES and max(vectors[0]) == -math.inf
        )
        if is_hit:
            outcome.hits[term] = 0
        is_linear = record.is_linear or op in _SOFTMAXES
        if flows and (is_hit or not (is_linear or all(map(math.isfinite, values)))):
            outcome.broken.add(term)
        is_target = is_hit and term in self._targets
        is_singular = is_target or any(each.is_singular for each in elements)
        return [Element(value, flows, is_singular) for value in values]

    def _rounded_cosine(self, term: Term, *vectors: list[float]) -> float:
        """Round at each step, as frameworks do: that of `[0.5, 0.25]` with itself is below 1."""
        norms = [self._rounded(math.hypot(*vector), term) or math.nan for vector in vectors]
        left, right = (
            [self._rounded(each / norm, term) for each in vector]
            for vector, norm in zip(vectors, norms, strict=True)
        )
        return sum(self._rounded(x * y, term) for x, y in zip(left, right, strict=False))

    def _is_at_zero(self, op: str, vectors: list[list[float]], values: list[float]) -> bool:
        claim = self._claim
        if op in ("floored_cosine", "floored_normalize"):
            *operands, (epsilon,) = vectors
            return round_to(epsilon, claim.dtype) == 0 and not all(map(any, operands))
        if op == "p_normalize":
            return claim.framework is KERAS and vectors[1] != [1] and not any(vectors[0])
        if op not in _NORMS or values != [0] or Op.NORM in claim.framework.finite:
            return False
        if op == "p_norm":
            return vectors[1][0] not in (0, 1, math.inf, -math.inf)
        is_mended = op == Op.NORM and claim.framework.name == "tensorflow"
        return not is_mended or claim.breakage.fixed_in is not None


def _differentiated_operands(term: Term) -> tuple[Term, ...]:
    return term.operands if term.sort is Sort.REAL and RECORDS[term.op].passes_gradient else ()


def _past_singular_point(record: Operation, operands: list[float], value: float) -> float | None:
    """Return how far outside its domain an operation is, or None if its slope is finite."""
    exponent = operands[1] if record is Op.POW.record else None
    singular = record.singular and record.singular(Regime(exponent=exponent))
    if singular is None:
        return None
    if singular.family is Family.EXPONENTIAL:
        return 0 if math.isinf(value) else None
    if singular.family in (Family.NORM, Family.ANGLE):
        return None if any(operands) else 0
    x = operands[singular.position]
    past = max(singular.domain.low - x, x - singular.domain.high)
    return 0 if x in singular.points else past if past > 0 else None


def _meets_infinity(op: str, row: list[Element]) -> bool:
    """Whether the slope for some operand is made of a value that is not finite."""
    if RECORDS[op].is_linear or all(math.isfinite(each.value) for each in row):
        return False
    if op == Op.MUL:
        return any(x.flows and not math.isfinite(y.value) for x, y in (row, row[::-1]))
    if op == Op.DIV:
        return math.isnan(row[1].value) or (row[1].flows and not math.isfinite(row[0].value))
    return op != Op.EXP or row[0].value != -math.inf


def _keeps_singular(op: str, row: list[Element]) -> bool:
    """Whether a mask lets a singular element through."""
    if op == Op.WHERE:
        return (row[1] if row[0].value else row[2]).is_singular
    if op == Op.NAN_TO_NUM:
        return row[0].is_singular and math.isfinite(row[0].value)
    if op in (Op.MUL, Op.MULTIPLY_NO_NAN):
        return any(x.is_singular and (y.value != 0 or y.is_singular) for x, y in (row, row[::-1]))
    return any(each.is_singular for each in row)
