"""The points at which an operation has no finite derivative, and whether a framework shows it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple

from gradlint.facts.evidence import Bounds
from gradlint.facts.ranges import INF, Range
from gradlint.facts.traits import Traits
from gradlint.frameworks.ops import Op
from gradlint.frameworks.table import Breakage, Framework
from gradlint.ir.decisions import default_of
from gradlint.ir.nodes import Node


class Family(Enum):
    ROOT = auto()
    NORM = auto()
    DIVISION = auto()
    LOG = auto()
    INVERSE_TRIG = auto()
    POWER = auto()
    ANGLE = auto()
    EXPONENTIAL = auto()


class Singularity(NamedTuple):
    """An operation that is singular in one of its operands."""

    node: Node
    family: Family
    title: str
    position: int = 0
    points: tuple[float, ...] = (0.0,)
    domain: Range = Range()
    """Outside this the gradient is NaN too."""
    regular: int = 1
    """A value at which all is finite."""

    @property
    def operand(self) -> Node:
        return self.node.inputs[self.position]

    def is_excluded_by(self, values: Range) -> bool:
        """Whether the derivative is finite over all of a range."""
        inside = self.domain.low <= values.low and values.high <= self.domain.high
        return inside and not any(values.contains(point) for point in self.points)


_FROM_ZERO = Range(0.0, INF)
_ROOT = (Family.ROOT, "square root", 0, (0.0,), _FROM_ZERO)
_EDGES = (0, (1.0, -1.0), Range(-1.0, 1.0), 0)
_OVERFLOW = (0, (), Range(-INF, 88.0), 0)

_TABLE: dict[Op, tuple[object, ...]] = {
    Op.SQRT: _ROOT,
    Op.RSQRT: _ROOT,
    Op.DIV: (Family.DIVISION, "division", 1),
    Op.RECIPROCAL: (Family.DIVISION, "division"),
    Op.LOG: (Family.LOG, "logarithm"),
    Op.LOG1P: (Family.LOG, "logarithm", 0, (-1.0,), Range(), 0),
    Op.XLOGY: (Family.LOG, "logarithm", 1),
    Op.ACOS: (Family.INVERSE_TRIG, "arccosine", *_EDGES),
    Op.ASIN: (Family.INVERSE_TRIG, "arcsine", *_EDGES),
    Op.ATANH: (Family.INVERSE_TRIG, "inverse tanh", 0, (1.0, -1.0), Range(), 0),
    Op.ACOSH: (Family.INVERSE_TRIG, "inverse cosh", 0, (1.0,), Range(1.0, INF), 2),
    Op.EXP: (Family.EXPONENTIAL, "exponential", *_OVERFLOW),
    Op.EXPM1: (Family.EXPONENTIAL, "exponential", *_OVERFLOW),
    Op.SINH: (Family.EXPONENTIAL, "exponential", 0, (), Range(-88.0, 88.0), 0),
    Op.COSH: (Family.EXPONENTIAL, "exponential", 0, (), Range(-88.0, 88.0), 0),
    Op.NORM: (Family.NORM, "norm"),
    Op.STD: (Family.NORM, "standard deviation"),
    Op.HYPOT: (Family.NORM, "hypotenuse"),
    Op.DISTANCE: (Family.NORM, "distance"),
    Op.COSINE: (Family.NORM, "cosine similarity"),
    Op.NORMALIZE: (Family.NORM, "normalisation"),
    Op.ATAN2: (Family.ANGLE, "angle", 1),
    Op.ANGLE: (Family.ANGLE, "angle"),
}
SINGULAR = frozenset(_TABLE) | {Op.POW}
EUCLIDEAN = (None, 2, "fro", "euclidean")


def is_plainly_regular(node: Node) -> bool:
    """Whether a literal makes a division or a power harmless, as in `x / 2` and `x ** 2`."""
    literal = node.inputs[-1].value
    if not isinstance(literal, (int, float)):
        return False
    return (
        literal != 0
        if node.op is Op.DIV
        else node.op is Op.POW and literal >= 0 and literal % 1 == 0
    )


def singularity(node: Node) -> Singularity | None:
    """Return the singularity of any operation but a power."""
    row = _TABLE.get(node.op)
    return Singularity(node, *row) if row else None  # type: ignore[arg-type]


def of_power(node: Node, exponent: Bounds, traits: Traits) -> Singularity | None:
    value = None if traits.is_chosen else exponent.range.point
    if value is None:
        whole = traits.dtype == "int"
        if whole or (exponent.range.low >= 1 and exponent.range.point is None):
            return None
        return Singularity(node, Family.POWER, "power", domain=_FROM_ZERO)
    if abs(value) == 0.5:
        return Singularity(node, Family.ROOT, "square root", domain=_FROM_ZERO)
    if value % 1 == 0:
        return Singularity(node, Family.DIVISION, "negative power") if value < 0 else None
    points = (0.0,) if value < 1 else ()
    return Singularity(node, Family.POWER, "power", 0, points, _FROM_ZERO)


def order(node: Node) -> object:
    """Return the order of a norm; the node that holds it, if the caller may choose."""
    option = node.options.ord
    if option is None:
        return None
    if option.op is Op.TO_NUMBER and option.inputs[0].value == "inf":
        return INF
    return option.value if option.op is Op.CONSTANT else option


def breakage(
    node: Node, framework: Framework, targets: Mapping[str, str], *, discarded: bool
) -> Breakage | None:
    """Return when an operation's gradient is not finite at its singular point; None if never."""
    ord_ = order(node)
    if node.op is Op.NORMALIZE and (orders := framework.finite_normalize_orders):
        return None if ord_ in orders or isinstance(ord_, Node) else Breakage()
    if node.op is Op.COSINE and (epsilon := node.options.epsilon):
        return Breakage() if default_of(epsilon).value == 0 else None
    if node.op in framework.finite or node.options.finite or ord_ in (1, 0, INF, -INF, "nuc"):
        return None
    euclidean = ord_ in EUCLIDEAN or isinstance(ord_, Node)
    fixed_in = node.options.fixed_in if euclidean else None
    result = Breakage(fixed_in=fixed_in if isinstance(fixed_in, str) else None)
    target = targets.get(framework.name)
    if result.fixed_in and target and _release(target) >= _release(result.fixed_in):
        return None
    if discarded and euclidean and node.op in framework.when_discarded:
        return result._replace(compiled_by=framework.when_discarded[node.op].compiled_by)
    return result


def _release(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])
