"""Finds inputs that take the reported operation to its singular point, and nothing else."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator
from itertools import combinations, islice, product
from typing import NamedTuple

from gradlint.ops import Op, singular_operations
from gradlint.ops.singular import Family
from gradlint.prove.claim import Claim
from gradlint.prove.rehearsal import Outcome, Rehearsal
from gradlint.prove.terms import Fill, Input, Origin, Slice, Sort, Term, in_order, inputs_of

Fills = dict[Input, Fill]

_MOST_PAIRS = 900
_RANDOM_TRIES = 900
_ROUNDING_ERROR = 1e-3
_UNDEFINED_IF_EMPTY = {Op.DIV, Op.SOFTMAX, Op.LOG_SOFTMAX}
_ROOTS = singular_operations(Family.ROOT) | {Op.NORM, Op.NORMALIZE, Op.COSINE}
_ORDINARY = (0.5, 0.25, 0.75, 0.125)


class Merit(NamedTuple):
    """How well some inputs show a finding. The first field counts most."""

    is_mended: bool
    """The fixed code has a finite gradient. Without a fix: the target is the first to break."""
    nearness: float
    """0 if the operand is on the singular point, or within rounding of it."""
    breaks_gradient: bool
    """False if only the value is NaN, as that of an empty sum over its count is."""
    is_exact: bool
    is_alone: bool
    has_value: bool


BEST = Merit(True, 0.0, True, True, True, True)


class Trigger(NamedTuple):
    merit: Merit
    fills: Fills
    after: Outcome | None


class Search:
    def __init__(self, claim: Claim, before: Slice, after: Slice | None) -> None:
        self._claim = claim
        self._targets = {before.sources[each] for each in claim.targets if each in before.sources}
        explained = (*claim.evidence, claim.result)
        self._explained = {before.sources[each] for each in explained if each in before.sources}
        self._later = {
            term for term in in_order(before.result) if self._targets & set(in_order(term))
        }
        terms = in_order(before.result)
        # A selection that drops every element drops the gradient too, and leaves the value NaN.
        selects = any(term.op == Op.WHERE for term in terms)
        self._may_judge_value = selects and before.result.op in _UNDEFINED_IF_EMPTY
        self._has_roots = any(term.op in _ROOTS for term in set(terms) - self._targets)
        self._before = Rehearsal(before.result, claim, self._targets)
        self._after = after and Rehearsal(after.result, claim)
        constants = [term.value for term in terms if term.op == Op.CONSTANT]
        inputs = inputs_of(before.result, *([after.result] if after else []))
        self._limits = [(each, Rehearsal(each.term, claim)) for each in before.limits]
        limited = inputs_of(*(each.term for each in before.limits))
        inputs = list(dict.fromkeys([*inputs, *limited]))
        constants += [element for each in inputs for row in each.rows for element in row]
        constants += [each.default for each in inputs if each.default is not None]
        points, vectors = _points(constants, claim.dtype), _literal_vectors(terms)
        vectors += [row for each in inputs for row in each.rows]
        self._choices = {
            each: _fills(each, rank, points, vectors) for rank, each in enumerate(inputs)
        }
        self._ordinary = {each: fills[0] for each, fills in self._choices.items()}

    def best(self) -> Trigger | None:
        best = None
        for changes in self._candidates():
            found = self._judge({**self._ordinary, **changes})
            if found and (best is None or found.merit > best.merit):
                best = found
                if best.merit == BEST:
                    break
        return best and self._simplified(best)

    def _candidates(self) -> Iterator[Fills]:
        # A tensor is a likelier cause than a setting.
        choices = dict(sorted(self._choices.items(), key=lambda item: item[0].sort is Sort.NUMBER))
        tensors = [each for each in choices if each.sort is Sort.REAL and each.is_free]
        for fill in (self._ordinary[each] for each in tensors[:1]):
            if self._has_roots:  # the length of a unit vector is exact, in any order of rounding
                fill = _unit(len(fill))
            yield {
                each: fill for each in tensors if len(fill) == each.length and _allows(each, fill)
            }
        for each, fills in choices.items():
            yield from ({each: fill} for fill in fills)
        for fill in dict.fromkeys(fill for each in tensors for fill in choices[each]):
            yield {each: fill for each in tensors if fill in choices[each]}
        pairs = (
            {first: one, second: other}
            for most in (3, 8)
            for first, second in combinations(choices, 2)
            for one, other in product(choices[first][1:most], choices[second][1:most])
        )
        yield from islice(pairs, _MOST_PAIRS)
        chance = random.Random(0)
        for _ in range(_RANDOM_TRIES if len(choices) > 1 else 0):
            most = chance.choice((2, 4, 8, None))
            yield {each: chance.choice(fills[:most]) for each, fills in choices.items()}

    def _judge(self, fills: Fills) -> Trigger | None:
        before = self._before.run(fills)
        past = [before.hits[each] for each in self._targets if each in before.hits]
        breaks_gradient = bool(before.broken & self._later)
        is_undefined = any(math.isnan(each.value) for each in before.result)
        breaks_value = is_undefined and self._may_judge_value
        if not past or before.raises or not (breaks_gradient or breaks_value):
            return None
        if self._claim.is_masked and any(each.is_singular for each in before.result):
            return None
        if not self._is_within_limits(fills):
            return None
        others = before.hits.keys() - self._explained
        after = self._after.run(fills) if self._after else None
        merit = Merit(
            is_mended=not (after.broken or after.raises if after else others - self._later),
            nearness=-min(past) if min(past) > _ROUNDING_ERROR else 0.0,
            breaks_gradient=breaks_gradient,
            is_exact=min(past) == 0,
            is_alone=not others,
            has_value=not after or all(math.isfinite(each.value) for each in after.result),
        )
        return Trigger(merit, fills, after)

    def _is_within_limits(self, fills: Fills) -> bool:
        for limit, rehearsal in self._limits:
            values = [each.value for each in rehearsal.run(fills).result]
            if not all(map(limit.range.contains, values)) or (limit.is_nonzero and not any(values)):
                return False
        return True

    def _simplified(self, best: Trigger) -> Trigger:
        """Give an ordinary value to each input that the trigger does not need."""
        for each, fill in self._ordinary.items():
            found = self._judge({**best.fills, each: fill})
            if found and found.merit >= best.merit:
                best = found
        return best


def _points(constants: list[float], dtype: str) -> list[float]:
    large = 1000.0 if dtype == "float64" else 200.0
    points = [0.0, 1.0, -1.0, large, -large, 2.0, 0.5, -0.5, -2.0]
    for value in constants:
        if value and 1e-30 < abs(value) < 1e30:
            points += [float(value), -float(value), 1 / value, -1 / value]
    # The neighbours of 1 stand for a cosine that rounding has taken past it.
    return list(dict.fromkeys([*points, 1.0000001, 1.000001, 0.1, 0.3, 0.7, 3.0, 10.0, -10.0]))


def _unit(length: int) -> Fill:
    return (1.0, *(0.0,) * (length - 1))


def _literal_vectors(terms: list[Term]) -> list[Fill]:
    joins = (term.operands for term in terms if term.op == Op.JOIN)
    numbers = ([each.operands[0] for each in parts if each.op == "tensor"] for parts in joins)
    return [tuple(float(each.value) for each in vector) for vector in numbers]


def _shifts(length: int) -> list[Fill]:
    """Return ordinary vectors, so that inputs are not equal by accident."""
    return [(_ORDINARY[start:] + _ORDINARY)[:length] for start in range(len(_ORDINARY))]


def _fills(input_: Input, rank: int, points: list[float], vectors: list[Fill]) -> list[Fill]:
    """Return the values that an input may take. The first is an ordinary one."""
    length, range_ = input_.length or 1, input_.range
    if input_.origin is Origin.GRID:
        return list(input_.rows)
    if input_.default is not None and not input_.is_free:
        return [(input_.default,) * length]
    shifts = _shifts(length)
    ordinary = shifts[rank % len(shifts)]
    if input_.is_mask:
        ordinary, points = (1.0,) * length, [0.0]
    elif input_.is_whole or input_.sort is Sort.NUMBER:
        ordinary = (2.0 if input_.default is None else input_.default,) * length
    fills = [ordinary, *((point,) * length for point in points)]
    if length > 1:
        fills[3:3] = [_unit(length), *(each for each in vectors if len(each) == length)]
        fills += [(point, *ordinary[1:]) for point in points[:9]]
        fills += [(*ordinary[:-1], point) for point in points[:5]]
    ends = [end for end in range_[:2] if 1e-30 < abs(end) < 1e30]
    fills += [(end,) * length for end in ends]
    allowed = [fill for fill in dict.fromkeys(fills) if _allows(input_, fill)] or [ordinary]
    if input_.has_gaps:
        return [ordinary, (math.nan, *ordinary[1:])]
    if input_.is_free:
        return allowed
    # A stand-in for a constant must not be what breaks the slice.
    return [next((fill for fill in allowed if not set(fill) & {0, 1, -1}), allowed[0])]


def _allows(input_: Input, fill: Fill) -> bool:
    if input_.is_mask and not set(fill) <= {0, 1}:
        return False
    if input_.is_nonzero and not any(fill):
        return False
    is_whole = not any(each % 1 for each in fill)
    return all(map(input_.range.contains, fill)) and (is_whole or not input_.is_whole)
