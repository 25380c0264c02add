"""Writes the repairs that put an inner `where` around an operand."""

from __future__ import annotations

import ast

from gradlint.analysis import patterns
from gradlint.analysis.aftermath.uses import decides_alone, is_surely_tensor
from gradlint.codemods import code, helpers
from gradlint.codemods.code import Code, Unwritable, fill, number
from gradlint.codemods.dispatch import write
from gradlint.codemods.draft import Draft
from gradlint.codemods.helpers import substituted
from gradlint.codemods.scope import start_of
from gradlint.ir.nodes import Kind, Node
from gradlint.ops import Op
from gradlint.rulebook import repairs

_OPERAND_NAMES = {Op.DIV: "divisor", Op.SQRT: "squares", Op.RSQRT: "squares", Op.POW: "base"}
_TELLING_LENGTHS = range(len("self") + 1, 20)
_DIVISOR_NAMES = {Op.NORM: "norm", Op.STD: "std", Op.SUM: "total", Op.VAR: "variance"}
_SIGN_NAMES = {Op.GT: "positive", Op.NE: "nonzero", Op.EQ: "is_zero", Op.LT: "negative"}
_ORDER_NAMES = {Op.GT: "above", Op.GE: "above", Op.LT: "below", Op.LE: "below", Op.EQ: "equal"}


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


def _name_of_test(test: Node) -> str:
    is_sign = len(test.inputs) == 2 and patterns.number(test.inputs[1]) == 0
    return (is_sign and _SIGN_NAMES.get(test.op)) or _ORDER_NAMES.get(test.op, "selected")


@write.register
def _guard_by_mask(repair: repairs.GuardByMask, draft: Draft) -> None:
    node = repair.node
    syntax = draft.operand(node, repair.index)
    keep = _condition(repair, syntax, draft)
    x = _as_tensor(repair, syntax, draft)
    key = (draft.scope.statement(syntax), draft.module.text(syntax), repair.fill)
    guarded = draft.shared.get(key) or substituted(x, keep, repair.fill, draft)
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


def _condition(repair: repairs.GuardByMask, place: ast.expr, draft: Draft) -> Code:
    """Return the mask's condition as it can be written at the operand."""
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
            return _as_truth(_named(syntax, place, condition, draft), repair, draft)
        if is_movable and (is_earlier or mask.branch is _branch_at(repair.node, draft)):
            written = draft.read(syntax) if is_earlier else _named(syntax, place, condition, draft)
            return _as_truth(written, repair, draft)
    raise Unwritable


def _named(condition: ast.expr, place: ast.expr, test: Node, draft: Draft) -> Code:
    """Bind a condition before its first use, unless it is a name already."""
    first = min(condition, place, key=start_of)
    if condition in draft.shared:  # the parts of a fix come in the order in which they run
        return draft.shared[condition]
    statements = [draft.scope.statement(each) for each in (condition, place)]
    is_one_block = len({draft.scope.parents[each] for each in statements}) == 1
    is_plain = isinstance(condition, ast.Name | ast.Attribute)
    is_unconditional = draft.scope.is_always_evaluated(condition)
    if is_plain or not (is_one_block and is_unconditional and draft.can_bind_before(first)):
        return draft.repeatable(condition, "selected", replace=True)
    draft.shared[condition] = draft.bind(draft.read(condition), _name_of_test(test), first)
    draft.replace(condition, draft.shared[condition])
    return draft.shared[condition]


def _branch_at(node: Node, draft: Draft) -> object:
    """Return the conditions at the place in the draft's function that leads to a node."""
    if node.frame is draft.frame:
        return node.branch
    return next(frame.branch for frame in node.frame.stack() if frame.caller is draft.frame)


def _as_truth(written: Code, repair: repairs.GuardByMask, draft: Draft) -> Code:
    is_boolean = draft.facts.traits(repair.condition).dtype == "bool"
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
    is_stuck = not draft.can_bind_before(syntax) and not isinstance(syntax, ast.Name)
    if is_stuck and (repair.point, repair.fill) == (0, 1):
        draft.replace(syntax, code.call(helpers.one_for_zero(draft), draft.read(syntax)))
        return
    x = draft.repeatable(syntax, name_for(repair.node))
    keep = _test(x, repair.point, repair.between, draft)
    draft.replace(syntax, substituted(x, keep, repair.fill, draft))


@write.register
def _fill_gaps(repair: repairs.FillGaps, draft: Draft) -> None:
    syntax = draft.operand(repair.node, repair.index)
    x = draft.repeatable(syntax, "data")
    keep = draft.write(repair.test.op, x=x)
    keep = draft.write("invert", x=keep) if repair.test.op is Op.IS_NAN else keep
    draft.replace(syntax, substituted(x, keep, 1, draft))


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
