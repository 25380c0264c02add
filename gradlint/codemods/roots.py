"""Writes the repairs that keep a root, a norm or a spread exact, and give it a gradient at 0."""

from __future__ import annotations

import ast
from contextlib import suppress

import libcst as cst

from gradlint.analysis import patterns
from gradlint.analysis.singularities import EUCLIDEAN, norm_order
from gradlint.codemods import code, helpers, reuse
from gradlint.codemods.code import Code, Unwritable, fill, number
from gradlint.codemods.dispatch import write
from gradlint.codemods.draft import Draft
from gradlint.codemods.operand_names import name_for
from gradlint.codemods.plain import goes_plain, may_be_scripted_number
from gradlint.codemods.rewrites import options_of
from gradlint.frameworks.needs import Need
from gradlint.ir.nodes import Node
from gradlint.ops import Op
from gradlint.policy.safety import Requirement, is_shown
from gradlint.rulebook import repairs

_VARIANCES = {"std": "var", "reduce_std": "reduce_variance"}


def _called_instead(node: Node, whole: ast.expr, function: Code, draft: Draft) -> None:
    """Call another function on the same operands, by the smallest edit."""
    operands = [draft.operand(node, at) for at in range(1 + (node.op is Op.HYPOT))]
    if isinstance(whole, ast.Call) and whole.args == operands and not whole.keywords:
        draft.replace(whole.func, function)
    else:
        draft.replace(whole, code.call(function, *map(draft.read, operands)))


@write.register
def _exact_zero(repair: repairs.ExactZero, draft: Draft) -> None:
    node = repair.node
    is_root = node.op is Op.SQRT or patterns.number(node.inputs[-1]) == 0.5
    if node.op is Op.STD:
        root = helpers.root_of_any if _goes_plain(node, draft) else helpers.safe_sqrt
        draft.replace(_call_of(node, draft), code.call(root(draft), _variance(node, draft)))
    elif node.op is Op.NORM:
        draft.replace(draft.whole(node), _guarded_norm(node, draft, as_divisor=False))
    elif node.op is Op.HYPOT:
        _called_instead(node, draft.whole(node), helpers.safe_hypot(draft), draft)
    elif is_root and not repair.positive_only and not repair.inline:
        _root(node, draft.whole(node), draft)
    elif node.op is Op.POW and not repair.positive_only and not repair.inline:
        _power(node, draft.whole(node), draft)
    elif node.op in (Op.SQRT, Op.POW):
        draft.replace(draft.whole(node), _inline(repair, draft))
    else:
        raise Unwritable


def _goes_plain(node: Node, draft: Draft) -> bool:
    return goes_plain(draft.operand(node, 0), node, 0, draft)


def _root(node: Node, whole: ast.expr, draft: Draft) -> None:
    if _goes_plain(node, draft):
        if may_be_scripted_number(node, 0, draft):
            raise Unwritable  # it is written in place instead
        _called_instead(node, whole, helpers.root_of_any(draft), draft)
    elif not reuse.own_root(draft) and (primitive := _primitive(node, draft)):
        draft.replace(whole, primitive)
    elif draft.spelling.is_passed_in:
        draft.replace(whole, helpers.safe_sqrt_with(draft.read(draft.operand(node, 0)), draft))
    else:
        _called_instead(node, whole, helpers.safe_sqrt(draft), draft)


def _power(node: Node, whole: ast.expr, draft: Draft) -> None:
    base, exponent = (draft.operand(node, at) for at in (0, 1))
    is_fraction = (draft.facts.bounds(node.inputs[1]).range.point or 0) % 1 and not any(
        isinstance(each, ast.Name) for each in ast.walk(exponent)
    )
    is_plain = draft.framework.adds_booleans and _goes_plain(node, draft)
    # In TorchScript the helper takes a tensor and a float, and nothing else.
    if draft.framework.takes_only_tensors and (
        not is_fraction or (is_plain and may_be_scripted_number(node, 0, draft))
    ):
        raise Unwritable  # it is written in place instead
    helper = helpers.power_of_any(draft) if is_plain else helpers.safe_pow(draft)
    draft.replace(whole, code.call(helper, draft.read(base), draft.read(exponent)))


def _primitive(node: Node, draft: Draft) -> Code | None:
    """Return `abs(x)` or the framework's norm, which differ from the root unless `x` is real."""
    facts, total = draft.facts, node.inputs[0]
    square = total.inputs[0] if total.op is Op.SUM else total
    x = patterns.squared(square, facts.trait_analysis)
    is_second_power = square.op is not Op.POW or patterns.number(square.inputs[1]) == 2
    is_inline = total.syntax is node.operand_syntax(0) and (
        square is total or square.syntax is total.operand_syntax(0)
    )
    is_real = x and "float" in (facts.traits(x).dtype or "")
    if not (is_real and is_second_power and is_inline and draft.is_pure(total.syntax)):
        return None
    # The helper needs none of these.
    needs = [Requirement(need, square, 0) for need in (Need.TENSOR, Need.FLOATING, Need.REAL)]
    needs += [Requirement(Need.RESULT_UNCHANGED, node)] * (total is not square)
    if square.has_other_arguments or not all(is_shown(each, draft.site) for each in needs):
        return None
    with suppress(Unwritable):
        operand = draft.read(draft.operand(square, 0))
        if total is square:
            return draft.write("abs", x=operand)
        if not total.options.pooled and not total.has_other_arguments:
            return draft.write("vector_norm", x=operand, **options_of(total, draft))
    return None


def _inline(repair: repairs.ExactZero, draft: Draft) -> Code:
    node = repair.node
    x = draft.repeatable(draft.operand(node, 0), name_for(node, draft.facts))
    if draft.framework.adds_booleans and not repair.positive_only and _goes_plain(node, draft):
        exponent = draft.read(draft.operand(node, 1)) if node.op is Op.POW else number(0.5)
        return helpers.plain_power(x, exponent)
    # `not (x <= 0)` lets a NaN through, where `x > 0` would hide it.
    keep = draft.write("differs", x=x, point=number(0))
    if repair.positive_only:
        keep = draft.write("not", x=fill("x <= 0", {"x": x}))
    if draft.can_bind_before(draft.whole(node)):
        keep = draft.bind(
            keep, "positive" if repair.positive_only else "nonzero", draft.whole(node)
        )
    inner = helpers.substituted(x, keep, 1, draft)
    if node.op is Op.POW:
        root = fill("x ** p", {"x": inner, "p": draft.read(draft.operand(node, 1))})
    else:
        root = draft.write("sqrt", x=inner)
    zero = draft.write("zero", x=x) if draft.framework.needs_full_fillers else number(0)
    return draft.write("where", keep=keep, x=root, fill=zero)


@write.register
def _nonzero_norm(repair: repairs.NonzeroNorm, draft: Draft) -> None:
    node = repair.node
    if node.op is Op.NORM:
        draft.replace(draft.whole(node), _guarded_norm(node, draft, as_divisor=True))
    elif node.op is Op.STD and _goes_plain(node, draft):
        divisor = code.call(helpers.nonzero_of_any(draft), _variance(node, draft))
        draft.replace(_call_of(node, draft), fill("x ** 0.5", {"x": divisor}))
    elif node.op is Op.STD:
        divisor = code.call(helpers.one_for_zero(draft), _variance(node, draft))
        draft.replace(_call_of(node, draft), draft.write("sqrt", x=divisor))
    elif node.op is Op.HYPOT:
        operands = (draft.read(draft.operand(node, at)) for at in (0, 1))
        length = code.call(helpers.safe_hypot(draft), *operands)
        draft.replace(draft.whole(node), code.call(helpers.one_for_zero(draft), length))
    else:
        raise Unwritable


def _guarded_norm(node: Node, draft: Draft, *, as_divisor: bool) -> Code:
    order, options, operand = norm_order(node), options_of(node, draft), node.inputs[0]
    has_slope_elsewhere = order in EUCLIDEAN or (isinstance(order, int | float) and order > 1)
    is_list = operand.op is Op.JOIN and not operand.operands
    # The helper calls `norm`, and an order means one thing to that and another to `vector_norm`.
    is_same_function = (node.label or "").endswith(".norm") or not (
        options.get("ord") or node.options.widens
    )
    if is_list or not (node.options.rewritable and has_slope_elsewhere and is_same_function):
        raise Unwritable
    if not all(draft.is_pure(it.syntax) for it in node.options.passed.values() if it.syntax):
        raise Unwritable
    helper = helpers.safe_norm(draft, has_order="ord" in options, as_divisor=as_divisor)
    return code.call(helper, draft.read(draft.operand(node, 0)), **options)


def _call_of(node: Node, draft: Draft) -> ast.Call:
    """Return the call that computes a node, whatever arguments it has."""
    if node.frame is not draft.frame or node.is_part or not isinstance(node.syntax, ast.Call):
        raise Unwritable
    return node.syntax


def _variance(node: Node, draft: Draft) -> Code:
    """Return the same call with `var` for `std`. The frameworks take the root of just that."""
    call = draft.read(_call_of(node, draft))
    assert isinstance(call, cst.Call)
    keywords = {each.keyword.value: each for each in call.args if each.keyword}
    if "out" in keywords:
        raise Unwritable
    if "name" in keywords:  # it goes to the root
        *earlier, last = (each for each in call.args if each is not keywords["name"])
        call = call.with_changes(
            args=[*earlier, last.with_changes(comma=cst.MaybeSentinel.DEFAULT)]
        )
    if isinstance(call.func, cst.Attribute) and (name := _VARIANCES.get(call.func.attr.value)):
        return call.with_changes(func=call.func.with_changes(attr=cst.Name(name)))
    draft.whole(node)
    return draft.write("var", x=draft.read(draft.operand(node, 0)), **options_of(node, draft))
