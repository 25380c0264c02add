"""Guesses the role of a value from what the author calls it."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from gradlint.frameworks.contracts import FORWARD_METHODS
from gradlint.ir.nodes import Node
from gradlint.ops import UNKNOWNS, Op
from gradlint.policy import words
from gradlint.policy.words import Words
from gradlint.reasons import Role

Names = tuple[str, ...]
Matcher = Callable[[Node], bool]


def suggests(node: Node, role: Role) -> bool:
    return _MATCHERS[role](node)


def _names(node: Node) -> Names:
    """Return the first variable that holds a value, and the argument or call that it is."""
    label = (node.label,) if node.label and node.op in UNKNOWNS else ()
    return (node.name, *label) if node.name else label


def _any_name(test: Callable[[str], object]) -> Matcher:
    answer = lru_cache(maxsize=2048)(lambda names: any(map(test, names)))
    return lambda node: answer(_names(node))


def _ends_in(vocabulary: Words) -> Matcher:
    return _any_name(lambda name: vocabulary.end(name) and not words.LOGARITHMS.in_(name))


def _is_positive(name: str) -> bool:
    return (words.POSITIVES.end(name) or words.MASSES.in_(name)) and not words.LOGARITHMS.in_(name)


@lru_cache(maxsize=8192)
def _is_data(name: str) -> bool:
    return words.DATA.fullmatch(name) is not None


def _is_target(node: Node) -> bool:
    """In a loss, `y` is the target, unless it is one of a pair with `x`."""
    function = node.frame.function
    if node.label != "y" or function is None or not _is_in_loss(node):
        return False
    return all(parameter.arg != "x" for parameter, _ in function.parameters)


_is_gradient_list = _ends_in(words.GRADIENT_LISTS)


def _holds_gradients(node: Node) -> bool:
    operand = getattr(node.operand_syntax(0), "id", None)
    return words.GRADIENT_LISTS.end(operand) or _is_gradient_list(node)


def _is_in_loss(node: Node) -> bool:
    return node.frame.function is not None and words.LOSSES.in_(node.frame.function.qualified_name)


def _is_penalty(result: Node) -> bool:
    """Judge a returned value by its own name and by that of its function, or of its layer."""
    function, names = result.frame.function, [result.name]
    if function is not None:
        is_forward = function.name in FORWARD_METHODS
        names.append(function.owner.name if function.owner and is_forward else function.name)
    return any(words.LOSSES.end(name) or words.PENALTIES.in_(name) for name in names)


_MATCHERS: dict[Role, Matcher] = {
    Role.EPSILON: _any_name(lambda it: words.EPSILONS.in_(it) and not words.NOT_EPSILONS.in_(it)),
    Role.GUARDED: _ends_in(words.GUARDED),
    Role.DATA: lambda node: (
        node.op is not Op.CALL and (_is_data(node.label or "") or _is_target(node))
    ),
    Role.ACTIVATION: _ends_in(words.ACTIVATIONS),
    Role.PADDING: _any_name(words.PADDINGS.in_),
    Role.SAMPLE_WEIGHTS: _ends_in(words.SAMPLE_WEIGHTS),
    Role.MASK: _ends_in(words.MASKS),
    Role.WEIGHT: lambda node: words.WEIGHTS.end(node.label),
    Role.SQUARES: _ends_in(words.SQUARES),
    Role.VARIANCE: _ends_in(words.VARIANCES),
    Role.COVARIANCE: _ends_in(words.COVARIANCES),
    Role.PRESCRIBED: _any_name(words.PRESCRIBED.in_),
    Role.POSITIVE: _any_name(_is_positive),
    Role.COUNT: _ends_in(words.COUNTS),
    Role.DIRECTION: _ends_in(words.DIRECTIONS),
    Role.DIAGONAL: lambda node: words.DIAGONALS.in_(node.name),
    Role.SOLUTION: lambda call: words.SOLVERS.in_(call.label),
    Role.TOLERANCE: lambda node: words.TOLERANCES.in_(node.name),
    Role.THRESHOLD: _ends_in(words.THRESHOLDS),
    Role.RANK: lambda node: words.ORDER_STATISTICS.in_(node.label),
    Role.MAXIMUM: _ends_in(words.MAXIMA),
    Role.BOUNDED: _any_name(words.BOUNDED_ABOVE.search),
    Role.LOG_PROBABILITY: _any_name(words.LOG_PROBABILITIES.search),
    Role.PER_SAMPLE: _ends_in(words.RETURNS),
    Role.FOREGROUND: _any_name(words.FOREGROUND.in_),
    Role.MATRIX: _any_name(words.MATRICES.fullmatch),
    Role.EXPONENT: _any_name(words.EXPONENTS.in_),
    Role.GRADIENTS: _holds_gradients,
    Role.LOSS: _any_name(words.LOSSES.in_),
    Role.IN_LOSS: _is_in_loss,
    Role.PENALTY: _is_penalty,
}
