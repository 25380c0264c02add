"""Writes the repairs that put an inner `where` around an operand."""

from __future__ import annotations

import ast
from contextlib import suppress

from gradlint.codemods import code, helpers, plain
from gradlint.codemods.code import Code, Unwritable, fill, number
from gradlint.codemods.conditions import condition_at
from gradlint.codemods.dispatch import write
from gradlint.codemods.draft import Draft
from gradlint.codemods.helpers import substituted
from gradlint.codemods.operand_names import name_for
from gradlint.frameworks.needs import Need
from gradlint.ops import Op
from gradlint.policy.safety import Requirement, is_shown
from gradlint.rulebook import repairs


@write.register
def _guard_by_mask(repair: repairs.GuardByMask, draft: Draft) -> None:
    node = repair.node
    syntax = draft.operand(node, repair.index)
    condition, keeps = condition_at(syntax, repair, draft)
    key = (draft.scope.statement(syntax), draft.module.text(syntax), repair.fill)
    guarded = draft.shared.get(key) or _masked(repair, syntax, condition, keeps, draft)
    if key in draft.shared:  # what that form needs is listed already
        draft.do_without(Need.NO_NAN, node, repair.index)
    is_read_again = any(
        it.node.inputs[it.index] is node.inputs[repair.index]
        for it in repair.also
        if isinstance(it, repairs.GuardByMask)
    )
    is_long = draft.framework.needs_full_fillers and not helpers.is_call(guarded)
    is_worth_a_line = is_read_again or is_long
    if key not in draft.shared and is_worth_a_line and draft.can_bind_before(syntax):
        stem = syntax.id if isinstance(syntax, ast.Name) else name_for(node, draft.facts)
        guarded = draft.shared[key] = draft.bind(guarded, f"safe_{stem}", syntax)
    draft.replace(syntax, guarded)


def _masked(
    repair: repairs.GuardByMask, syntax: ast.expr, condition: Code, keeps: bool, draft: Draft
) -> Code:
    """Return the operand, with the filler wherever the condition does not keep it."""
    node, index, framework = repair.node, repair.index, draft.framework
    where = _where_like(repair, draft)
    keeps_nan = draft.lacks(Need.NO_NAN, node, index)
    x = plain.converted(syntax, node, index, name_for(node, draft.facts), draft)
    has_helper = repair.is_never_zero and "is_tensor" in framework.templates and not keeps_nan
    can_call = draft.can_define_for(syntax) and not plain.may_be_scripted_number(node, index, draft)
    if has_helper and can_call and plain.goes_plain(syntax, node, index, draft):
        keep = condition if keeps else draft.write("not", x=condition)
        return code.call(helpers.masked_of_any(where, draft), draft.read(syntax), keep)
    lacks_tensor = any(each.need is Need.TENSOR for each in draft.unmet)
    if lacks_tensor and repair.is_never_zero and repair.otherwise and not repair.otherwise.cost:
        raise Unwritable  # the operand's own test needs none
    is_repeated = framework.needs_full_fillers or keeps_nan
    x = x or (
        draft.repeatable(syntax, name_for(node, draft.facts)) if is_repeated else draft.read(syntax)
    )
    if keeps_nan and is_shown(Requirement(Need.REAL, node, index), draft.site):
        draft.do_without(Need.NO_NAN, node, index)
        filler = draft.write("fill_but_nan", x=x, fill=number(repair.fill))
        draft.explain(f"The stand-in is {repair.fill:g}, but a NaN stays a NaN.", syntax)
        then, otherwise = (x, filler) if keeps else (filler, x)
        return draft.write(where, keep=condition, x=then, fill=otherwise)
    return substituted(x, condition, repair.fill, draft, where, keeps=keeps)


def _where_like(repair: repairs.GuardByMask, draft: Draft) -> str:
    """Return the template that lines a condition up with its operand as a mask does."""
    mask, compared = repair.mask, repair.condition.inputs
    if not mask.options.broadcasts:
        has_its_shape = repair.node.inputs[repair.index] in compared
        return "switch" if (mask.label or "").endswith("switch") and not has_its_shape else "where"
    has_other = draft.module.uses_tensorflow_1 and "broadcasting_where" in draft.framework.templates
    return "broadcasting_where" if has_other and mask.op is not Op.WHERE else "where"


def _outside(x: Code, between: tuple[float | None, float | None]) -> Code:
    """A NaN is not outside, so it stays."""
    tests = [
        fill(template, {"x": x, "end": number(end)})
        for template, end in zip(("x <= end", "x >= end"), between, strict=True)
        if end is not None
    ]
    return tests[0] if len(tests) == 1 else fill("a | b", dict(zip("ab", tests, strict=True)))


@write.register
def _guard_by_test(repair: repairs.GuardByTest, draft: Draft) -> None:
    node, index = repair.node, repair.index
    syntax, name = draft.operand(node, index), name_for(node, draft.facts)
    is_unit = (repair.point, repair.fill) == (0, 1)
    if is_unit and plain.goes_plain(syntax, node, index, draft):
        draft.replace(syntax, plain.nonzero(syntax, node, index, name, draft))
        return
    if is_unit and _is_worth_a_helper(syntax, name, draft) and draft.can_define_for(syntax):
        with suppress(Unwritable):
            draft.replace(syntax, code.call(helpers.one_for_zero(draft), draft.read(syntax)))
            return
    x = plain.converted(syntax, node, index, name, draft) or draft.repeatable(syntax, name)
    if repair.point is None:
        guarded = substituted(x, _outside(x, repair.between), repair.fill, draft, keeps=False)
    else:
        keep = draft.write("differs", x=x, point=number(repair.point))
        guarded = substituted(x, keep, repair.fill, draft)
    draft.replace(syntax, guarded)


def _is_worth_a_helper(syntax: ast.expr, name: str, draft: Draft) -> bool:
    """Whether `where(x != 0, x, 1)` would be clumsy here, or would stand on other lines too."""
    for use in plain.uses_of(syntax, draft):
        divides = isinstance(use, ast.BinOp) and isinstance(use.op, ast.Div)
        is_twin = divides and ast.dump(getattr(use, "right", use)) == ast.dump(syntax)
        if is_twin or helpers.is_call_of(use, helpers.ONE_FOR_ZERO):
            return True
    # Written out with `ones_like`, the guard names its operand three times.
    return not isinstance(syntax, ast.Name) and (
        draft.framework.needs_full_fillers
        or not draft.can_bind_before(syntax)
        or draft.would_be_numbered(name, syntax)
    )


@write.register
def _fill_gaps(repair: repairs.FillGaps, draft: Draft) -> None:
    syntax = draft.operand(repair.node, repair.index)
    x = plain.converted(syntax, repair.node, repair.index, "data", draft)
    x = x or draft.repeatable(syntax, "data")
    test = draft.write(repair.test.op, x=x)
    draft.replace(syntax, substituted(x, test, 1, draft, keeps=repair.test.op is not Op.IS_NAN))


@write.register
def _zero_quotient(repair: repairs.ZeroQuotient, draft: Draft) -> None:
    node = repair.node
    whole, numerator = draft.whole(node), draft.read(draft.operand(node, 0))
    divisor = draft.repeatable(draft.operand(node, 1), name_for(node, draft.facts))
    keep = draft.write("differs", x=divisor, point=number(0))
    if draft.can_bind_before(whole):
        keep = draft.bind(keep, "nonzero", whole)
    quotient = fill("x / y", {"x": numerator, "y": substituted(divisor, keep, 1, draft)})
    draft.replace(whole, draft.write("where", keep=keep, x=quotient, fill=number(0)))


@write.register
def _guard_origin(repair: repairs.GuardOrigin, draft: Draft) -> None:
    node = repair.node
    if node.frame is not draft.frame:
        raise Unwritable
    rise, run = (draft.operand(node, at) for at in (0, 1))
    has_helper = "atan2" in draft.framework.templates and not node.has_other_arguments
    if has_helper and plain.goes_plain(run, node, 1, draft):
        angle = code.call(helpers.safe_atan2(draft), draft.read(rise), draft.read(run))
        draft.replace(draft.whole(node), angle)
        return
    y, x = draft.repeatable(rise, "rise", replace=True), draft.repeatable(run, "run")
    keep = helpers.off_origin(y, x, draft)
    if draft.can_bind_before(run):
        keep = draft.bind(keep, "off_origin", run)
    draft.replace(run, substituted(x, keep, 1, draft))
