"""Writes the repairs that put an inner `where` around an operand."""

from __future__ import annotations

import ast

from gradlint.codemods import code
from gradlint.codemods.code import Code, Unwritable, fill, number
from gradlint.codemods.dispatch import write
from gradlint.codemods.draft import Draft
from gradlint.codemods.scope import start_of
from gradlint.ir.nodes import Node
from gradlint.ops import Op
from gradlint.rulebook import repairs


def _substituted(x: Code, keep: Code, value: int, draft: Draft) -> Code:
    """Return `where(keep, x, value)`, where `x` may be written twice if the framework needs it."""
    filler = number(value)
    if draft.framework.needs_full_fillers:
        filler = draft.write("zero" if value == 0 else "one", x=x)
        filler = (
            filler if value in (0, 1) else fill("value * x", {"value": number(value), "x": filler})
        )
    return draft.write("where", keep=keep, x=x, fill=filler)


def _name_for(node: Node) -> str:
    return {Op.DIV: "divisor", Op.SQRT: "squares", Op.RSQRT: "squares", Op.POW: "base"}.get(
        node.op, "operand"
    )


@write.register
def _guard_by_mask(repair: repairs.GuardByMask, draft: Draft) -> None:
    syntax = draft.operand(repair.node, repair.index)
    keep = _condition(repair, syntax, draft)
    repeated = draft.framework.needs_full_fillers
    x = draft.repeatable(syntax, _name_for(repair.node)) if repeated else draft.read(syntax)
    draft.replace(syntax, _substituted(x, keep, repair.fill, draft))


def _condition(repair: repairs.GuardByMask, place: ast.expr, draft: Draft) -> Code:
    """Return the mask's condition as it can be written at the operand."""
    mask, condition = repair.mask, repair.condition
    if mask.frame is not draft.frame:
        raise Unwritable
    candidates = [(condition, mask.operand_syntax(mask.inputs.index(condition)))]
    if condition.frame is draft.frame and not condition.is_part and not condition.in_place:
        candidates.append((condition, condition.syntax if condition.inputs else None))
    for node, syntax in candidates:
        if not isinstance(syntax, ast.expr) or syntax not in draft.scope.parents:
            continue
        same_statement = draft.scope.statement(syntax) is draft.scope.statement(place)
        if not draft.scope.means_the_same_at(syntax, place):
            continue
        if same_statement:
            return _as_truth(
                node, draft.repeatable(syntax, "selected", replace=True), repair, draft
            )
        runs_anyway = mask.branch is _branch_at(repair.node, draft) or start_of(syntax) < start_of(
            place
        )
        if draft.is_pure(syntax) and runs_anyway and "#" not in draft.module.text(syntax):
            return _as_truth(node, draft.read(syntax), repair, draft)
    raise Unwritable


def _branch_at(node: Node, draft: Draft) -> object:
    """Return the conditions at the place in the draft's function that leads to a node."""
    if node.frame is draft.frame:
        return node.branch
    return next(frame.branch for frame in node.frame.stack() if frame.caller is draft.frame)


def _as_truth(node: Node, written: Code, repair: repairs.GuardByMask, draft: Draft) -> Code:
    is_boolean = draft.facts.traits(node).dtype == "bool"
    if repair.mask.op not in (Op.WHERE, Op.FILL) and not is_boolean:
        return draft.write("differs", x=written, point=number(0))
    if repair.keep_when:
        return written
    # Only `==` and `!=` are each other's opposite at NaN too.
    flipped = code.opposite(written)
    if flipped is not None:
        return flipped
    return draft.write("invert" if is_boolean else "not", x=written)


def _test(
    x: Code, point: float | None, between: tuple[float | None, float | None], draft: Draft
) -> Code:
    if point is not None:
        return draft.write("differs", x=x, point=number(point))
    low, high = between
    tests = [
        fill(template, {"x": x, "end": number(end)})
        for template, end in (("x > end", low), ("x < end", high))
        if end is not None
    ]
    return tests[0] if len(tests) == 1 else fill("a & b", dict(zip("ab", tests, strict=True)))


@write.register
def _guard_by_test(repair: repairs.GuardByTest, draft: Draft) -> None:
    syntax = draft.operand(repair.node, repair.index)
    x = draft.repeatable(syntax, _name_for(repair.node))
    keep = _test(x, repair.point, repair.between, draft)
    draft.replace(syntax, _substituted(x, keep, repair.fill, draft))


@write.register
def _guard_origin(repair: repairs.GuardOrigin, draft: Draft) -> None:
    if repair.node.frame is not draft.frame:
        raise Unwritable
    y = draft.repeatable(draft.operand(repair.node, 0), "rise", replace=True)
    syntax = draft.operand(repair.node, 1)
    x = draft.repeatable(syntax, "run")
    tests = {
        name: draft.write("differs", x=each, point=number(0)) for name, each in (("a", y), ("b", x))
    }
    draft.replace(syntax, _substituted(x, fill("a | b", tests), 1, draft))


def exact_root(x: Code, keep: Code, draft: Draft, exponent: Code | None = None) -> Code:
    inner = _substituted(x, keep, 1, draft)
    root = fill("x ** p", {"x": inner, "p": exponent}) if exponent else draft.write("sqrt", x=inner)
    zero = draft.write("zero", x=x) if draft.framework.needs_full_fillers else number(0)
    return draft.write("where", keep=keep, x=root, fill=zero)


@write.register
def _exact_zero(repair: repairs.ExactZero, draft: Draft) -> None:
    node = repair.node
    whole = draft.whole(node)
    x = draft.repeatable(draft.operand(node, 0), _name_for(node))
    # `not (x <= 0)` lets a NaN through, where `x > 0` would hide it.
    keep = draft.write("differs", x=x, point=number(0))
    if repair.positive_only:
        keep = draft.write("not", x=fill("x <= 0", {"x": x}))
    exponent = draft.read(draft.operand(node, 1)) if node.op is Op.POW else None
    draft.replace(whole, exact_root(x, keep, draft, exponent))
