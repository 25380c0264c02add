"""Writes the repairs that put an inner `where` around an operand."""

from __future__ import annotations

import ast
from contextlib import suppress

from gradlint.analysis.aftermath.uses import decides_alone, is_surely_tensor
from gradlint.codemods import code, helpers
from gradlint.codemods.code import Code, Unwritable, fill, number
from gradlint.codemods.conditions import condition_at
from gradlint.codemods.dispatch import write
from gradlint.codemods.draft import Draft
from gradlint.codemods.helpers import substituted
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import Op
from gradlint.rulebook import repairs

_OPERAND_NAMES = {Op.DIV: "divisor", Op.SQRT: "squares", Op.RSQRT: "squares", Op.POW: "base"}
_TELLING_LENGTHS = range(len("self") + 1, 20)
_DIVISOR_NAMES = {Op.NORM: "norm", Op.STD: "std", Op.SUM: "total", Op.VAR: "variance"}


def name_for(node: Node) -> str:
    """Return a name for the singular operand, such as `norm` or `text_embeds_norm`."""
    operand = node.inputs[node.op is Op.DIV]
    if node.op is Op.DIV and operand.op in _DIVISOR_NAMES:
        kind = _DIVISOR_NAMES[operand.op]
    elif node.op in (Op.SQRT, Op.RSQRT) and operand.op in (Op.MUL, Op.DIV, Op.SUB):
        kind = "radicand"
    else:
        kind = _OPERAND_NAMES.get(node.op, "operand")
    written = node.operand_syntax(node.op is Op.DIV)
    read = (
        {each.id for each in ast.walk(written) if isinstance(each, ast.Name)} if written else set()
    )
    subjects = [*read - node.frame.module.bindings.keys()]
    is_telling = len(subjects) == 1 and len(subjects[0]) in _TELLING_LENGTHS
    return f"{subjects[0]}_{kind}" if is_telling else kind


@write.register
def _guard_by_mask(repair: repairs.GuardByMask, draft: Draft) -> None:
    node = repair.node
    syntax = draft.operand(node, repair.index)
    condition, keeps = condition_at(syntax, repair, draft)
    x = _as_tensor(repair, syntax, draft)
    key = (draft.scope.statement(syntax), draft.module.text(syntax), repair.fill)
    guarded = draft.shared.get(key) or substituted(x, condition, repair.fill, draft, keeps=keeps)
    is_read_again = any(
        it.node.inputs[it.index] is node.inputs[repair.index]
        for it in repair.also
        if isinstance(it, repairs.GuardByMask)
    )
    is_worth_a_line = is_read_again or draft.framework.needs_full_fillers
    if key not in draft.shared and is_worth_a_line and draft.can_bind_before(syntax):
        stem = syntax.id if isinstance(syntax, ast.Name) else name_for(node)
        guarded = draft.shared[key] = draft.bind(guarded, f"safe_{stem}", syntax)
    draft.replace(syntax, guarded)


def _as_tensor(repair: repairs.GuardByMask, syntax: ast.expr, draft: Draft) -> Code:
    """Return the operand. A divisor that may be a number is converted as the division would."""
    node, facts = repair.node, draft.facts
    is_repeated = draft.framework.needs_full_fillers
    x = draft.repeatable(syntax, name_for(node)) if is_repeated else draft.read(syntax)
    is_tensor = is_surely_tensor(node.inputs[repair.index], facts) or (
        node.framework and not repair.index
    )
    is_tensor = is_tensor or decides_alone(node.inputs[repair.index], repair.condition)
    if is_tensor or "like" not in draft.framework.templates:
        return x
    numerator = node.operand_syntax(0)
    if (
        node.op is not Op.DIV
        or not isinstance(numerator, ast.Name)
        or node.frame is not draft.frame
        or facts.traits(node.inputs[0]).kind < Kind.UNKNOWN
    ):
        raise Unwritable
    return draft.bind(draft.write("like", x=x, y=draft.read(numerator)), name_for(node), syntax)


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
    # Written out with `ones_like`, the guard names its operand three times.
    is_clumsy = draft.framework.needs_full_fillers or not draft.can_bind_before(syntax)
    is_one_for_zero = (repair.point, repair.fill) == (0, 1) and not isinstance(syntax, ast.Name)
    if is_clumsy and is_one_for_zero and draft.can_define_for(syntax):
        with suppress(Unwritable):
            operand = draft.read(syntax)
            draft.replace(syntax, code.call(helpers.one_for_zero(draft), operand))
            return
    x = draft.repeatable(syntax, name_for(repair.node))
    keep = _test(x, repair.point, repair.between, draft)
    draft.replace(syntax, substituted(x, keep, repair.fill, draft))


@write.register
def _fill_gaps(repair: repairs.FillGaps, draft: Draft) -> None:
    syntax = draft.operand(repair.node, repair.index)
    x = draft.repeatable(syntax, "data")
    test = draft.write(repair.test.op, x=x)
    draft.replace(syntax, substituted(x, test, 1, draft, keeps=repair.test.op is not Op.IS_NAN))


@write.register
def _zero_quotient(repair: repairs.ZeroQuotient, draft: Draft) -> None:
    node = repair.node
    whole, numerator = draft.whole(node), draft.read(draft.operand(node, 0))
    divisor = draft.repeatable(draft.operand(node, 1), name_for(node))
    keep = draft.write("differs", x=divisor, point=number(0))
    if draft.can_bind_before(whole):
        keep = draft.bind(keep, "nonzero", whole)
    quotient = fill("x / y", {"x": numerator, "y": substituted(divisor, keep, 1, draft)})
    draft.replace(whole, draft.write("where", keep=keep, x=quotient, fill=number(0)))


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
    keep = fill("a | b", tests)
    if draft.can_bind_before(syntax):
        keep = draft.bind(keep, "off_origin", syntax)
    draft.replace(syntax, substituted(x, keep, 1, draft))
