"""What a script must keep, or its verdict would be about other code than the user's."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from gradlint.analysis import Analysis
from gradlint.analysis.search import nearby, search
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import CLAMPS, ELEMENTWISE, SELECTIONS, VIEWS, Op
from gradlint.prove.operations import is_modelled

_GUARDS = CLAMPS | SELECTIONS | {Op.NAN_TO_NUM, Op.ABS, Op.RELU}
_PASSES_ON = ELEMENTWISE | VIEWS | {Op.INDEX}


def with_what_follows(result: Node, facts: Analysis) -> Node:
    """Go on to the guards after a value in its statement, and to a division by it."""
    result = _last_guard(result, facts)
    later = nearby(result, lambda at: _steps_after(at, facts))
    divisions = (it for it in later[1:] if it.op is Op.DIV and it.inputs[1] in later)
    division = next(divisions, None)
    return _last_guard(division, facts) if division else result


def guards_before(result: Node, written: tuple[Node, ...], facts: Analysis) -> frozenset[Node]:
    """Return the guards that a result is computed through, in the statements of some nodes."""

    def operands(node: Node) -> Iterator[Node]:
        is_followed = is_modelled(node, facts) and node.op is not Op.MERGE
        inputs = node.inputs[:1] if node.op is Op.INDEX else node.inputs
        return iter(inputs if is_followed else ())

    statements = {(each.frame, _statement(each)) for each in written}
    return frozenset(
        node
        for node in search(result, operands).nodes
        if _is_guard(node, facts) and (node.frame, _statement(node)) in statements
    )


def _last_guard(node: Node, facts: Analysis) -> Node:
    statement = _statement(node)

    def beside(at: Node) -> Iterator[Node]:
        users = (it for it in facts.users(at) if is_modelled(it, facts) and it.frame is node.frame)
        return (each for each in users if _statement(each) is statement)

    later = search(node, beside).nodes
    guards = (it for it in later if it.op in CLAMPS | SELECTIONS | {Op.NAN_TO_NUM})
    return max([node, *guards], key=facts.graph.nodes.index)


def _steps_after(node: Node, facts: Analysis) -> Iterator[Node]:
    for user in facts.users(node):
        is_step = user.op in _PASSES_ON and user.op is not Op.MERGE and is_modelled(user, facts)
        if is_step and (user.op is not Op.DIV or user.inputs[1] is node):
            yield user


def _is_guard(node: Node, facts: Analysis) -> bool:
    is_shift = node.op is Op.ADD and any(facts.traits(it).kind is Kind.NUMBER for it in node.inputs)
    is_computed = facts.traits(node).kind > Kind.NUMBER and not facts.traits(node).is_constant
    return (is_shift or node.op in _GUARDS) and is_computed and not node.is_part


def _statement(node: Node) -> ast.AST:
    """Return the innermost statement around a node."""
    found: ast.AST = node.frame.module.tree
    place = node.syntax.lineno, node.syntax.col_offset
    while inner := next((it for it in ast.iter_child_nodes(found) if _holds(it, place)), None):
        found = inner
    return found


def _holds(syntax: ast.AST, place: tuple[int, int]) -> bool:
    if not isinstance(syntax, ast.stmt | ast.ExceptHandler):
        return False
    end = syntax.end_lineno or 0, syntax.end_col_offset or 0
    return (syntax.lineno, syntax.col_offset) <= place < end
