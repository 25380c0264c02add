"""Writes the repairs that put an inner `where` around an operand."""

from __future__ import annotations

import ast
from contextlib import suppress

from gradlint.analysis import patterns
from gradlint.codemods import code, helpers, plain
from gradlint.codemods.code import Code, Unwritable, fill, number
from gradlint.codemods.conditions import condition_at
from gradlint.codemods.dispatch import write
from gradlint.codemods.draft import Draft
from gradlint.codemods.helpers import substituted
from gradlint.frameworks.needs import Need
from gradlint.ir.nodes import Node
from gradlint.ops import Op
from gradlint.policy.safety import Requirement, is_shown
from gradlint.rulebook import repairs

_OPERAND_NAMES = {Op.DIV: "divisor", Op.SQRT: "squares", Op.RSQRT: "squares", Op.POW: "base"}
_TELLING_LENGTHS = range(len("self") + 1, 20)
_DIVISOR_NAMES = {Op.NORM: "norm", Op.STD: "std", Op.SUM: "total", Op.VAR: "variance"}


def name_for(node: Node) -> str:
    """Return a name for the singular operand, such as `norm` or `text_embeds_norm`."""
    operand = node.inputs[node.op is Op.DIV]
    if node.op is Op.DIV and operand.op in _DIVISOR_NAMES:
        kind = _DIVISOR_NAMES[operand.op]
    elif node.op in (Op.SQRT, Op.RSQRT) and operand.op in (Op.MUL, Op.DIV, Op.SUB, Op.ABS):
        kind = "radicand"
    elif node.op is Op.POW and operand.op is Op.SUM and patterns.number(node.inputs[1]) == 0.5:
        kind = _OPERAND_NAMES[Op.SQRT]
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
        stem = syntax.id if isinstance(syntax, ast.Name) else name_for(node)
        guarded = draft.shared[key] = draft.bind(guarded, f"safe_{stem}", syntax)
    draft.replace(syntax, guarded)


def _masked(
    repair: repairs.GuardByMask, syntax: ast.expr, condition: Code, keeps: bool, draft: Draft
) -> Code:
    """Return the operand, with the filler wherever the condition does not keep it."""
    node, index, framework = repair.node, repair.index, draft.framework
    where = _where_like(repair, draft)
    keeps_nan = draft.lacks(Need.NO_NAN, node, index)
    x = plain.converted(syntax, node, index, name_for(node), draft)
    has_helper = repair.is_never_zero and "is_tensor" in framework.templates and not keeps_nan
    can_call = draft.can_define_for(syntax) and not plain.may_be_scripted_number(node, index, draft)
    if has_helper and can_call and plain.goes_plain(syntax, node, index, draft):
        keep = condition if keeps else draft.write("not", x=condition)
        return code.call(helpers.masked_of_any(where, draft), draft.read(syntax), keep)
    lacks_tensor = any(each.need is Need.TENSOR for each in draft.unmet)
    if lacks_tensor and repair.is_never_zero and repair.otherwise and not repair.otherwise.cost:
        raise Unwritable  # the operand's own test needs none
    is_repeated = framework.needs_full_fillers or keeps_nan
    x = x or (draft.repeatable(syntax, name_for(node)) if is_repeated else draft.read(syntax))
    if keeps_nan and is_shown(Requirement(Need.REAL, node, index), draft.site):
        draft.do_without(Need.NO_NAN, node, index)
        filler = draft.write("fill_but_nan", x=x, fill=number(repair.fill))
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
    syntax = draft.operand(repair.node, repair.index)
    is_unit = (repair.point, repair.fill) == (0, 1)
    if is_unit and plain.goes_plain(syntax, repair.node, repair.index, draft):
        draft.replace(syntax, plain.nonzero(syntax, name_for(repair.node), draft))
        return
    # Written out with `ones_like`, the guard names its operand three times.
    is_clumsy = draft.framework.needs_full_fillers or not draft.can_bind_before(syntax)
    is_one_for_zero = is_unit and not isinstance(syntax, ast.Name)
    if is_clumsy and is_one_for_zero and draft.can_define_for(syntax):
        with suppress(Unwritable):
            operand = draft.read(syntax)
            draft.replace(syntax, code.call(helpers.one_for_zero(draft), operand))
            return
    x = plain.converted(syntax, repair.node, repair.index, name_for(repair.node), draft)
    x = x or draft.repeatable(syntax, name_for(repair.node))
    if repair.point is None:
        guarded = substituted(x, _outside(x, repair.between), repair.fill, draft, keeps=False)
    else:
        keep = draft.write("differs", x=x, point=number(repair.point))
        guarded = substituted(x, keep, repair.fill, draft)
    draft.replace(syntax, guarded)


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
    divisor = draft.repeatable(draft.operand(node, 1), name_for(node))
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
