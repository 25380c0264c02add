"""Intervals of floating-point values, and arithmetic on them.

Ranges leave underflow and overflow aside: a product of positive values counts as positive, and so
does `exp`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from gradlint.ops.formats import TINY, format_of, round_to

INF = math.inf


def above(value: float) -> float:
    """Return the lower end of the values greater than `value`."""
    return TINY if value == 0 else value + abs(value) * 2.0**-24 if math.isfinite(value) else value


class Range(NamedTuple):
    """The values from `low` to `high`, without those nearer to zero than `gap`."""

    low: float = -INF
    high: float = INF
    gap: float = 0.0

    @property
    def point(self) -> float | None:
        """The one value, if there is only one."""
        return self.low if self.low == self.high else None

    @property
    def least_magnitude(self) -> float:
        return max(self.gap, self.low, -self.high)

    @property
    def excludes_zero(self) -> bool:
        return self.gap > 0 or self.low > 0 or self.high < 0

    @property
    def is_empty(self) -> bool:
        return self.low > self.high

    def contains(self, value: float) -> bool:
        return self.low <= value <= self.high and abs(value) >= self.gap

    @property
    def truth(self) -> bool | None:
        """What the values are as a condition, if they agree."""
        return True if self.excludes_zero else False if self.point == 0 else None

    def __str__(self) -> str:
        if self.point is not None:
            return f"{self.low:g}"
        low = "(0" if self.low == TINY else "(-inf" if self.low == -INF else f"[{self.low:g}"
        high = "0)" if self.high == -TINY else "inf)" if self.high == INF else f"{self.high:g}]"
        has_hole = self.gap > 0 and self.low < 0 < self.high
        hole = "0" if self.gap == TINY else f"({-self.gap:g}, {self.gap:g})"
        return f"{low}, {high}{f' without {hole}' if has_hole else ''}"

    def join(self, other: Range) -> Range:
        return union((self, other))

    def intersect(self, other: Range) -> Range:
        low, high = max(self.low, other.low), min(self.high, other.high)
        gap = max(self.gap, other.gap)
        if low > -gap:
            low = max(low, gap)
        elif high < gap:
            high = min(high, -gap)
        return Range(low, high, gap)

    def rounded(self, dtype: str | None) -> Range:
        """Round a computed range, keeping a positive end positive."""
        if self.high == INF and self.low in (0, -INF):
            return self
        low, high = (
            round_to(end, dtype) or math.copysign(TINY, end) if end else end
            for end in (self.low, self.high)
        )
        return Range(low, high, self.gap)

    def unrounded(self, dtype: str | None) -> Range:
        """Return the exact results that may round to a value in this range."""
        error = 2.0 ** -format_of(dtype).bits
        low, high = (
            end + way * error * abs(end)
            if math.isfinite(end) and abs(end) != TINY and round_to(end, dtype) == end
            else end
            for end, way in ((self.low, -1), (self.high, 1))
        )
        return Range(low, high, self.gap)


ANY = Range()
NON_NEGATIVE = Range(0.0, INF)
POSITIVE = Range(TINY, INF)
NON_ZERO = Range(gap=TINY)
UNIT = Range(0.0, 1.0)
SIGNED_UNIT = Range(-1.0, 1.0)
ZERO = Range(0.0, 0.0)


def exactly(value: float) -> Range:
    return ANY if math.isnan(value) else Range(value, value)


def union(ranges: Iterable[Range]) -> Range:
    listed = list(ranges)
    if not listed:
        return ANY
    gap = min(each.least_magnitude for each in listed)
    return Range(min(each.low for each in listed), max(each.high for each in listed), gap)


def negate(x: Range) -> Range:
    return Range(-x.high, -x.low, x.gap)


def add(x: Range, y: Range) -> Range:
    if y.point == 0:
        return x
    low, high = x.low + y.low, x.high + y.high
    return Range(-INF if math.isnan(low) else low, INF if math.isnan(high) else high)


def subtract(x: Range, y: Range) -> Range:
    return add(x, negate(y))


def _times(x: float, y: float) -> float:
    if x == 0 or y == 0:
        return 0.0
    product = x * y
    unspecified = TINY in (abs(x), abs(y)) and math.isfinite(product)
    return math.copysign(TINY, product) if unspecified or abs(product) < TINY else product


def multiply(x: Range, y: Range) -> Range:
    if x == y == ANY:  # most products
        return ANY
    corners = [_times(a, b) for a in x[:2] for b in y[:2]]
    return Range(min(corners), max(corners), _times(x.least_magnitude, y.least_magnitude))


def _inverse(x: float) -> float:
    return INF if x <= TINY else max(1 / x, TINY)


def reciprocal(x: Range) -> Range:
    if x.low >= 0:
        return Range(_inverse(x.high), _inverse(x.low))
    if x.high <= 0:
        return negate(reciprocal(negate(x)))
    bound = _inverse(x.gap)
    return Range(-bound, bound, _inverse(magnitude(x).high))


def magnitude(x: Range) -> Range:
    return Range(x.least_magnitude, max(-x.low, x.high))


def _raised(x: float, exponent: float) -> float:
    if x in (0, TINY):
        return x
    try:
        return max(math.pow(x, exponent), TINY)
    except OverflowError:
        return INF


def power(x: Range, exponent: float) -> Range:
    if exponent == 0:
        return exactly(1.0)
    if exponent < 0:
        return reciprocal(power(x, -exponent))
    if exponent % 2 == 1:
        low, high = (math.copysign(_raised(abs(end), exponent), end) for end in x[:2])
        return Range(low, high, _raised(x.gap, exponent))
    # A negative base gives NaN unless the exponent is even, and NaN lies in no range.
    base = magnitude(x) if exponent % 2 == 0 else Range(max(x.low, 0.0), max(x.high, 0.0), x.gap)
    return Range(_raised(base.least_magnitude, exponent), _raised(base.high, exponent))


def increasing(function: Callable[[float], float], x: Range, domain: Range, image: Range) -> Range:
    """Return the range of a function that maps `domain` onto `image` and never falls."""

    def at(value: float) -> float:
        if value <= domain.low:
            return image.low
        if value >= domain.high:
            return image.high
        if value == TINY and domain.low == 0:
            return image.low
        try:
            return min(max(function(value), image.low), image.high)
        except OverflowError:
            return image.high if value > 0 else image.low

    keeps_zero = x.gap > 0 and at(0.0) == 0 and domain.low < 0
    return Range(at(x.low), at(x.high), min(at(x.gap), -at(-x.gap)) if keeps_zero else 0.0)


def maximum(x: Range, y: Range) -> Range:
    return Range(max(x.low, y.low), max(x.high, y.high), min(x.least_magnitude, y.least_magnitude))


def minimum(x: Range, y: Range) -> Range:
    return negate(maximum(negate(x), negate(y)))


def total(x: Range) -> Range:
    """Return the range of a sum of one or more values."""
    return Range(x.low if x.low >= 0 else -INF, x.high if x.high <= 0 else INF)
