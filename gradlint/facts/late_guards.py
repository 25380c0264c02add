"""Finds the epsilon or bound that is applied to an operation's result instead of its operand."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from gradlint.facts.evidence import is_epsilon
from gradlint.facts.flow import walk
from gradlint.frameworks.ops import VIEWS, Op
from gradlint.ir.nodes import Node

if TYPE_CHECKING:
    from gradlint.facts import Facts

# A floor this low under a logarithm is there for minus infinity.
_HIGHEST_LOG_FLOOR = -10.0


class LateGuard(NamedTuple):
    node: Node
    is_divisor: bool


def late_guard(operation: Node, facts: Facts) -> LateGuard | None:
    for user in _users(operation, facts):
        is_guard = user.op in (Op.ADD, Op.MAXIMUM, Op.MINIMUM, Op.CLIP) and facts.is_live(user)
        if is_guard and _keeps_off_extreme(user, operation, facts):
            return LateGuard(user, any(each.op is Op.DIV for each in _users(user, facts)))
    return None


def _users(node: Node, facts: Facts) -> Iterator[Node]:
    views = walk(node, lambda each: (user for user in facts.users(each) if user.op in VIEWS), 8)
    return (user for view in views for user in facts.users(view))


def _keeps_off_extreme(guard: Node, operation: Node, facts: Facts) -> bool:
    is_ceiling = operation.op is Op.RSQRT
    if guard.op is Op.CLIP:
        others = [guard.inputs[2 if is_ceiling else 1]]
    else:
        others = list(guard.inputs) if (guard.op is Op.MINIMUM) == is_ceiling else []
    constants = [
        facts.bounds(each)
        for each in others
        if not (each.is_none or facts.traits(each).has_gradient)
    ]
    if is_ceiling:
        return bool(constants)
    if operation.op is Op.LOG and guard.op is not Op.ADD:
        return any(each.range.high < _HIGHEST_LOG_FLOOR for each in constants)
    return any(map(is_epsilon, constants))
