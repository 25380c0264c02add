"""The bounds of values that come from outside: constants, arguments and variables."""

from __future__ import annotations

from gradlint.facts import shapes
from gradlint.facts.evidence import LARGEST_EPSILON, Bounds, Cause, Witness
from gradlint.facts.ranges import INF, POSITIVE, TINY, Range, exactly
from gradlint.facts.traits import Traits, is_named, is_named_epsilon, names
from gradlint.finding import Confidence
from gradlint.frameworks import conventions
from gradlint.frameworks.ops import COPIES, Op
from gradlint.ir.nodes import Kind, Node

UNKNOWN_EPSILON = Bounds(exactly(1e-6))
SIZE = Bounds(Range(1.0, INF))
_BY_NAME = (
    (conventions.VARIANCES, Cause.VARIANCE, (0.0,)),
    (conventions.SQUARES, Cause.ENERGY, (0.0,)),
    (conventions.MASKS, Cause.MASK, (0.0, 1.0)),
)


def constant(node: Node) -> Bounds:
    value = shapes.number(node)
    if value is None:
        return Bounds()
    # A `finfo` value follows the dtype, so no rounding takes it away.
    return Bounds(exactly(value), written=None if node.op is Op.FINFO else value)


def unknown(node: Node, traits: Traits, default: Bounds | None) -> Bounds:
    """Return what the default and the name of an unknown value say."""
    if default is not None and default.range.point is not None:
        value = default.range.low
        if abs(value) <= LARGEST_EPSILON:
            return default
        # The caller may choose another number, though hardly one of another sign.
        return Bounds(POSITIVE if value > 0 else Range(-INF, -TINY))
    if is_named_epsilon(node) and not traits.is_noisy:
        return UNKNOWN_EPSILON
    if traits.kind is not Kind.NUMBER and not traits.is_constant:
        for vocabulary, cause, points in _BY_NAME:
            if is_named(node, vocabulary):
                weak = cause is Cause.VARIANCE and _is_parameter(node)
                confidence = Confidence.LOW if weak else Confidence.MEDIUM
                return Bounds(reaches={at: Witness(cause, node, confidence, at) for at in points})
    return Bounds(is_guarded=is_named(node, conventions.GUARDED))


def _is_parameter(variance: Node) -> bool:
    """Whether a variance is a distribution's, and so positive, rather than that of some data."""
    function = variance.frame.function
    is_argument = function is not None and variance.syntax is function.syntax
    prescribed = any(conventions.mentions(name, conventions.PRESCRIBED) for name in names(variance))
    return prescribed or not is_argument


def named_result(node: Node, bounds: Bounds) -> Bounds:
    """Return what its name adds to the bounds of a computed value."""
    return bounds._replace(is_guarded=True) if is_named(node, conventions.GUARDED) else bounds


def variable(node: Node) -> Bounds:
    """Return the bounds of a trainable value, which is known to take its initial one."""
    function = node.frame.function
    if function is not None and function.owner is not None:
        return Bounds()  # a layer initialises its weights again
    initial = shapes.unwrap(node.inputs[0] if node.op is Op.WEIGHT else node, COPIES | {Op.FILLED})
    values, pending = set(), [initial]
    while pending:
        each = pending.pop()
        if each.op is Op.JOIN:
            pending.extend(each.inputs)
        else:
            values.add(shapes.number(each))
    cause = Cause.LITERAL if len(values) == 1 else Cause.LITERAL_ELEMENT
    points = [point for point in (0.0, 1.0, -1.0) if point in values]
    return Bounds(reaches={at: Witness(cause, node, Confidence.HIGH, at) for at in points})
