"""Finds the epsilon or bound that is applied to an operation's result instead of its operand."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from gradlint.analysis.search import reachable
from gradlint.ir.nodes import Node
from gradlint.ops import CLAMPS, VIEWS, Op

if TYPE_CHECKING:
    from gradlint.analysis import Analysis

# A floor this low under a logarithm is there for minus infinity.
_HIGHEST_LOG_FLOOR = -10.0


class LateGuard(NamedTuple):
    node: Node
    is_divisor: bool


def late_guard(operation: Node, facts: Analysis) -> LateGuard | None:
    for user in _users(operation, facts):
        is_guard = (user.op is Op.ADD or user.op in CLAMPS) and facts.flow.is_live(user)
        if is_guard and _keeps_off_extreme(user, operation, facts):
            return LateGuard(user, any(each.op is Op.DIV for each in _users(user, facts)))
    return None


def _users(node: Node, facts: Analysis) -> Iterator[Node]:
    views = reachable(node, lambda at: (user for user in facts.users(at) if user.op in VIEWS))
    return (user for view in views for user in facts.users(view))


def _keeps_off_extreme(guard: Node, operation: Node, facts: Analysis) -> bool:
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
    return any(each.is_epsilon for each in constants)
