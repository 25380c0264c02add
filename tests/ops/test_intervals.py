"""The interval arithmetic against plain floats: a result lies in the range computed for it."""

import math
import struct
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gradlint.ops import Op, intervals, of_sort, those
from gradlint.ops.formats import TINY, round_to
from gradlint.ops.intervals import ANY, INF, NON_ZERO, POSITIVE, Range, exactly
from gradlint.ops.record import Sort, Zeros
from gradlint.ops.singular import Regime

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


def of_one(op):
    value = op.record.value
    return value if op.record.sort is not Sort.ALONG_AXIS else lambda x: value(x)[0]


def takes(op, count):
    try:
        op.record.value(*[[1.0] if op in VECTORIAL else 1.0] * count)
        op.record.interval(*[ANY] * count)
    except TypeError:
        return False
    return True


VECTORIAL = of_sort(Sort.REDUCTION, Sort.ALONG_AXIS) | {Op.ANY, Op.ALL}
VALUED = those(lambda record: record.value)
UNARY, BINARY, TERNARY = ({op for op in VALUED - VECTORIAL if takes(op, n)} for n in (1, 2, 3))
OF_VECTORS, OF_TWO_VECTORS = ({op for op in VECTORIAL if takes(op, n)} for n in (1, 2))
OF_TWO_VECTORS -= OF_VECTORS  # a norm takes its order too


def strays(range_, function, arguments):
    """Return the results outside a range. Saturation may move one by a rounding, but not to 0."""
    found = []
    for each in arguments:
        try:
            value = function(*each)
        except (ValueError, ZeroDivisionError):  # no finite result, so the range says nothing
            continue
        if (
            math.isfinite(value)
            and not range_.contains(value)
            and not any(
                math.isclose(abs(value), abs(end), rel_tol=3e-7)
                and range_.contains(math.copysign(end, value))
                for end in range_
            )
        ):
            found.append((each, value))
    return found


def test_every_rule_is_checked():
    assert VALUED == UNARY | BINARY | TERNARY | OF_VECTORS | OF_TWO_VECTORS


@pytest.mark.parametrize("op", sorted(UNARY))
def test_function_of_one_value(op):
    for x, points in RANGES.items():
        assert not strays(op.record.interval(x), op.record.value, product(points)), x


@pytest.mark.parametrize("op", sorted(BINARY))
def test_function_of_two_values(op):
    for (x, xs), (y, ys) in product(FEW_RANGES.items(), repeat=2):
        assert not strays(op.record.interval(x, y), op.record.value, product(xs, ys)), (x, y)


@pytest.mark.parametrize("op", sorted(OF_VECTORS))
def test_function_of_a_vector(op):
    for x, points in FEW_RANGES.items():
        vectors = [(each,) for length in (1, 2, 3) for each in product(points, repeat=length)]
        assert not strays(op.record.interval(x), of_one(op), vectors), x


@pytest.mark.parametrize("op", sorted(OF_TWO_VECTORS))
def test_function_of_two_vectors(op):
    for (x, xs), (y, ys) in product(FEW_RANGES.items(), repeat=2):
        vectors = [([a, a], [b, b]) for a, b in product(xs, ys)]
        assert not strays(op.record.interval(x, y), op.record.value, vectors), (x, y)


@pytest.mark.parametrize("op", sorted(TERNARY - BINARY))
def test_function_of_three_values(op):
    for (x, xs), y, z in product(FEW_RANGES.items(), FEW_POINTS, FEW_POINTS):
        result = op.record.interval(x, exactly(y), exactly(z))
        assert not strays(result, op.record.value, product(xs, [y], [z])), (x, y, z)


@pytest.mark.parametrize("op", sorted(UNARY & of_sort(Sort.ELEMENTWISE) - BINARY))
def test_zeros_are_as_the_record_says(op):
    zeros = {point for point in POINTS if not strays(exactly(0.0), op.record.value, [[point]])}
    zeros = {point for point in zeros if is_finite(op.record.value, point)}
    assert (0.0 in zeros) == (op.record.zeros is not Zeros.LOST)
    assert op.record.zeros is not Zeros.SAME or zeros == {0.0}


@pytest.mark.parametrize("op", sorted(UNARY & those(lambda record: record.singular) - BINARY))
def test_a_record_says_whether_the_value_breaks_with_the_slope(op):
    singular = op.record.singular(Regime())
    assert is_finite(op.record.value, singular.regular)
    for point in singular.points:
        assert is_finite(op.record.value, point) == (singular.order > 0)


@pytest.mark.parametrize(
    ("exponent", "order", "points"),
    [(1.5, 1, ()), (1.5, 2, (0.0,)), (2.5, 2, ()), (0.3, 1, (0.0,))],
)
def test_each_derivative_lowers_a_power(exponent, order, points):
    assert Op.POW.record.singular(Regime(order=order, exponent=exponent)).points == points


def is_finite(function, x):
    try:
        return math.isfinite(function(x))
    except ValueError:
        return False


@pytest.mark.parametrize("exponent", [-3, -2, -1, -0.5, 0, 0.3, 0.5, 1, 1.5, 2, 3, 4])
def test_constant_power(exponent):
    for x, points in RANGES.items():
        assert not strays(intervals.power(x, exponent), math.pow, product(points, [exponent])), x


def test_intersection_holds_just_the_common_points():
    for (x, xs), (y, ys) in product(FEW_RANGES.items(), repeat=2):
        both = x.intersect(y)
        assert set(filter(both.contains, FEW_POINTS)) == set(xs) & set(ys), (x, y)


def test_union_holds_the_points_of_each():
    for (x, xs), (y, ys) in product(FEW_RANGES.items(), repeat=2):
        assert all(map(intervals.union([x, y]).contains, [*xs, *ys])), (x, y)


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
    assert op.record.interval(*operands) == expected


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
    assert Range(intervals.above(1.0), INF).unrounded(None).low > 1
    assert Range(0.0, INF).unrounded(None) == Range(0.0, INF)
