"""The interval arithmetic against plain floats: a result lies in the range computed for it."""

import math
import operator
import statistics
import struct
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradlint.facts import ranges
from gradlint.facts.range_rules import RULES
from gradlint.facts.ranges import ANY, INF, NON_ZERO, POSITIVE, TINY, Range, exactly, round_to
from gradlint.frameworks.ops import COPIES, Op

# Where some function turns, ends or saturates, and a point between each two of those.
_SIZES = (1e-3, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 30.0)
POINTS = sorted({0.0, *_SIZES, *(-each for each in _SIZES)})
FEW_POINTS = (-3.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0)


def ranges_over(points):
    """Return every range with such ends, open or unbounded too, with the points that it holds."""
    ends = product((-INF, TINY, *points), (*points, -TINY, INF), (0.0, TINY, 1.0))
    held = {Range(*each): [p for p in points if Range(*each).contains(p)] for each in ends}
    return {
        range_: inside
        for range_, inside in held.items()
        if inside and (not range_.gap or range_.low < 0 < range_.high)
    }


RANGES, FEW_RANGES = ranges_over(POINTS), ranges_over(FEW_POINTS)


def softplus(x):
    return math.log1p(math.exp(x))


UNARY = {
    **{
        Op(name): getattr(math, name)
        for name in ("sqrt", "log", "log1p", "exp", "expm1", "sin", "cos", "sinh", "cosh", "tanh")
    },
    **{Op(name): getattr(math, name) for name in ("asin", "acos", "atan")},
    **{Op(name): getattr(math, name) for name in ("asinh", "acosh", "atanh")},
    **dict.fromkeys((*COPIES, Op.INDEX, Op.FILLED), operator.pos),
    Op.NEG: operator.neg,
    Op.ABS: abs,
    Op.SQUARE: lambda x: x * x,
    Op.RSQRT: lambda x: 1 / math.sqrt(x),
    Op.RECIPROCAL: lambda x: 1 / x,
    Op.SIGMOID: lambda x: 1 / (1 + math.exp(-x)),
    Op.SOFTPLUS: softplus,
    Op.LOG_SIGMOID: lambda x: -softplus(-x),
    Op.RELU: lambda x: max(x, 0),
    Op.SIGN: lambda x: (x > 0) - (x < 0),
    Op.ANGLE: lambda x: math.atan2(0, x),
}
BINARY = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.DIV: operator.truediv,
    Op.DIVIDE_NO_NAN: lambda x, y: x / y if y else 0.0,
    Op.POW: math.pow,
    Op.MAXIMUM: max,
    Op.MINIMUM: min,
    Op.HYPOT: math.hypot,
    Op.ATAN2: math.atan2,
    Op.JOIN: lambda x, y: y,
    Op.MATMUL: lambda x, y: 3 * x * y,
    Op.DISTANCE: lambda x, y: abs(x - y),
    Op.COSINE: lambda x, y: x * y / abs(x * y),
}
OF_VECTORS = {
    Op.SUM: sum,
    Op.MEAN: statistics.fmean,
    Op.MAX: max,
    Op.MIN: min,
    Op.PROD: math.prod,
    Op.VAR: lambda x: statistics.fmean((each - statistics.fmean(x)) ** 2 for each in x),
    Op.STD: lambda x: math.sqrt(OF_VECTORS[Op.VAR](x)),
    Op.NORM: lambda x: math.hypot(*x),
    Op.LOGSUMEXP: lambda x: math.log(sum(map(math.exp, x))),
    Op.SOFTMAX: lambda x: math.exp(x[0]) / sum(map(math.exp, x)),
    Op.LOG_SOFTMAX: lambda x: math.log(OF_VECTORS[Op.SOFTMAX](x)),
    Op.INDICES: lambda x: x.index(max(x)),
    Op.SIZE: len,
}


def strays(range_, function, arguments):
    """Return the results outside a range. Saturation may move one by a rounding, but not to 0."""
    found = []
    for each in arguments:
        try:
            value = function(*each)
        except (ValueError, ZeroDivisionError):  # no finite result, so the range says nothing
            continue
        if not range_.contains(value) and not any(
            math.isclose(abs(value), abs(end), rel_tol=3e-7)
            and range_.contains(math.copysign(end, value))
            for end in range_
        ):
            found.append((each, value))
    return found


def test_every_rule_is_checked():
    assert set(RULES) == {*UNARY, *BINARY, *OF_VECTORS}


@pytest.mark.parametrize("op", sorted(UNARY))
def test_function_of_one_value(op):
    for x, points in RANGES.items():
        assert not strays(RULES[op](x), UNARY[op], product(points)), x


@pytest.mark.parametrize("op", sorted(BINARY))
def test_function_of_two_values(op):
    for (x, xs), (y, ys) in product(FEW_RANGES.items(), repeat=2):
        assert not strays(RULES[op](x, y), BINARY[op], product(xs, ys)), (x, y)


@pytest.mark.parametrize("op", sorted(OF_VECTORS))
def test_function_of_a_vector(op):
    for x, points in FEW_RANGES.items():
        vectors = [(each,) for length in (1, 2, 3) for each in product(points, repeat=length)]
        assert not strays(RULES[op](x), OF_VECTORS[op], vectors), x


@pytest.mark.parametrize("exponent", [-3, -2, -1, -0.5, 0, 0.3, 0.5, 1, 1.5, 2, 3, 4])
def test_constant_power(exponent):
    for x, points in RANGES.items():
        assert not strays(ranges.power(x, exponent), math.pow, product(points, [exponent])), x


def test_intersection_holds_just_the_common_points():
    for (x, xs), (y, ys) in product(FEW_RANGES.items(), repeat=2):
        both = x.intersect(y)
        assert set(filter(both.contains, FEW_POINTS)) == set(xs) & set(ys), (x, y)


def test_union_holds_the_points_of_each():
    for (x, xs), (y, ys) in product(FEW_RANGES.items(), repeat=2):
        assert all(map(ranges.union([x, y]).contains, [*xs, *ys])), (x, y)


def test_excludes_zero_agrees_with_contains():
    assert all(each.excludes_zero != each.contains(0.0) for each in RANGES)


@pytest.mark.parametrize(
    ("op", "operands", "expected"),
    [
        (Op.SQUARE, [ANY], Range(0.0, INF)),
        (Op.SQUARE, [NON_ZERO], POSITIVE),
        (Op.EXP, [ANY], POSITIVE),
        (Op.EXP, [Range(-INF, 0.0)], Range(TINY, 1.0)),
        (Op.ADD, [Range(0.0, INF), exactly(1.0)], Range(1.0, INF)),
        (Op.SUB, [exactly(1.0), Range(-1.0, 1.0)], Range(0.0, 2.0)),
        (Op.SQRT, [Range(4.0, 9.0)], Range(2.0, 3.0)),
        (Op.RECIPROCAL, [Range(-4.0, -2.0)], Range(-0.5, -0.25)),
        (Op.SUM, [Range(1.0, 2.0)], Range(1.0, INF)),
        (Op.SIGMOID, [ANY], Range(0.0, 1.0)),
        (Op.TANH, [Range(-8.0, 8.0)], Range(-1.0, 1.0)),
    ],
)
def test_rules_are_tight_where_findings_depend_on_it(op, operands, expected):
    assert RULES[op](*operands) == expected


@pytest.mark.parametrize(
    ("dtype", "code", "smallest", "largest"),
    [("float32", "f", 2.0**-126, 3e38), ("float16", "e", 2.0**-14, 65504.0)],
)
@settings(derandomize=True, database=None, deadline=None)
@given(data=st.data())
def test_rounding_is_that_of_the_format(dtype, code, smallest, largest, data):
    value = data.draw(st.floats(smallest, largest)) * data.draw(st.sampled_from([1, -1]))
    assert round_to(value, dtype) == struct.unpack(code, struct.pack(code, value))[0]


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        (1 - 1e-8, None, 1.0),
        (1 - 1e-8, "float64", 1 - 1e-8),
        (1 - 1e-3, "bfloat16", 1.0),
        (1e-40, "float32", 0.0),
        (1e-12, "float16", 0.0),
        (4e-8, "float16", 2.0**-24),
        (-1e9, "float16", -INF),
    ],
)
def test_rounding_at_the_ends_of_a_format(value, dtype, expected):
    assert round_to(value, dtype) == expected


def test_rounding_a_range_leaves_underflow_aside():
    assert Range(1e-60, 1.0).rounded("float32") == Range(TINY, 1.0)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
@pytest.mark.parametrize("end", [-3.0, 1.0, 1.5, 20.0])
def test_unrounded_range_holds_all_that_rounds_into_it(dtype, end):
    nearby = [end + sign * 2.0**-power for sign in (1, -1) for power in range(40)]
    absorbed = [each for each in nearby if round_to(each, dtype) == end]
    assert absorbed
    assert all(map(exactly(end).unrounded(dtype).contains, absorbed))


def test_unrounded_range_keeps_its_open_ends_and_zero():
    assert Range(ranges.above(1.0), INF).unrounded(None).low > 1
    assert Range(0.0, INF).unrounded(None) == Range(0.0, INF)
