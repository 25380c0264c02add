"""Guesses the role of a value from what the author calls it."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from gradlint.frameworks.contracts import FORWARD_METHODS
from gradlint.ir.nodes import Node
from gradlint.ops import UNKNOWNS, Op
from gradlint.policy import words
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


@lru_cache(maxsize=8192)
def _is_data(name: str) -> bool:
    return words.DATA.fullmatch(name) is not None


def _is_target(node: Node) -> bool:
    """In a loss, `y` is the target, unless it is one of a pair with `x`."""
    function = node.frame.function
    if node.label != "y" or function is None or not _is_in_loss(node):
        return False
    return all(parameter.arg != "x" for parameter, _ in function.parameters)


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
    Role.DATA: lambda node: (
        node.op is not Op.CALL and (_is_data(node.label or "") or _is_target(node))
    ),
    Role.POSITIVE: _any_name(lambda it: words.POSITIVES.end(it) and not words.LOGARITHMS.in_(it)),
    Role.MASK: _any_name(words.MASKS.end),
    Role.LOG_PROBABILITY: _any_name(words.LOG_PROBABILITIES.search),
    Role.EXPONENT: _any_name(words.EXPONENTS.in_),
    Role.LOSS: _any_name(words.LOSSES.in_),
    Role.PENALTY: _is_penalty,
    Role.GRADIENT: _any_name(words.GRADIENTS.in_),
}
