"""Writes a mask's condition a second time, at the operand that it is to guard."""

from __future__ import annotations

import ast

from gradlint.analysis import patterns
from gradlint.codemods import code
from gradlint.codemods.code import Code, Unwritable, number
from gradlint.codemods.draft import Draft
from gradlint.codemods.scope import start_of
from gradlint.ir.nodes import Node
from gradlint.ops import SELECTIONS, Op
from gradlint.rulebook.repairs import GuardByMask

_SIGN_NAMES = {Op.GT: "positive", Op.NE: "nonzero", Op.EQ: "is_zero", Op.LT: "negative"}
_ORDER_NAMES = {Op.GT: "above", Op.GE: "above", Op.LT: "below", Op.LE: "below", Op.EQ: "equal"}


def condition_at(place: ast.expr, repair: GuardByMask, draft: Draft) -> tuple[Code, bool]:
    """Return a mask's condition as it can be written at a place, and whether true means kept."""
    written = _written_at(place, repair, draft)
    is_boolean = draft.facts.traits(repair.condition).dtype == "bool"
    if repair.mask.op not in (Op.WHERE, Op.FILL) and not is_boolean:
        return draft.write("differs", x=written, point=number(0)), True
    if repair.keep_when:
        return written, True
    if (flipped := code.opposite(written)) is not None:
        return flipped, True
    return (written, False) if is_boolean else (draft.write("not", x=written), True)


def _written_at(place: ast.expr, repair: GuardByMask, draft: Draft) -> Code:
    mask, condition = repair.mask, repair.condition
    if mask.frame is not draft.frame:
        raise Unwritable
    candidates = [mask.operand_syntax(mask.inputs.index(condition))]
    if condition.frame is draft.frame and not condition.is_part and not condition.in_place:
        candidates.append(condition.syntax if condition.inputs else None)
    for syntax in candidates:
        if not isinstance(syntax, ast.expr) or syntax not in draft.scope.parents:
            continue
        same_statement = draft.scope.statement(syntax) is draft.scope.statement(place)
        is_earlier = start_of(syntax) < start_of(place)
        is_movable = draft.holds_at(syntax, place) and "#" not in draft.module.text(syntax)
        if (
            same_statement
            and draft.scope.means_the_same_at(syntax, place)
            and (is_earlier or is_movable)
        ):
            return _named(syntax, place, condition, draft)
        if is_movable and (is_earlier or mask.branch is _branch_at(repair.node, draft)):
            return draft.read(syntax) if is_earlier else _named(syntax, place, condition, draft)
    raise Unwritable


def _branch_at(node: Node, draft: Draft) -> object:
    """Return the conditions at the place in the draft's function that leads to a node."""
    if node.frame is draft.frame:
        return node.branch
    return next(frame.branch for frame in node.frame.stack() if frame.caller is draft.frame)


def _named(condition: ast.expr, place: ast.expr, test: Node, draft: Draft) -> Code:
    """Bind a condition before its first use, unless it is a name already."""
    if condition in draft.shared:  # the parts of a fix come in the order in which they run
        return draft.shared[condition]
    first = min(condition, place, key=start_of)
    is_plain = isinstance(condition, ast.Name | ast.Attribute)
    if is_plain or not (_is_beside(condition, place, draft) and draft.can_bind_before(first)):
        if is_plain or draft.scope.statement(first) is not draft.scope.statement(condition):
            return draft.repeated(condition)
        return draft.repeatable(condition, "selected", replace=True)
    if assignment := _own_assignment(condition, draft):
        draft.move_up(assignment, first)
        named = draft.read(assignment.targets[0])
    else:
        copies = _copies(condition, test, draft)
        first = min(first, *copies, key=start_of)
        name = _name_of(test, draft)
        named = draft.bind(draft.read(condition), name, first, shared=len(copies) > 1)
        for each in copies:
            draft.replace(each, named)
    draft.shared[condition] = named
    return named


def _is_beside(syntax: ast.expr, other: ast.expr, draft: Draft) -> bool:
    """Whether an expression runs once in the block of statements that holds another."""
    scope = draft.scope
    first, second = map(scope.statement, (syntax, other))
    is_one_block = first is second or second in scope.block_of(first)
    return is_one_block and scope.is_always_evaluated(syntax)


def _own_assignment(condition: ast.expr, draft: Draft) -> ast.Assign | None:
    """Return the `inside = r < cutoff` that names a condition, if it may run earlier."""
    statement = draft.scope.parents[condition]
    if not isinstance(statement, ast.Assign) or statement.lineno != statement.end_lineno:
        return None
    target, *others = statement.targets
    is_new = (
        isinstance(target, ast.Name)
        and draft.scope.assignment_of(target.id) is statement
        and all(start_of(each) > start_of(statement) for each in draft.scope.reads[target.id])
    )
    return statement if is_new and not others and draft.frame.function else None


def _copies(condition: ast.expr, test: Node, draft: Draft) -> list[ast.expr]:
    """Return a condition, and each place where another mask in its block spells it again."""
    text = draft.module.text(condition)
    twins = (each.syntax for each in draft.facts.equals(test) if _is_inline(each, draft))
    others = (
        each
        for each in twins
        if isinstance(each, ast.expr)
        and each in draft.scope.parents
        and draft.module.text(each) == text
        and _is_beside(each, condition, draft)
        and draft.holds_at(each, condition)
        and draft.can_bind_before(each)
    )
    return [*dict.fromkeys((condition, *others))]


def _is_inline(test: Node, draft: Draft) -> bool:
    """Whether a value is written as the condition of a mask."""
    return test.frame is draft.frame and any(
        user.op in SELECTIONS and user.operand_syntax(0) is test.syntax
        for user in draft.facts.users(test)
    )


def _name_of(test: Node, draft: Draft) -> str:
    """Return `positive`, or `mass_positive` if the function makes another such test."""
    is_sign = len(test.inputs) == 2 and patterns.number(test.inputs[1]) == 0
    word = (is_sign and _SIGN_NAMES.get(test.op)) or _ORDER_NAMES.get(test.op, "selected")
    subject = test.operand_syntax(0)
    is_ambiguous = isinstance(subject, ast.Name) and any(
        not draft.facts.same(it, test) and _is_inline(it, draft)
        for it in draft.facts.by_operation.get(test.op, ())
    )
    return f"{subject.id}_{word}" if isinstance(subject, ast.Name) and is_ambiguous else word
